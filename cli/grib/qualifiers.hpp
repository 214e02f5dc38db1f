#pragma once

#include <map>

#include "grib/message.hpp"

// Besides its parameter, time, member and level, a message may have keys that say which quantity it holds, such as a
// percentile or a wavelength. Here they are called qualifiers.

namespace tesseral::cli {

struct Qualifier {
  std::string key;
  std::string value;

  /// Such as "wavelength550nm", for a variable's name.
  std::string label() const;
  friend auto operator<=>(const Qualifier&, const Qualifier&) = default;
};

class QualifierReader {
 public:
  std::vector<Qualifier> read(const Message& message);

 private:
  /// By the number of the product's template.
  std::map<Index, std::vector<std::string>> keys_;
};

/// The first key of the product in which two messages for one time, member and level differ, if there is any.
std::optional<std::string> telling_key(const Message& a, const Message& b);

}  // namespace tesseral::cli
