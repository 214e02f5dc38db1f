#include "grib/axis_coordinates.hpp"

#include <cmath>
#include <numeric>

namespace tesseral::cli {
namespace {

const char* name_of(Key key) {
  return std::array{"time", "start", "start", "step", "lead", "period", "member", "level"}.at(
      static_cast<std::size_t>(key));
}

Attributes time_attributes(const char* standard_name) {
  return {{"standard_name", standard_name},
          {"units", "seconds since 1970-01-01 00:00:00"},
          {"calendar", "proleptic_gregorian"}};
}

/// The words that CDO knows a type of level by.
Attributes level_attributes(const std::string& type, const std::string& units) {
  if (type == "hybrid") {
    return {{"standard_name", "hybrid_sigma_pressure"},
            {"long_name", "hybrid level at layer midpoints"},
            {"units", "level"},
            {"positive", "down"},
            {"axis", "Z"}};
  }
  static const std::map<std::string, std::array<const char*, 2>> meanings{
      {"isobaricInhPa", {"air_pressure", "down"}}, {"isobaricLayer", {"air_pressure", "down"}},
      {"heightAboveGround", {"height", "up"}},     {"heightAboveSea", {"altitude", "up"}},
      {"depthBelowLand", {"depth", "down"}},       {"depthBelowLandLayer", {"depth", "down"}},
      {"depthBelowSea", {"depth", "down"}},        {"theta", {"air_potential_temperature", "up"}}};
  Attributes attributes{{"long_name", type}, {"axis", "Z"}};
  if (const auto known = meanings.find(type); known != meanings.end())
    attributes.update({{"standard_name", known->second[0]}, {"positive", known->second[1]}, {"units", units}});
  return attributes;
}

/// As CDO lays them out: for all of the model's levels, whichever of them the file has.
std::vector<Companion> hybrid_coefficients(const std::vector<double>& both, const char* units,
                                           const std::string& suffix) {
  const Index count = std::ssize(both) / 2;
  std::vector<Companion> all;
  for (const char letter : {'a', 'b'}) {
    const auto first = both.begin() + (letter == 'a' ? 0 : count);
    const std::vector<double> interfaces(first, first + count);
    std::vector<double> midpoints;
    for (Index level = 1; level < count; ++level) midpoints.push_back((interfaces[level - 1] + interfaces[level]) / 2);
    const auto add = [&](char kind, const std::vector<double>& values, const char* where) {
      const Attributes attributes{
          {"long_name", formatted("hybrid %c coefficient at layer %s", letter - 'a' + 'A', where)},
          {"units", letter == 'a' ? units : "1"}};
      const Dimension dimension{formatted("nhy%c", kind) + suffix, std::ssize(values)};
      all.push_back(Companion::holding({formatted("hy%c%c", letter, kind) + suffix, {dimension}, attributes}, values));
    };
    add('i', interfaces, "interfaces");
    add('m', midpoints, "midpoints");
  }
  return all;
}

std::string identity_of(const Values& values) {
  return {static_cast<const char*>(values.data()), values.size() * Values::width(values.type())};
}

/// The value at each place of the variable's first dimensions, with NaN where it has no message. There is none if
/// messages at one place disagree.
std::optional<std::vector<Level>> values_along(Key key, const IndexedVariable& indexed, const LeadingAxes& axes,
                                               Index count) {
  std::vector<Level> values(count, {NAN, NAN});
  const std::vector<Index> places = axes.place_messages();
  const Index faster = static_cast<Index>(axes.places()) / count;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Level value = value_of(indexed.entries[i], key);
    const Level earlier = std::exchange(values[places[i] / faster], value);
    if (!std::isnan(earlier[0]) && earlier != value) return std::nullopt;
  }
  return values;
}

}  // namespace

std::vector<Companion> AxisCoordinates::share(const Family& family, const std::string& further_identity) {
  const std::vector<Companion> plain = family("");
  std::string identity = further_identity;
  for (const Companion& one : plain) {
    identity += one.name + identity_of(one.read());
    for (const Dimension& dimension : one.dimensions) identity += dimension.name;
    for (const auto& [name, values] : one.attributes) identity += name + identity_of(values);
  }
  const auto [known, is_new] = suffixes_.try_emplace(identity);
  if (is_new && ++counts_[plain[0].name] > 1) known->second = "_" + std::to_string(counts_[plain[0].name]);
  std::vector<Companion> named = family(known->second);
  if (is_new) companions_.insert(companions_.end(), named.begin(), named.end());
  return named;
}

Attributes AxisCoordinates::attributes_of(Key key, const IndexedVariable& indexed) {
  if (key == Key::time) return time_attributes("time");
  if (key == Key::start || key == Key::nominal_start) return time_attributes("forecast_reference_time");
  if (key == Key::step) return {{"standard_name", "forecast_period"}, {"units", "hours"}};
  if (key == Key::lead) return {{"long_name", "calendar months from the start of the forecast"}, {"units", "1"}};
  // As bounds, periods would give the variable a time axis of its own, and CDO reads only one.
  if (key == Key::period)
    return {{"long_name", "length of the period that ends at a field's time"}, {"units", "hours"}};
  if (key == Key::member) return {{"standard_name", "realization"}, {"units", "1"}};
  Attributes attributes = level_attributes(indexed.level_type(), indexed.level_units);
  if (indexed.hybrid_coefficients.size() < 4) return attributes;
  const bool are_heights = indexed.level_type() == "hybridHeight";
  const std::vector<Companion> tables = share([&](const std::string& suffix) {
    return hybrid_coefficients(indexed.hybrid_coefficients, are_heights ? "m" : "Pa", suffix);
  });
  const std::string formula = tables[1].name + "(k) + " + tables[3].name + "(k) times the ";
  attributes.set("comment", are_heights
                                ? "level k has the height " + formula + "orography"
                                : "level k, from 1 at the top, has the pressure " + formula + "surface pressure");
  return attributes;
}

