#include "files/choice.hpp"

#include "files/gaps.hpp"
#include "source/links.hpp"
#include "source/selection.hpp"

namespace tesseral::cli {
namespace {

void keep_shared_fields(const Source& source, FieldVariable& u, FieldVariable& v, const Options& options) {
  if (u.present == v.present) return;
  std::vector<Index> shared = u.present.value_or(v.present.value_or(std::vector<Index>()));
  if (u.present && v.present)
    std::erase_if(shared, [&](Index place) { return !std::ranges::binary_search(*v.present, place); });
  if (!options.skip_incomplete || shared.empty()) {
    const bool u_has_more = u.fields() > std::ssize(shared);
    const FieldVariable& one = u_has_more ? u : v;
    const FieldVariable& other = u_has_more ? v : u;
    Index field = 0;
    while (other.reader->has(one.position(field))) ++field;
    source.refuse(other.name + " has no message at " + one.describe(one.position(field)) + ", where " + one.name +
                  " has one" + (shared.empty() ? "" : std::string("; ") + skip_advice));
  }
  u.present = v.present = shared;
}

}  // namespace

VariableChoice VariableChoice::asking_for(const std::vector<std::string>& names) {
  VariableChoice choice;
  std::set<std::string> seen;
  std::ranges::copy_if(names, std::back_inserter(choice.names),
                       [&](const std::string& name) { return seen.insert(name).second; });
  choice.asked = choice.names.size();
  return choice;
}

VariableChoice VariableChoice::by_options(const Source& source, const Options& options) {
  if (options.variables.empty()) return asking_for(names_of(source.fields));
  std::vector<std::string> names = source.named_by(options);
  if (!options.u.empty()) names.insert(names.end(), {options.u, options.v});
  return asking_for(names);
}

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

std::vector<FieldVariable> take_variables(Source& source, const VariableChoice& choice, const Options& options) {
  keep_used_entries(source, choice.names);
  const auto by_name = index_by_name(source.fields);
  std::vector<FieldVariable> taken;
  taken.reserve(choice.names.size());
  for (const std::string& name : choice.names)
    taken.push_back(by_name.contains(name) ? *by_name.at(name) : source.field(name));
  const auto has_grid = [](const FieldVariable& one) { return one.space->stored.has_value(); };
  if (std::ranges::none_of(taken, has_grid)) refuse_space(source, taken.at(0));
  for (const FieldVariable& variable : taken) {
    if (!has_grid(variable))
      source.refuse(variable.name + ": " + variable.space->obstacle + "; choose the others with --var");
    if (!variable.defect.empty()) source.refuse(variable.defect);
  }
  const auto chosen = index_by_name(taken);
  for (const WindNames& pair : choice.pairs)
    keep_shared_fields(source, *chosen.at(pair[0]), *chosen.at(pair[1]), options);
  return taken;
}

std::vector<FieldVariable> level_terms(const Source& source, const std::vector<FieldVariable>& taken) {
  std::set<std::string> coordinates;
  for (const FieldVariable& variable : taken) {
    for (const Dimension& dimension : variable.dimensions) coordinates.insert(dimension.name);
    std::ranges::copy(linked_names(variable.attributes, "coordinates"), std::inserter(coordinates, coordinates.end()));
  }
  std::vector<FieldVariable> terms;
  for (const Companion& coordinate : source.companions) {
    if (!coordinates.contains(coordinate.name)) continue;
    for (const std::string& name : linked_names(coordinate.attributes)) {
      const FieldVariable* term = find_named(source.fields, name);
      // ECMWF's surface pressure is on the first of the hybrid levels, whichever are selected.
      if (term == nullptr) term = find_named(source.unselected, name);
      if (term != nullptr && find_named(taken, name) == nullptr && find_named(terms, name) == nullptr &&
          term->defect.empty() && term->space->stored && term->fields() > 0)
        terms.push_back(*term);
    }
  }
  return terms;
}

}  // namespace tesseral::cli
