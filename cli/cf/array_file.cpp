#include "cf/array_file.hpp"

namespace tesseral::cli {

void ArrayFile::set_contents(Attributes attributes, std::vector<StoredVariable> variables,
                             std::vector<std::string> groups) {
  attributes_ = std::move(attributes);
  variables_ = std::move(variables);
  groups_ = std::move(groups);
  for (const StoredVariable& variable : variables_) {
    by_name_.emplace(variable.name, &variable);
    if (variable.dimensions.size() == 1) by_only_dimension_[variable.dimensions[0].name].push_back(&variable);
  }
}

const StoredVariable* ArrayFile::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

std::vector<const StoredVariable*> ArrayFile::lists_along(const std::string& dimension) const {
  const auto found = by_only_dimension_.find(dimension);
  return found == by_only_dimension_.end() ? std::vector<const StoredVariable*>() : found->second;
}

Values ArrayFile::read(const StoredVariable& variable) {
  if (!variable.defect.empty()) refuse(variable.defect);
  if (variable.elements() > Companion::max_elements)
    refuse(variable.name +
           formatted(" has %.3g values, which is past the limit for a coordinate", variable.elements()));
  return read_all(variable);
}

}  // namespace tesseral::cli