Companion AxisCoordinates::add(Key key, const IndexedVariable& indexed, const std::string& name,
                               const std::vector<Level>& values, const std::vector<Dimension>& dimensions) {
  std::vector<double> middles;
  std::vector<double> ends;
  for (const auto [top, bottom] : values) {
    middles.push_back((top + bottom) / 2);
    ends.insert(ends.end(), {top, bottom});
  }
  Attributes attributes = attributes_of(key, indexed);
  if (name == "time") attributes.set("axis", "T");
  if (!dimensions.empty()) attributes.erase("axis");
  if (std::ranges::any_of(middles, [](double value) { return std::isnan(value); }))
    attributes.set("_FillValue", double{NAN});
  const bool has_layers =
      key == Key::level && std::ranges::any_of(values, [](const Level& level) { return level[0] != level[1]; });
  const bool are_counts = key == Key::member || key == Key::lead;
  const Values stored = are_counts ? Values(std::vector<int>(middles.begin(), middles.end())) : Values(middles);
  return share([&](const std::string& suffix) {
    std::vector family{Companion::coordinate(name + suffix, stored, attributes)};
    if (!dimensions.empty()) family[0].dimensions = dimensions;
    if (!has_layers) return family;
    family[0].attributes.set("bounds", name + suffix + "_bnds");
    family.push_back(Companion::holding({name + suffix + "_bnds", {family[0].dimensions[0], {"bnds", 2}}}, ends));
    return family;
  })[0];
}

/// Adds a coordinate along as few of the first dimensions as it takes.
void AxisCoordinates::add_along_axes(Variable& variable, Key key, const IndexedVariable& indexed,
                                     const LeadingAxes& axes) {
  std::vector<Dimension> dimensions;
  Index count = 1;
  for (const Dimension& dimension : variable.dimensions) {
    dimensions.push_back(dimension);
    count *= dimension.length;
    const std::optional<std::vector<Level>> values = values_along(key, indexed, axes, count);
    if (!values) continue;
    // On a flat axis, too, `time` is the one that a field is for.
    const char* name = key == Key::time && !axes.axes().empty() ? "valid_time" : name_of(key);
    variable.attributes.set("coordinates", trimmed(variable.attributes.text("coordinates") + " " +
                                                   add(key, indexed, name, *values, dimensions).name));
    return;
  }
}

void AxisCoordinates::describe(FieldVariable& variable, const IndexedVariable& indexed, const LeadingAxes& axes) {
  const std::vector<IndexEntry>& entries = indexed.entries;
  for (const auto& [key, values] : axes.axes()) {
    const char* name = variable.dimensions.empty() ? "time" : name_of(key);
    variable.dimensions.push_back(add(key, indexed, name, values, {}).dimensions[0]);
  }
  const auto has_values = [&](Key key) {
    return std::ranges::any_of(entries, [&](const IndexEntry& entry) { return value_of(entry, key) != Level{}; });
  };
  std::vector<Key> further;
  if (axes.axes().empty()) {
    std::string identity;
    for (const IndexEntry& entry : entries) identity += cli::describe(entry);
    std::vector<int> counts(entries.size());
    std::iota(counts.begin(), counts.end(), 0);
    const Family flat = [&](const std::string& suffix) {
      return std::vector{
          Companion::coordinate("field" + suffix, counts, {{"long_name", "count of the fields, which form no box"}})};
    };
    variable.dimensions = share(flat, identity)[0].dimensions;
    further = {Key::time, Key::start, Key::step};
    std::ranges::copy_if(std::array{Key::member, Key::level}, std::back_inserter(further), has_values);
  } else if (axes.has(Key::lead)) {
    further = {Key::time, Key::step};
    if (std::ranges::any_of(entries,
                            [](const IndexEntry& entry) { return entry.times.start != entry.times.nominal_start; }))
      further.push_back(Key::start);
  } else if (!axes.has(Key::time)) {
    further = {Key::time};
  } else if (has_values(Key::step)) {
    further = {Key::step};
  } else {
    variable.implied["step"] = 0;
  }
  if (has_values(Key::period)) further.push_back(Key::period);
  for (const Key key : further) add_along_axes(variable, key, indexed, axes);
  if (indexed.has_members && !axes.has(Key::member) && std::ranges::count(further, Key::member) == 0) {
    variable.implied["member"] = static_cast<double>(entries[0].member);
    if (entries[0].member != 0) variable.attributes.set("realization", static_cast<int>(entries[0].member));
  }
  variable.attributes.set("GRIB_typeOfLevel", indexed.level_type());
}

}  // namespace tesseral::cli
