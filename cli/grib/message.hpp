#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tesseral/shape.hpp"

struct grib_handle;

namespace tesseral::cli {

/// Keeps ecCodes from printing or aborting.
void prepare_eccodes();
/// The text for one of its statuses, with what it last logged.
std::string eccodes_failure(int status);

/// One field of a GRIB file, with the keys by which ecCodes describes it. Failures are InputErrors without a path.
class Message {
 public:
  explicit Message(std::string bytes);
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;
  ~Message() = default;

  // Each is empty if the message has no such key, or its value is missing.
  std::string text(const char* key) const;
  std::optional<Index> integer(const char* key) const;
  std::optional<double> real(const char* key) const;
  std::vector<double> reals(const char* key) const;

  /// The size of a key's array.
  Index count(const char* key) const;
  /// Missing values become NaN, and their number is returned.
  Index decode(std::span<double> values);

 private:
  bool has(const char* key) const;

  std::string bytes_;
  std::unique_ptr<grib_handle, int (*)(grib_handle*)> handle_;
};

}  // namespace tesseral::cli
