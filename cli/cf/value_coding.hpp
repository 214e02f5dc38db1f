#pragma once

#include <cmath>
#include <span>

#include "cf/array_file.hpp"

namespace tesseral::cli {

/// What a variable's stored numbers mean, by the CF conventions: which are missing, and how the others are packed.
class ValueCoding {
 public:
  ValueCoding(const ArrayFile& file, const StoredVariable& variable, bool is_field);

  /// Whether a float32 variable can be decoded without widening it.
  bool keeps_floats() const { return type_ == Values::Type::f32 && !is_packed_; }
  bool has_valid_range() const { return std::isfinite(least_) || std::isfinite(most_); }
  /// What netCDF's default fill value decodes to, where it may as well be a packed value.
  std::optional<double> doubtful_value() const;
  /// About attributes that are not as CF asks.
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Turns the stored numbers of one field into values, with NaN for the missing ones, and counts those.
  template <class T>
  Index decode(std::span<T> field) const;

 private:
  /// With the sign that `_Unsigned` gives it.
  double declared_form(double stored) const;
  template <class T>
  void mark_unwritten(std::span<T> field) const;
  void read_markers(const StoredVariable& variable, bool has_default_fill);
  void read_valid_range(const Attributes& attributes);

  Values::Type type_;
  bool is_packed_ = false;
  double scale_ = 1;
  double offset_ = 0;
  /// What a number gains if `_Unsigned` changes its sign: 256 for a byte, and -256 for an unsigned byte.
  double wrap_ = 0;
  std::vector<double> markers_;
  std::optional<double> unwritten_;  ///< A number that may be missing, or a packed value.
  double least_ = -HUGE_VAL;
  double most_ = HUGE_VAL;
  std::vector<std::string> warnings_;
};

}  // namespace tesseral::cli
