#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tesseral/shape.hpp"

struct grib_handle;

namespace tesseral::cli {

inline constexpr const char* newer_eccodes_advice = "; a newer one may, and ./run builds with a current one";

/// Keeps ecCodes from printing or aborting.
void prepare_eccodes();
/// "ecCodes 2.50".
std::string eccodes_name();
/// Holds other threads off, if ecCodes was built for one.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_eccodes();
/// The text for one of its statuses, with what it last logged.
std::string eccodes_failure(int status);

/// One field of a GRIB file, with the keys by which ecCodes describes it. Failures are InputErrors without a path.
class Message {
 public:
  explicit Message(std::string bytes);
  /// The bytes of one of ecCodes's samples, if it has that one.
  static std::optional<std::string> sample(const std::string& name);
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
  /// The keys that are stored in a section, in their order.
  std::vector<std::string> keys_of_section(int number) const;
  /// The sections that say what a message of edition 2 holds, with zeros for its times. So it is the same in all the
  /// messages of a series.
  std::string timeless_product() const;
  /// It holds until the next change.
  std::string_view bytes() const;

  void set_integer(const char* key, Index value);
  void set_real(const char* key, double value);
  void set_integers(const char* key, std::span<const Index> values);
  void set_reals(const char* key, std::span<const double> values);

 private:
  bool has(const char* key) const;
  void check_templates() const;

  std::string bytes_;
  std::unique_ptr<grib_handle, int (*)(grib_handle*)> handle_;
};

}  // namespace tesseral::cli
