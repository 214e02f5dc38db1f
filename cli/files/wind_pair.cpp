#include "files/wind_pair.hpp"

#include <map>
#include <regex>
#include <set>

#include "source/links.hpp"

namespace tesseral::cli {
namespace {

/// The other name of a pair, in lower case, or nothing if this is not the first of one.
using Partner = std::string (*)(const std::string& name);

std::string common_northward_name(const std::string& name) {
  static const std::regex usual(
      "u(a|as|wnd|wind|_wind|grd|_grd|_component_of_wind)?(_?[0-9]+m?)?|[0-9]+(u|m_u_component_of_wind)");
  std::string other = lower_case(name);
  if (other == "var131" || other == "eastward_wind") return other == "var131" ? "var132" : "northward_wind";
  return std::regex_match(other, usual) ? other.replace(other.find('u'), 1, "v") : "";
}

/// The name with the first mark of one direction replaced by that of the other.
std::string turned(const std::string& name, bool to_north) {
  static const std::array<std::array<std::string, 2>, 6> marks{{{"var131", "var132"},
                                                                {"var33", "var34"},
                                                                {"eastward", "northward"},
                                                                {"zonal", "meridional"},
                                                                {"x_", "y_"},
                                                                {"u", "v"}}};
  std::string other = lower_case(name);
  for (const auto& mark : marks) {
    const std::string& from = mark[to_north ? 0 : 1];
    if (const std::size_t at = other.find(from); at != std::string::npos && (from.size() != 2 || at == 0))
      return other.replace(at, from.size(), mark[to_north ? 1 : 0]);
  }
  return {};
}

bool has_eastward_name(const std::string& name) {
  static const std::regex rarer(
      "var33|(ucomp|(x|eastward|zonal)_wind)(_?[0-9]+m?|_pl|_ml|_z)?|(u_?grd|u[-_]component_of_wind).*");
  return !common_northward_name(name).empty() || std::regex_match(lower_case(name), rarer);
}

std::string spelled_units(const FieldVariable& variable) {
  static const std::regex metres_a_second(
      R"((m|met(er|re)s?)( ?/ ?| per )(s|sec|second)|(m|met(er|re)s?)[ .*]?(s|sec|second)(\^|\*\*)?-1)");
  static const std::regex per_second(R"((1? ?/ ?|per )(s|sec|second)|(s|sec|second)(\^|\*\*)?-1)");
  const std::string word = variable.attributes.word("units");
  if (std::regex_match(word, per_second)) return "s-1";
  return std::regex_match(word, metres_a_second) ? "m s-1" : trimmed(variable.attributes.text("units"));
}

/// u2 may be a variance, and in ECMWF's tables var33 is the density of snow.
bool may_be_a_velocity(const FieldVariable& field) {
  static const std::regex other_speeds(R"(knots?|kts?|mph|[ck]m( ?/ ?| per | )(s|sec|h|hr|hour)((\^|\*\*)?-1)?)");
  static const std::regex of_velocities("|.*(wind|velocity)");
  const std::string units = field.attributes.word("units");
  const std::vector<double> table = field.attributes.numbers("table");
  const bool is_local_code = field.name.starts_with("var3") && !table.empty() && table[0] >= 128;
  return (units.empty() || spelled_units(field) == "m s-1" || std::regex_match(units, other_speeds)) &&
         std::regex_match(field.attributes.word("standard_name"), of_velocities) && !is_local_code;
}

bool is_component(const FieldVariable& field, bool eastward) {
  if (field.space->spectrum) return false;
  const std::string standard_name = field.attributes.word("standard_name");
  if (standard_name == "eastward_wind" || standard_name == "x_wind" || standard_name == "grid_eastward_wind")
    return eastward;
  if (standard_name == "northward_wind" || standard_name == "y_wind" || standard_name == "grid_northward_wind")
    return !eastward;
  return has_eastward_name(eastward ? field.name : turned(field.name, false)) && may_be_a_velocity(field);
}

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

/// By standard name if that gives one pair, and otherwise by name.
std::vector<WindNames> find_pairs(const std::vector<FieldVariable>& fields, const WindNames& standard_names,
                                  Partner partner_of) {
  std::vector<WindNames> by_standard_name;
  std::vector<WindNames> by_name;
  for (const FieldVariable& first : fields) {
    const bool is_first = first.attributes.word("standard_name") == standard_names[0];
    const std::string partner = partner_of(first.name);
    if (!is_first && partner.empty()) continue;
    for (const FieldVariable& second : fields) {
      if (is_first && second.attributes.word("standard_name") == standard_names[1])
        by_standard_name.push_back({first.name, second.name});
      if (lower_case(second.name) == partner) by_name.push_back({first.name, second.name});
    }
  }
  const bool names_decide = by_standard_name.empty() || (by_standard_name.size() > 1 && by_name.size() > 1);
  return names_decide ? by_name : by_standard_name;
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

}  // namespace

std::vector<WindNames> find_common_winds(const std::vector<FieldVariable>& fields) {
  std::vector<FieldVariable> on_grid = fields;
  std::erase_if(on_grid, [](const FieldVariable& field) { return field.space->spectrum.has_value(); });
  return find_pairs(on_grid, {"eastward_wind", "northward_wind"}, common_northward_name);
}

Winds find_all_winds(const std::vector<FieldVariable>& fields) {
  std::array<std::vector<const FieldVariable*>, 2> free;
  for (const FieldVariable& field : fields) {
    const bool is_eastward = is_component(field, true);
    if (is_eastward || is_component(field, false)) free[is_eastward ? 0 : 1].push_back(&field);
  }
  Winds winds;
  using Test = std::function<bool(const FieldVariable* u, const FieldVariable* v)>;
  // Two become a pair if each is the only one that passes the test with the other.
  const auto pair_by = [&](const Test& test) {
    for (const FieldVariable* u : std::vector(free[0])) {
      const auto with_u = [&](const FieldVariable* v) { return test(u, v); };
      if (std::ranges::count_if(free[1], with_u) != 1) continue;
      const FieldVariable* v = *std::ranges::find_if(free[1], with_u);
      if (std::ranges::count_if(free[0], [&](const FieldVariable* other) { return test(other, v); }) != 1) continue;
      winds.pairs.push_back({u->name, v->name});
      std::erase(free[0], u);
      std::erase(free[1], v);
    }
  };
  pair_by([](const auto* u, const auto* v) { return turned(u->name, true) == lower_case(v->name); });
  // u10 and v100 both have the usual names, and are no pair.
  pair_by([](const auto* u, const auto* v) {
    return !(has_eastward_name(u->name) && has_eastward_name(turned(v->name, false))) && have_same_dimensions(*u, *v) &&
           u->attributes.find("standard_name") != nullptr && v->attributes.find("standard_name") != nullptr &&
           u->attributes.text("coordinates") == v->attributes.text("coordinates");
  });
  for (const auto& components : free) {
    for (const FieldVariable* component : components) winds.lone_components.push_back(component->name);
  }
  return winds;
}

std::vector<WindNames> find_winds(const std::vector<FieldVariable>& fields) {
  std::vector<WindNames> common = find_common_winds(fields);
  if (common.size() == 1) return common;
  const std::vector<WindNames> all = find_all_winds(fields).pairs;
  return common.empty() || all.size() > 1 ? all : common;
}

std::vector<WindNames> find_vorticities(const std::vector<FieldVariable>& fields) {
  return find_pairs(fields, {"atmosphere_relative_vorticity", "divergence_of_wind"}, divergence_name);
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
  if (u.space != v.space && !u.space->matches(*v.space) && (u.space->stored || v.space->stored)) {
    return both + " are staggered, or on different grids: " + u.space->description() + " and " +
           v.space->description() + "; `regrid --var` can move each to one grid first";
  }
  if (!have_same_dimensions(u, v)) return both + " have different dimensions: " + shape_of(u) + " and " + shape_of(v);
  const auto coordinates = [&](const FieldVariable& variable) {
    std::set<std::string> names;
    for (const std::string& name : linked_names(variable.attributes, "coordinates")) {
      if (find_named(source.companions, name) != nullptr) names.insert(name);
    }
    return names;
  };
  if (source.paths.size() > 1 && coordinates(u) != coordinates(v)) return both + " have different coordinates";
  if (u.sphere && v.sphere && u.sphere->radius != v.sphere->radius) return both + " lie on spheres of different radii";
  if (u.attributes.numbers("realization") != v.attributes.numbers("realization"))
    return both + " are of different members";
  const std::string first = spelled_units(u);
  const std::string second = spelled_units(v);
  if (first != second && !first.empty() && !second.empty())
    return both + " have different units: " + first + " and " + second;
  return {};
}

std::string wind_units(const FieldVariable& u, const FieldVariable& v) {
  const std::string first = spelled_units(u);
  return first.empty() ? spelled_units(v) : first;
}

}  // namespace tesseral::cli
