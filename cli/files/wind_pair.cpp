#include "files/wind_pair.hpp"

#include <algorithm>
#include <regex>

#include "files/coordinates.hpp"
#include "files/grid_file.hpp"

namespace tesseral::cli {
namespace {

/// The usual name of the northward component, in lower case, or nothing if this is not that of an eastward one.
std::string northward_name(const std::string& name) {
  static const std::regex usual(
      "u(a|as|wnd|wind|_wind|grd|_grd|_component_of_wind)?(_?[0-9]+m?)?|[0-9]+(u|m_u_component_of_wind)");
  std::string other = lower_case(name);
  if (other == "var131" || other == "eastward_wind") return other == "var131" ? "var132" : "northward_wind";
  return std::regex_match(other, usual) ? other.replace(other.find('u'), 1, "v") : "";
}

std::string units_of(const NetcdfFile& file, const FieldVariable& component) {
  static const std::regex metres_a_second(
      R"((m|met(er|re)s?)( ?/ ?| per )(s|sec|second)|(m|met(er|re)s?)[ .*]?(s|sec|second)(\^|\*\*)?-1)");
  const std::string units = trimmed(file.text_attribute(component.variable().id, "units"));
  return std::regex_match(lower_case(units.substr(0, NC_MAX_NAME)), metres_a_second) ? "m s-1" : units;
}

}  // namespace

std::vector<WindNames> find_winds(const NetcdfFile& file, const std::vector<FieldVariable>& fields) {
  std::vector<WindNames> by_standard_name;
  std::vector<WindNames> by_name;
  const auto standard_name = [&](const FieldVariable& field) {
    return lower_case(trimmed(file.text_attribute(field.variable().id, "standard_name")));
  };
  for (const FieldVariable& u : fields) {
    const bool is_eastward = standard_name(u) == "eastward_wind";
    const std::string partner = northward_name(u.name());
    for (const FieldVariable& v : fields) {
      if (is_eastward && standard_name(v) == "northward_wind") by_standard_name.push_back({u.name(), v.name()});
      if (lower_case(v.name()) == partner) by_name.push_back({u.name(), v.name()});
    }
  }
  const bool names_decide = by_standard_name.empty() || (by_standard_name.size() > 1 && by_name.size() > 1);
  return names_decide ? by_name : by_standard_name;
}

WindNames choose_winds(const NetcdfFile& file, const Options& options) {
  if (!options.u.empty()) return {options.u, options.v};
  const std::vector<FieldVariable> fields = find_fields(file);
  if (fields.empty()) file.refuse(why_no_fields(file));
  const std::vector<WindNames> pairs = find_winds(file, fields);
  if (pairs.size() == 1) return pairs[0];
  std::vector<std::string> listed;
  listed.reserve(pairs.size());
  for (const auto& [u, v] : pairs) listed.push_back(joined({u, v}, " with "));
  file.refuse((pairs.empty() ? "it has no wind components by standard or usual name among " + joined(names_of(fields))
                             : "it has several winds: " + joined(listed)) +
              "; choose with --u and --v");
}

std::string wind_units(const NetcdfFile& file, const FieldVariable& u, const FieldVariable& v) {
  const std::string both = u.name() + " and " + v.name();
  if (!std::ranges::equal(u.leading(), v.leading(), {}, &Dimension::id, &Dimension::id))
    file.refuse(both + " have different dimensions");
  const std::string first = units_of(file, u);
  const std::string second = units_of(file, v);
  if (first != second && !first.empty() && !second.empty())
    file.refuse(both + " have different units: " + first + " and " + second);
  return first.empty() ? second : first;
}

}  // namespace tesseral::cli
