#include "files/output_contents.hpp"

#include <regex>

#include "source/links.hpp"

namespace tesseral::cli {
namespace {

/// What cfgrib and ecCodes copy from a GRIB message's grid section.
bool describes_grib_grid(const std::string& attribute) {
  static const std::regex keys(
      "GRIB_(N.*|grid.*|numberOf(Data)?Points|pl|[JKM]|[ij](Direction|Scans|Points).*|l(at|ong)itudeOf.*)");
  return attribute.starts_with("GRIB_") && std::regex_match(attribute, keys);
}

}  // namespace

OutputContents::OutputContents(const Source& source, std::vector<Companion> coordinates, const Space* kept_space)
    : source_(source), kept_space_(kept_space), companions_(std::move(coordinates)) {
  for (const Companion& coordinate : companions_) field_dimensions_.push_back(coordinate.dimensions[0]);
  for (std::size_t axis = 0; kept_space != nullptr && axis < kept_space->bounds.size(); ++axis) {
    if (!kept_space->bounds[axis].empty()) companions_[axis].attributes.set("bounds", kept_space->bounds[axis]);
  }
}

bool OutputContents::has(const std::string& name) const {
  return find_named(companions_, name) != nullptr || find_named(fields_, name) != nullptr;
}

const Companion* OutputContents::offered(const std::string& name) const {
  const Companion* of_space = kept_space_ != nullptr ? find_named(kept_space_->companions, name) : nullptr;
  return of_space != nullptr ? of_space : find_named(source_.companions, name);
}

/// Whether its name is free, and its dimensions mean here what they meant in the source.
bool OutputContents::fits(const Companion& companion) const {
  const bool is_of_space = kept_space_ != nullptr && find_named(kept_space_->companions, companion.name) != nullptr;
  return !has(companion.name) && std::ranges::all_of(companion.dimensions, [&](const Dimension& dimension) {
    if (const Dimension* own = find_named(field_dimensions_, dimension.name))
      return is_of_space && own->length == dimension.length;
    const Dimension* known = find_named(dimensions_, dimension.name);
    return known != nullptr ? known->length == dimension.length : find_named(fields_, dimension.name) == nullptr;
  });
}

void OutputContents::carry_dimension(const Dimension& dimension) {
  if (find_named(dimensions_, dimension.name) != nullptr || find_named(field_dimensions_, dimension.name) != nullptr)
    return;
  dimensions_.push_back(dimension);
  const Companion* coordinate = offered(dimension.name);
  if (coordinate != nullptr && !coordinate->dimensions.empty() && coordinate->dimensions[0].name == dimension.name)
    carry(*coordinate);
}

void OutputContents::carry(const Companion& companion) {
  if (!fits(companion)) return;
  companions_.push_back(companion);
  for (Dimension& dimension : companions_.back().dimensions)
    dimension.unlimited = dimension.unlimited && find_named(field_dimensions_, dimension.name) == nullptr;
  for (const Dimension& dimension : companion.dimensions) carry_dimension(dimension);
  for (const std::string& name : linked_names(companion.attributes)) {
    if (const Companion* linked = offered(name)) carry(*linked);
  }
}

void OutputContents::add_fields(const std::string& name, const FieldVariable& like, Attributes attributes) {
  for (const Dimension& dimension : like.dimensions) {
    if (find_named(field_dimensions_, dimension.name) != nullptr)
      source_.refuse("the name of its dimension " + dimension.name + " is needed for the output's own; rename it");
    carry_dimension(dimension);
  }
  // These describe the old grid.
  for (const char* stale :
       {"coordinates", "grid_mapping", "cell_measures", "CDI_grid_type", "CDI_grid_num_LPE", "grid_type"})
    attributes.erase(stale);
  if (kept_space_ == nullptr) attributes.erase_if(describes_grib_grid);
  std::vector<std::string> coordinates = linked_names(like.attributes, "coordinates");
  std::erase_if(coordinates, [&](const std::string& one) { return offered(one) == nullptr; });
  for (const std::string& one : coordinates) carry(*offered(one));
  if (!coordinates.empty()) attributes.set("coordinates", joined(coordinates, " "));
  fields_.push_back({name, like.dimensions, std::move(attributes)});
  std::ranges::copy(field_dimensions_, std::back_inserter(fields_.back().dimensions));
}

/// A companion does if it needs no further dimension, or is a list along a dimension that no field has.
bool OutputContents::belongs(const Companion& companion) const {
  if (is_hybrid_coefficient(companion.name)) return true;
  std::vector<Dimension> further = companion.dimensions;
  std::erase_if(further, [&](const Dimension& one) { return find_named(dimensions_, one.name) != nullptr; });
  if (further.empty()) return true;
  const auto has_it = [&](const FieldVariable& field) {
    return find_named(field.dimensions, further[0].name) != nullptr;
  };
  return companion.dimensions.size() == 1 && std::ranges::none_of(source_.fields, has_it);
}

void OutputContents::finish() {
  std::vector<const Companion*> wanted;
  for (const Companion& companion : source_.companions) {
    if (belongs(companion)) wanted.push_back(&companion);
  }
  if (kept_space_ != nullptr) {
    for (const Companion& companion : kept_space_->companions) wanted.push_back(&companion);
  }
  for (const Companion* companion : wanted) {
    if (companion->elements() <= Companion::max_elements) {
      carry(*companion);
    } else if (!has(companion->name)) {
      warnings_.push_back(companion->name + " has more values than the limit for a coordinate, and is left out");
    }
  }
  const auto prune = [&](Variable& variable) {
    for (const std::string& term : linked_names(variable.attributes, "formula_terms")) {
      if (!has(term)) warnings_.push_back(variable.name + " loses its formula_terms, since the output has no " + term);
    }
    prune_links(variable.attributes, [&](const std::string& name) { return has(name); });
  };
  for (Companion& companion : companions_) {
    const std::string needed = companion.attributes.text("ancillary_variables");
    prune(companion);
    if (!needed.empty() && companion.attributes.find("ancillary_variables") == nullptr)
      warnings_.push_back(companion.name + " goes with " + needed +
                          ", which is on another grid or absent, and is left out");
  }
  std::ranges::for_each(fields_, prune);
}

}  // namespace tesseral::cli
