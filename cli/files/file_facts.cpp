#include "files/file_facts.hpp"

#include "files/choice.hpp"
#include "files/open_source.hpp"
#include "files/wind_pair.hpp"
#include "source/coordinate_values.hpp"
#include "source/json_forms.hpp"
#include "source/links.hpp"
#include "source/selection.hpp"

namespace tesseral::cli {
namespace {

/// The variables lie in one space.
Json describe_space(const std::vector<FieldVariable>& variables) {
  const Space& space = *variables[0].space;
  Json facts{{"contents", space.spectrum ? "coefficients" : "fields"}};
  if (!space.stored) {
    facts["refused"] = space.obstacle;
  } else if (space.spectrum) {
    facts.update({{"spectrum", to_json(*space.spectrum)}, {"source_grid", to_json(space.stored->grid)}});
  } else {
    facts.update({{"grid", to_json(space.stored->grid)},
                  {"longitude_order", space.stored->longitude_order()},
                  {"cyclic_column", space.stored->repeat.has_value()},
                  {"max_exact_truncation", space.stored->grid.max_exact_truncation()}});
  }
  facts["variables"] = names_of(variables);
  if (const std::optional<Sphere>& sphere = variables[0].sphere) facts["radius"] = sphere->radius;
  if (space.is_from_analysis) return facts;
  for (const FieldVariable& variable : variables) {
    for (const Dimension& dimension : variable.dimensions)
      facts["leading_dimensions"][dimension.name] = dimension.length;
  }
  return facts;
}

/// What --select can name, with its values.
Json describe_coordinates(const Source& source, const std::vector<FieldVariable>& variables) {
  Json all = Json::object();
  for (const FieldVariable& variable : variables) {
    for (const Dimension& dimension : variable.dimensions) {
      if (all.contains(dimension.name) || static_cast<double>(dimension.length) > Companion::max_elements) continue;
      all[dimension.name] = CoordinateValues(coordinate_along(source, dimension)).summary();
    }
    for (const std::string& name : linked_names(variable.attributes, "coordinates")) {
      const Companion* coordinate = all.contains(name) ? nullptr : find_named(source.companions, name);
      if (coordinate != nullptr && coordinate->elements() <= Companion::max_elements)
        all[name] = CoordinateValues(*coordinate).summary();
    }
  }
  return all;
}

}  // namespace

Json describe_files(const Options& options, std::vector<std::string>& warnings) {
  const Source source = open_source(options);
  warnings = source.warnings;
  std::vector<FieldVariable> all;
  std::set<std::string> shown;
  std::vector<std::vector<FieldVariable>> by_space;
  for (const std::string& name : options.variables.empty() ? names_of(source.fields) : source.named_by(options)) {
    if (!shown.insert(name).second) continue;
    const FieldVariable& variable = all.emplace_back(source.field(name));
    const auto is_home = [&](const auto& others) { return others[0].space->matches(*variable.space); };
    const auto home = std::ranges::find_if(by_space, is_home);
    (home == by_space.end() ? by_space.emplace_back() : *home).push_back(variable);
    if (!variable.defect.empty()) warnings.push_back(variable.defect);
    if (variable.present) std::ranges::copy(variable.warnings, std::back_inserter(warnings));
  }
  if (std::ranges::none_of(all, [](const FieldVariable& one) { return one.space->stored.has_value(); }))
    refuse_space(source, all[0]);
  Json facts = describe_space(by_space[0]);
  if (by_space.size() > 1) {
    facts = {{"contents", "several grids"}, {"variables", names_of(all)}};
    for (const std::vector<FieldVariable>& variables : by_space) facts["grids"].push_back(describe_space(variables));
  }
  const Vectors vectors = find_vectors(source.fields);
  const auto is_shown = [&](const std::string& name) { return shown.contains(name); };
  for (const WindNames& pair : vectors.pairs) {
    if (std::ranges::any_of(pair, is_shown)) facts["winds"].push_back(pair);
  }
  for (const std::string& name : vectors.lone_components) {
    if (is_shown(name)) facts["lone_components"].push_back(name);
  }
  if (!source.unread_groups.empty()) facts["unread_groups"] = source.unread_groups;
  for (const std::vector<FieldVariable>& variables : by_space) {
    const std::optional<StoredGrid>& stored = variables[0].space->stored;
    if (stored && !stored->caveat().empty()) warnings.push_back(stored->caveat());
  }
  if (const Json coordinates = describe_coordinates(source, all); !coordinates.empty())
    facts["coordinates"] = coordinates;
  return facts;
}

}  // namespace tesseral::cli
