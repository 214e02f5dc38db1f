#include "source/joined_axis.hpp"

#include <cmath>

#include "source/time_units.hpp"

namespace tesseral::cli {
namespace {

/// Times that are this many seconds apart differ by rounding.
constexpr double same_time = 1e-3;

const Dimension* leading_dimension(const Source& file, const std::string& name) {
  for (const FieldVariable& field : file.fields) {
    if (const Dimension* dimension = find_named(field.dimensions, name)) return dimension;
  }
  return nullptr;
}

const Companion* own_coordinate(const Source& file, const std::string& name) {
  const Companion* found = find_named(file.companions, name);
  return found != nullptr && found->dimensions.size() == 1 && found->dimensions[0].name == name ? found : nullptr;
}

/// The two calendars that agree from 1582 on count their days from the same one.
std::string family_of_calendar(const Attributes& attributes) {
  const std::string name = calendar_name(attributes.text("calendar"));
  return name == "proleptic_gregorian" ? "standard" : name;
}

std::optional<TimeUnits> time_units(const Attributes& attributes) {
  return TimeUnits::parse(attributes.text("units"), attributes.text("calendar"));
}

bool have_same_units(const Attributes& a, const Attributes& b) {
  return a.word("units") == b.word("units") && calendar_name(a.text("calendar")) == calendar_name(b.text("calendar"));
}

/// The same values in the units of `to`, if they can be converted.
std::optional<Values> in_units(const Values& values, const Attributes& from, const Attributes& to) {
  if (have_same_units(from, to)) return values;
  const std::optional<TimeUnits> old_units = time_units(from);
  const std::optional<TimeUnits> new_units = time_units(to);
  if (!old_units || !new_units || !values.is_numeric() || family_of_calendar(from) != family_of_calendar(to))
    return std::nullopt;
  std::vector<double> times = values.numbers();
  for (double& time : times) time = old_units->convert(time, *new_units);
  return times;
}

/// The attributes that hold a variable's units. Bounds have those of their coordinate.
const Attributes& owner_of_units(const Companion& variable, const Source& file) {
  const Companion* coordinate = own_coordinate(file, variable.dimensions[0].name);
  const bool is_bounds = coordinate != nullptr && (coordinate->attributes.text("bounds") == variable.name ||
                                                   coordinate->attributes.text("climatology") == variable.name);
  return is_bounds ? coordinate->attributes : variable.attributes;
}

bool have_same_shape(const Variable& a, const Variable& b, std::size_t from) {
  const auto tail = [from](const Variable& variable) { return std::span(variable.dimensions).subspan(from); };
  return std::ranges::equal(tail(a), tail(b), {}, &Dimension::length, &Dimension::length);
}

}  // namespace

bool are_alike(const Companion& a, const Companion& b) {
  if (!have_same_shape(a, b, 0) || !have_same_units(a.attributes, b.attributes)) return false;
  const Values first = a.read();
  const Values second = b.read();
  if (first.type() == second.type() || !first.is_numeric() || !second.is_numeric()) return first == second;
  const bool is_rounded = first.type() == Values::Type::f32 || second.type() == Values::Type::f32;
  return std::ranges::equal(first.numbers(), second.numbers(), [&](double x, double y) {
    return is_rounded ? static_cast<float>(x) == static_cast<float>(y) : x == y;
  });
}

std::optional<JoinedAxis> JoinedAxis::along(const std::string& name, const std::vector<Source>& files) {
  std::vector<std::size_t> holders;
  for (std::size_t file = 0; file < files.size(); ++file) {
    if (leading_dimension(files[file], name) != nullptr) holders.push_back(file);
  }
  const Source& first = files[holders.at(0)];
  const Companion* model = own_coordinate(first, name);
  const auto differing = std::find_if(holders.begin() + 1, holders.end(), [&](std::size_t file) {
    const Companion* coordinate = own_coordinate(files[file], name);
    if (coordinate != nullptr && model != nullptr) return !are_alike(*model, *coordinate);
    return coordinate != model ||
           leading_dimension(files[file], name)->length != leading_dimension(first, name)->length;
  });
  if (differing == holders.end()) return std::nullopt;
  const auto refusal = [&](std::size_t file, const std::string& cause) {
    return FileError(first.name() + " and " + files[file].name(), cause);
  };
  const std::string differ = "they have different coordinates along " + name;
  if (model == nullptr || !is_time(*model)) throw refusal(*differing, differ + "; only periods of time are joined");

  JoinedAxis axis;
  axis.units_ = model->attributes.text("units");
  std::map<std::size_t, std::vector<double>> times;
  for (const std::size_t file : holders) {
    const Companion* coordinate = own_coordinate(files[file], name);
    if (coordinate == nullptr) throw refusal(file, differ + ": one has none");
    const Values stored = coordinate->read();
    const std::optional<Values> converted = in_units(stored, coordinate->attributes, model->attributes);
    if (!converted) throw refusal(file, differ + ", whose units or calendars cannot be converted into each other");
    times[file] = converted->numbers();
    if (times[file].size() != stored.size() ||
        !std::ranges::all_of(times[file], [](double t) { return std::isfinite(t); }))
      files[file].refuse(name + " has values that are no times");
    axis.times_.insert(axis.times_.end(), times[file].begin(), times[file].end());
  }
  const std::optional<TimeUnits> units = time_units(model->attributes);
  const double tolerance = units ? same_time / units->unit : 0;
  std::ranges::sort(axis.times_);
  const auto repeats =
      std::ranges::unique(axis.times_, [&](double a, double b) { return std::abs(b - a) <= tolerance; });
  axis.times_.erase(repeats.begin(), repeats.end());
  for (const auto& [file, own] : times) {
    std::vector<Index>& places = axis.places_[file];
    for (const double time : own)
      places.push_back(std::ranges::upper_bound(axis.times_, time) - axis.times_.begin() - 1);
  }
  axis.dimension_ = {name, std::ssize(axis.times_), leading_dimension(first, name)->unlimited};
  return axis;
}

std::string JoinedAxis::label(Index place) const {
  return trimmed(dimension_.name + formatted(" %.12g ", times_[place]) + units_);
}

std::optional<Companion> JoinedAxis::join(const std::string& name, const std::vector<Source>& files) const {
  const Companion* model = nullptr;
  const Attributes* units = nullptr;
  std::vector<Values> parts;
  // For each time, the first part that has it, and its row there.
  std::map<Index, std::pair<std::size_t, std::size_t>> rows;
  for (const auto& [file, places] : places_) {
    const Companion* part = find_named(files[file].companions, name);
    if (part == nullptr) continue;
    if (part->dimensions.empty() || part->dimensions[0].name != dimension_.name) return std::nullopt;
    if (model == nullptr) {
      model = part;
      units = &owner_of_units(*part, files[file]);
    }
    const std::optional<Values> values = in_units(part->read(), owner_of_units(*part, files[file]), *units);
    if (!values || !have_same_shape(*model, *part, 1)) return std::nullopt;
    for (std::size_t row = 0; row < places.size(); ++row) rows.try_emplace(places[row], parts.size(), row);
    parts.push_back(*values);
  }
  if (model == nullptr || rows.empty() || std::ssize(rows) < dimension_.length) return std::nullopt;

  Variable whole = *model;
  whole.dimensions[0] = dimension_;
  whole.attributes.erase("actual_range");
  if (std::ranges::count(parts, parts[0].type(), &Values::type) < std::ssize(parts)) {
    if (!std::ranges::all_of(parts, &Values::is_numeric)) return std::nullopt;
    for (Values& part : parts) part = part.numbers();
  }
  const std::size_t width = static_cast<std::size_t>(whole.elements()) / rows.size();
  Values values(parts[0].type(), 0);
  for (const auto& [place, from] : rows) values.append(parts[from.first], from.second * width, width);
  return Companion::holding(whole, values);
}

}  // namespace tesseral::cli
