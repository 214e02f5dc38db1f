#include "files/file_facts.hpp"

#include "files/choice.hpp"
#include "files/open_source.hpp"
#include "files/wind_pair.hpp"
#include "source/json_forms.hpp"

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

}  // namespace

Json describe_files(const Options& options, std::vector<std::string>& warnings) {
  const Source source = open_source(options.inputs);
  warnings = source.warnings;
  std::vector<FieldVariable> all;
  std::vector<std::vector<FieldVariable>> by_space;
  for (const std::string& name : options.variables.empty() ? names_of(source.fields) : options.variables) {
    if (find_named(all, name) != nullptr) continue;
    const FieldVariable& variable = all.emplace_back(source.field(name));
    const auto is_home = [&](const auto& others) { return others[0].space->matches(*variable.space); };
    const auto home = std::ranges::find_if(by_space, is_home);
    (home == by_space.end() ? by_space.emplace_back() : *home).push_back(variable);
    for (const std::string& trouble : {variable.defect, variable.absence}) {
      if (!trouble.empty()) warnings.push_back(trouble);
    }
  }
  if (std::ranges::none_of(all, [](const FieldVariable& one) { return one.space->stored.has_value(); }))
    refuse_space(source, all[0]);
  Json facts = describe_space(by_space[0]);
  if (by_space.size() > 1) {
    facts = {{"contents", "several grids"}, {"variables", names_of(all)}};
    for (const std::vector<FieldVariable>& variables : by_space) facts["grids"].push_back(describe_space(variables));
  }
  const Vectors vectors = find_vectors(source.fields);
  const auto is_shown = [&](const std::string& name) { return find_named(all, name) != nullptr; };
  for (const WindNames& pair : vectors.pairs) {
    if (std::ranges::any_of(pair, is_shown)) facts["winds"].push_back(pair);
  }
  for (const std::string& name : vectors.lone_components) {
    if (is_shown(name)) facts["lone_components"].push_back(name);
  }
  if (!source.unread_groups.empty()) facts["unread_groups"] = source.unread_groups;
  for (const std::vector<FieldVariable>& variables : by_space) {
    const std::optional<StoredGrid>& stored = variables[0].space->stored;
    if (stored && stored->has_half_polar_cells) warnings.push_back(stored->note_on_half_polar_cells());
  }
  return facts;
}

}  // namespace tesseral::cli
