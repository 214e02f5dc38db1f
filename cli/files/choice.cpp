#include "files/choice.hpp"

#include "files/gaps.hpp"
#include "source/links.hpp"

namespace tesseral::cli {
namespace {

void select_entries(const Source& source, std::vector<FieldVariable>& variables, const Options& options) {
  for (const auto& [name, index] : options.at) {
    bool is_known = false;
    for (FieldVariable& variable : variables) {
      const Dimension* dimension = find_named(variable.dimensions, name);
      if (dimension == nullptr) continue;
      if (index >= dimension->length)
        source.refuse(name + " has " + std::to_string(dimension->length) + " entries, and no index " +
                      std::to_string(index));
      variable.selection.emplace_back(name, index);
      is_known = true;
    }
    if (!is_known)
      source.refuse("--at names " + name + ", which is no leading dimension of " + joined(names_of(variables)));
  }
}

}  // namespace

void refuse_space(const Source& source, const FieldVariable& variable) {
  // A second cause, which the user would meet after mending the first.
  std::string masking;
  if (variable.defect.empty() && variable.fields() > 0 && variable.field_size > 0 && variable.field_size <= 1 << 22) {
    std::vector<double> field(variable.field_size);
    if (const Index missing = variable.read(0, View(field.data(), {1, variable.field_size})); missing > 0)
      masking = "; " + variable.name + " is masked too, with " + std::to_string(missing) +
                " missing values in its first field";
  }
  source.refuse(variable.space->obstacle + masking);
}

std::vector<FieldVariable> take_variables(const Source& source, const std::vector<std::string>& names,
                                          const Options& options) {
  std::vector<FieldVariable> taken;
  for (const std::string& name : names.empty() ? names_of(source.fields) : names) {
    if (find_named(taken, name) == nullptr) taken.push_back(source.field(name));
  }
  const FieldVariable& first = taken[0];
  if (std::ranges::none_of(taken, [](const FieldVariable& one) { return one.space->stored.has_value(); }))
    refuse_space(source, first);
  for (const FieldVariable& variable : taken) {
    if (!variable.space->matches(*first.space)) {
      source.refuse(first.name + " and " + variable.name + " lie on different grids, " + first.space->description() +
                    " and " + variable.space->description() + "; choose with --var");
    }
    if (!variable.defect.empty()) source.refuse(variable.defect);
    if (!variable.absence.empty() && !options.skip_incomplete) source.refuse(variable.absence + "; " + skip_advice);
  }
  select_entries(source, taken, options);
  return taken;
}

std::vector<FieldVariable> level_terms(const Source& source, const std::vector<FieldVariable>& taken) {
  std::vector<std::string> coordinates;
  for (const FieldVariable& variable : taken) {
    for (const Dimension& dimension : variable.dimensions) coordinates.push_back(dimension.name);
    std::ranges::copy(linked_names(variable.attributes, "coordinates"), std::back_inserter(coordinates));
  }
  std::vector<FieldVariable> terms;
  for (const Companion& coordinate : source.companions) {
    if (std::ranges::count(coordinates, coordinate.name) == 0) continue;
    for (const std::string& name : linked_names(coordinate.attributes)) {
      const FieldVariable* term = find_named(source.fields, name);
      if (term != nullptr && find_named(taken, name) == nullptr && find_named(terms, name) == nullptr &&
          term->defect.empty() && term->space->matches(*taken[0].space))
        terms.push_back(*term);
    }
  }
  return terms;
}

}  // namespace tesseral::cli
