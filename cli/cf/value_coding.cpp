#include "cf/value_coding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace tesseral::cli {
namespace {

using Type = Values::Type;

/// What netCDF stores where nothing was written. Bytes have no such value, by its conventions.
std::optional<double> default_fill(Type type) {
  static const std::map<Type, double> fills{
      {Type::i16, -32767},  {Type::u16, 65535},  {Type::i32, -2147483647},   {Type::u32, 4294967295},
      {Type::i64, -0x1p63}, {Type::u64, 0x1p64}, {Type::f32, missing_value}, {Type::f64, missing_value}};
  return fills.contains(type) ? std::optional(fills.at(type)) : std::nullopt;
}

bool is_floating(Type type) { return type == Type::f32 || type == Type::f64; }

bool is_floating(const Values* values) { return values != nullptr && is_floating(values->type()); }

double wrap_of(const StoredVariable& variable) {
  static const std::map<Type, double> wraps{{Type::i8, 0x1p8},    {Type::i16, 0x1p16}, {Type::i32, 0x1p32},
                                            {Type::i64, 0x1p64},  {Type::u8, -0x1p8},  {Type::u16, -0x1p16},
                                            {Type::u32, -0x1p32}, {Type::u64, -0x1p64}};
  const Type type = variable.type.value();
  const double wrap = wraps.contains(type) ? wraps.at(type) : 0;
  return variable.attributes.word("_Unsigned") == (wrap > 0 ? "true" : "false") ? wrap : 0;
}

}  // namespace

ValueCoding::ValueCoding(const ArrayFile& file, const StoredVariable& variable, bool is_field)
    : type_(variable.type.value()), wrap_(wrap_of(variable)) {
  for (const auto& [name, value] : {std::pair{"scale_factor", &scale_}, {"add_offset", &offset_}}) {
    if (variable.attributes.find(name) == nullptr) continue;
    const std::vector<double> given = variable.attributes.numbers(name);
    if (given.size() != 1 || !std::isfinite(given[0])) file.refuse(variable.name + "'s " + name + " is not one number");
    *value = given[0];
  }
  is_packed_ = scale_ != 1 || offset_ != 0;
  read_markers(variable, file.has_default_fill());
  // Longitudes that were shifted often keep their old range.
  if (is_field) read_valid_range(variable.attributes);
}

double ValueCoding::declared_form(double stored) const {
  const bool changes = wrap_ > 0 ? stored < 0 && stored >= -wrap_ / 2 : stored >= -wrap_ / 2 && stored < -wrap_;
  return changes ? stored + wrap_ : stored;
}

void ValueCoding::read_markers(const StoredVariable& variable, bool has_default_fill) {
  for (const char* name : {"_FillValue", "missing_value"}) {
    const Values* given = variable.attributes.find(name);
    if (given == nullptr) continue;
    const std::vector<double> numbers = variable.attributes.numbers(name);
    if (!given->is_numeric()) {
      warnings_.push_back(variable.name + "'s " + name + " is the text \"" + given->text() + "\", which " +
                          (numbers.empty() ? "is no number and marks no value" : "was read as a number"));
    }
    for (const double marker : numbers) {
      // Writers mix the two precisions between a variable and these attributes.
      markers_.push_back(type_ == Type::f32 ? static_cast<float>(marker) : declared_form(marker));
      if (type_ == Type::f64 && given->type() == Values::Type::f32)
        markers_.push_back(real_number(formatted("%.7g", marker)).value_or(marker));
    }
  }
  // Packing may use the whole range of its integers. No real float is 1e37, whatever fill value a later tool declared.
  const std::optional<double> fill = default_fill(type_);
  if (!has_default_fill || !fill || (!is_floating(type_) && !variable.attributes.numbers("_FillValue").empty())) return;
  if ((is_packed_ || wrap_ != 0) && !is_floating(type_)) {
    unwritten_ = fill;
  } else {
    markers_.push_back(*fill);
  }
}

void ValueCoding::read_valid_range(const Attributes& attributes) {
  const auto read_bound = [&](const char* name, std::size_t size, std::size_t index, bool is_least) {
    const std::vector<double> given = attributes.numbers(name);
    if (given.size() != size || std::isnan(given[index])) return;
    // CF gives the bounds of the stored numbers. Older files give those of the values, as floats.
    const bool of_values = is_packed_ && !is_floating(type_) && is_floating(attributes.find(name));
    double bound = of_values ? std::round((given[index] - offset_) / scale_) : declared_form(given[index]);
    if (type_ == Type::f32) bound = static_cast<float>(bound);
    (is_least != (of_values && scale_ < 0) ? least_ : most_) = bound;
  };
  read_bound("valid_min", 1, 0, true);
  read_bound("valid_max", 1, 0, false);
  read_bound("valid_range", 2, 0, true);
  read_bound("valid_range", 2, 1, false);
}

std::optional<double> ValueCoding::doubtful_value() const {
  if (!unwritten_ || wrap_ != 0) return std::nullopt;
  return *unwritten_ * scale_ + offset_;
}

// A packing may use the whole range of its integers, so that its least value is netCDF's default fill value. That shows
// at a few points, between values that are close to it. What was never written, or was masked, shows in any other way.
template <class T>
void ValueCoding::mark_unwritten(std::span<T> field) const {
  constexpr Index longest_run = 7;
  const double fill = unwritten_.value();
  const auto is_fill = [&](T value) { return value == fill; };
  const auto is_near = [&](T value) {
    return std::abs(declared_form(value) - declared_form(fill)) <= std::abs(fill) / 4;
  };
  bool is_data = true;
  for (auto run = std::ranges::find_if(field, is_fill); is_data && run != field.end();) {
    const auto end = std::find_if_not(run, field.end(), is_fill);
    is_data = end - run <= longest_run &&
              ((run != field.begin() && is_near(run[-1])) || (end != field.end() && is_near(*end)));
    run = std::find_if(end, field.end(), is_fill);
  }
  if (!is_data) std::ranges::replace_if(field, is_fill, std::numeric_limits<T>::quiet_NaN());
}

template <class T>
Index ValueCoding::decode(std::span<T> field) const {
  constexpr T missing = std::numeric_limits<T>::quiet_NaN();
  constexpr double largest = std::numeric_limits<T>::max();
  if (unwritten_) mark_unwritten(field);
  if (wrap_ != 0) {
    for (T& value : field) value = static_cast<T>(declared_form(value));
  }
  for (const double marker : markers_) {
    for (T& value : field) value = value == static_cast<T>(marker) ? missing : value;
  }
  const auto least = static_cast<T>(std::max(least_, -largest));
  const auto most = static_cast<T>(std::min(most_, largest));
  const auto is_missing = [=](T value) {
    return static_cast<int>(!(value >= least)) | static_cast<int>(!(value <= most));
  };
  unsigned count = 0;
  for (const T value : field) count += is_missing(value);
  if (count > 0) std::ranges::replace_if(field, is_missing, missing);
  if (is_packed_) {
    for (T& value : field) value = static_cast<T>(value * scale_ + offset_);
  }
  return count;
}

template Index ValueCoding::decode(std::span<float>) const;
template Index ValueCoding::decode(std::span<double>) const;

}  // namespace tesseral::cli
