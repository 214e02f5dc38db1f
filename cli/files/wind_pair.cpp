#include "files/wind_pair.hpp"

#include <map>
#include <regex>
#include <set>

#include "source/links.hpp"

namespace tesseral::cli {
namespace {

std::string divergence_name(const std::string& name) {
  static const std::map<std::string, std::string> usual{{"vo", "d"},
                                                        {"svo", "sd"},
                                                        {"vor", "div"},
                                                        {"vort", "div"},
                                                        {"relv", "reld"},
                                                        {"var138", "var155"},
                                                        {"vorticity", "divergence"}};
  const std::string lower = lower_case(name);
  const std::size_t stem = std::min(lower.find('_'), lower.size());
  const auto found = usual.find(lower.substr(0, stem));
  return found == usual.end() ? "" : found->second + lower.substr(stem);
}

std::string shape_of(const FieldVariable& variable) {
  std::vector<std::string> parts;
  parts.reserve(variable.dimensions.size());
  for (const Dimension& dimension : variable.dimensions)
    parts.push_back(dimension.name + " " + std::to_string(dimension.length));
  return "(" + joined(parts) + ")";
}

bool have_same_dimensions(const FieldVariable& a, const FieldVariable& b) { return shape_of(a) == shape_of(b); }

WindNames the_only(const Source& source, const std::vector<WindNames>& pairs, const char* options) {
  if (pairs.size() == 1) return pairs[0];
  std::vector<std::string> listed;
  listed.reserve(pairs.size());
  for (const auto& [first, second] : pairs) listed.push_back(joined({first, second}, " with "));
  source.refuse("it has several winds: " + joined(listed) + "; choose with " + options);
}

ChosenWind named_wind(const Source& source, const Options& options) {
  if (!options.u.empty()) return {{options.u, options.v}, true};
  if (!options.vorticity.empty()) return {{options.vorticity, options.divergence}, false};
  if (const std::vector<WindNames> winds = find_winds(source.fields); !winds.empty())
    return {the_only(source, winds, "--u and --v"), true};
  if (const std::vector<WindNames> pairs = find_vorticities(source.fields); !pairs.empty())
    return {the_only(source, pairs, "--vorticity and --divergence"), false};
  source.refuse("it has no wind components, and no vorticity and divergence, by standard or usual name among " +
                joined(names_of(source.fields)) + "; choose with --u and --v, or --vorticity and --divergence");
}

/// Why a variable is not the relative vorticity that a wind can be computed from, if it says so.
std::string other_vorticity(const FieldVariable& field) {
  static const std::regex others("absolute|potential|planetary");
  for (const char* label : {"standard_name", "long_name"}) {
    if (std::regex_search(field.attributes.word(label), others))
      return field.name + " is " + field.attributes.text(label) + "; a wind needs the relative vorticity";
  }
  return {};
}

/// What the files say of the runs that two variables come from, where that differs.
std::string other_run(const FieldVariable& u, const FieldVariable& v) {
  for (const auto& [attribute, values] : u.run) {
    const auto other = v.run.find(attribute);
    if (other == v.run.end() || other->second == values) continue;
    return attribute + " is " + joined({values.begin(), values.end()}) + " and " +
           joined({other->second.begin(), other->second.end()});
  }
  return {};
}

}  // namespace

std::vector<WindNames> find_winds(const std::vector<FieldVariable>& fields) {
  static const std::regex commonest("u(a|as|wnd|wind|_wind|_?grd|_component_of_wind)?(_?[0-9]+m?)?|[0-9]+u|var131");
  std::vector<WindNames> winds = find_vectors(fields).pairs;
  std::erase_if(winds, [&](const WindNames& pair) { return !role_of(*find_named(fields, pair[0])).may_be_velocity; });
  const std::array<std::function<bool(const WindNames&)>, 2> preferences{
      [&](const WindNames& pair) {
        return find_named(fields, pair[0])->attributes.word("standard_name") == "eastward_wind";
      },
      [](const WindNames& pair) { return std::regex_match(lower_case(pair[0]), commonest); }};
  for (const auto& is_preferred : preferences) {
    const auto count = std::ranges::count_if(winds, is_preferred);
    if (count == 1) return {*std::ranges::find_if(winds, is_preferred)};
    if (count > 1) break;
  }
  return winds;
}

/// By standard name if that gives one pair, and otherwise by name.
std::vector<WindNames> find_vorticities(const std::vector<FieldVariable>& fields) {
  std::vector<WindNames> by_standard_name;
  std::vector<WindNames> by_name;
  for (const FieldVariable& first : fields) {
    const bool is_first = first.attributes.word("standard_name") == "atmosphere_relative_vorticity";
    const std::string partner = divergence_name(first.name);
    if ((!is_first && partner.empty()) || role_of(first).is_statistic) continue;
    for (const FieldVariable& second : fields) {
      if (is_first && second.attributes.word("standard_name") == "divergence_of_wind")
        by_standard_name.push_back({first.name, second.name});
      if (lower_case(second.name) == partner) by_name.push_back({first.name, second.name});
    }
  }
  const bool names_decide = by_standard_name.empty() || (by_standard_name.size() > 1 && by_name.size() > 1);
  return names_decide ? by_name : by_standard_name;
}

ChosenWind choose_wind(const Source& source, const Options& options) {
  ChosenWind wind = named_wind(source, options);
  const FieldVariable& first = source.field(wind.names[0]);
  if (wind.has_components && first.space->spectrum)
    source.refuse(first.name + " holds coefficients, and a wind's components must be on a grid");
  if (const std::string mismatch = wind_mismatch(source, first, source.field(wind.names[1])); !mismatch.empty())
    source.refuse(mismatch);
  return wind;
}

std::string wind_mismatch(const Source& source, const FieldVariable& u, const FieldVariable& v) {
  const std::string both = u.name + " and " + v.name;
  const std::array roles{role_of(u), role_of(v)};
  if (roles[0].is_statistic || roles[1].is_statistic)
    return (roles[0].is_statistic ? u : v).name +
           " is a spread, an extreme or another statistic, and no part of a wind";
  if (!roles[0].axis && !other_vorticity(u).empty()) return other_vorticity(u);
  if (roles[0].is_reversed != roles[1].is_reversed) return both + " do not count east and north, nor west and south";
  if (u.space != v.space && !u.space->matches(*v.space) && (u.space->stored || v.space->stored)) {
    return both + " are staggered, or on different grids: " + u.space->description() + " and " +
           v.space->description() + "; `regrid --var NAME --winds-as-scalars` can move each to one grid first";
  }
  if (!have_same_dimensions(u, v)) return both + " have different dimensions: " + shape_of(u) + " and " + shape_of(v);
  const auto coordinates = [&](const FieldVariable& variable) {
    std::set<std::string> names;
    for (const std::string& name : linked_names(variable.attributes, "coordinates")) {
      if (find_named(source.companions, name) != nullptr) names.insert(name);
    }
    return names;
  };
  if ((source.paths.size() > 1 || u.is_from_grib) && coordinates(u) != coordinates(v))
    return both + " have different coordinates";
  if (u.sphere && v.sphere && u.sphere->radius != v.sphere->radius) return both + " lie on spheres of different radii";
  if (u.attributes.numbers("realization") != v.attributes.numbers("realization"))
    return both + " are of different members";
  if (const std::string cause = other_run(u, v); !cause.empty())
    return both + " are of different members or runs: " + cause;
  const std::string first = spelled_units(u);
  const std::string second = spelled_units(v);
  if (first != second && !first.empty() && !second.empty())
    return both + " have different units: " + first + " and " + second;
  return {};
}

void check_signs(const Source& source, const WindNames& pair) {
  if (!role_of(source.field(pair[0])).is_reversed) return;
  source.refuse(pair[0] + " and " + pair[1] + " count westward and southward; negate both, and change their labels");
}

std::string wind_units(const FieldVariable& u, const FieldVariable& v) {
  const std::string first = spelled_units(u);
  return first.empty() ? spelled_units(v) : first;
}

Attributes wind_attributes(Quantity quantity, const std::string& units, bool is_from_components) {
  // Its units are those of vorticity, times the metre to a power.
  static const std::map<Quantity, std::tuple<const char*, const char*, int>> meanings{
      {Quantity::vorticity, {"atmosphere_relative_vorticity", "relative vorticity", 0}},
      {Quantity::divergence, {"divergence_of_wind", "divergence", 0}},
      {Quantity::streamfunction, {"atmosphere_horizontal_streamfunction", "streamfunction", 2}},
      {Quantity::velocity_potential, {"atmosphere_horizontal_velocity_potential", "velocity potential", 2}},
      {Quantity::eastward, {"eastward_wind", "eastward wind", 1}},
      {Quantity::northward, {"northward_wind", "northward wind", 1}}};
  const auto [standard_name, long_name, power] = meanings.at(quantity);
  std::string own_units = std::array{"s-1", "m s-1", "m2 s-1"}.at(power);
  if (!units.empty() && units != (is_from_components ? "m s-1" : "s-1")) {
    const int further = power - (is_from_components ? 1 : 0);
    own_units = further == 0 ? units : "(" + units + ") m" + (further == 1 ? "" : std::to_string(further));
  }
  return {{"standard_name", standard_name}, {"long_name", long_name}, {"units", own_units}};
}

}  // namespace tesseral::cli
