#include "netcdf/output_contents.hpp"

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

OutputContents::OutputContents(const Source& source, SpaceDescription space, const Space* kept_space)
    : source_(source),
      kept_space_(kept_space),
      field_dimensions_(std::move(space.dimensions)),
      of_each_field_(std::move(space.of_each_field)),
      companions_(std::move(space.coordinates)) {
  for (const Companion& coordinate : companions_) names_.insert(coordinate.name);
  for (std::size_t axis = 0; kept_space != nullptr && axis < kept_space->bounds.size(); ++axis) {
    if (!kept_space->bounds[axis].empty()) companions_[axis].attributes.set("bounds", kept_space->bounds[axis]);
  }
  if (kept_space != nullptr) {
    for (const Companion& companion : kept_space->companions) offered_.emplace(companion.name, &companion);
  }
  for (const Companion& companion : source.companions) offered_.emplace(companion.name, &companion);
  for (const auto* list : {&source.fields, &source.unselected}) {
    for (const FieldVariable& field : *list) {
      for (const std::string& name : linked_names(field.attributes, "coordinates")) {
        if (field.is_from_grib) of_grib_variables_.insert(name);
      }
    }
  }
}

const Companion* OutputContents::offered(const std::string& name) const {
  return offered_.contains(name) ? offered_.at(name) : nullptr;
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
  names_.insert(companion.name);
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
  for (const char* stale : {"coordinates", "grid_mapping", "cell_measures", "CDI_grid_type", "CDI_grid_num_LPE",
                            "CDI_grid_latitudes", "CDI_grid_reduced_points", "grid_type"})
    attributes.erase(stale);
  if (kept_space_ == nullptr) attributes.erase_if(describes_grib_grid);
  std::vector<std::string> coordinates = linked_names(like.attributes, "coordinates");
  std::erase_if(coordinates, [&](const std::string& one) { return offered(one) == nullptr; });
  for (const std::string& one : coordinates) carry(*offered(one));
  attributes.update(of_each_field_);
  std::ranges::copy(linked_names(of_each_field_, "coordinates"), std::back_inserter(coordinates));
  if (!coordinates.empty()) attributes.set("coordinates", joined(coordinates, " "));
  names_.insert(name);
  fields_.push_back({name, like.dimensions, std::move(attributes)});
  std::ranges::copy(field_dimensions_, std::back_inserter(fields_.back().dimensions));
}

/// A companion does if it needs no further dimension, or is a list along a dimension that no field has.
bool OutputContents::belongs(const Companion& companion) const {
  if (is_hybrid_coefficient(companion.name)) return true;
  std::vector<Dimension> further = companion.dimensions;
  std::erase_if(further, [&](const Dimension& one) { return find_named(dimensions_, one.name) != nullptr; });
  if (further.empty()) return !of_grib_variables_.contains(companion.name);
  const auto has_it = [&](const FieldVariable& field) {
    return find_named(field.dimensions, further[0].name) != nullptr;
  };
  return companion.dimensions.size() == 1 && std::ranges::none_of(source_.fields, has_it) &&
         std::ranges::none_of(source_.unselected, has_it);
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
