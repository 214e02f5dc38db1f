#include "files/grid_file.hpp"

#include <algorithm>
#include <numbers>

#include "files/coordinates.hpp"

namespace tesseral::cli {
namespace {

std::vector<FieldVariable> choose_fields(const NetcdfFile& file, const std::vector<std::string>& names) {
  const std::vector<FieldVariable> available = find_fields(file);
  if (available.empty()) file.refuse(why_no_fields(file));
  for (const std::string& name : names) {
    const Variable* variable = file.find(name);
    if (variable == nullptr || !horizontal_axes(file, *variable).empty()) continue;
    if (const std::string grid = other_grid(file, variable); !grid.empty())
      file.refuse(joined({name, grid}, " is on "));
  }
  return select_variables(file, available, names, "on latitudes and longitudes");
}

std::vector<double> read_degrees(const NetcdfFile& file, const std::vector<FieldVariable>& variables,
                                 Direction direction) {
  const int axis = direction == Direction::north ? 0 : 1;
  const Dimension& dimension = variables.front().field_dimension(axis);
  for (const FieldVariable& other : variables) {
    if (other.field_dimension(axis).id != dimension.id)
      file.refuse(variables.front().name() + " and " + other.name() + " lie on different grids; choose with --var");
  }
  // One longitude may be repeated.
  const Index limit = axis == 0 ? Grid::max_rings : Grid::max_ring_length;
  if (dimension.length > limit + axis)
    file.refuse(dimension.name + " has " + std::to_string(dimension.length) + " entries; the limit is " +
                std::to_string(limit));
  const Variable& coordinate = *coordinate_of(file, dimension, direction);
  std::vector<double> angles = FieldVariable(file, coordinate, {0}).read(0);
  if (lower_case(file.text_attribute(coordinate.id, "units")).starts_with("rad")) {
    for (double& angle : angles) angle *= 180 / std::numbers::pi;
  }
  return angles;
}

/// A second cause, which the user would meet after mending the first.
std::string mention_masking(const FieldVariable& variable) {
  if (variable.fields() == 0 || variable.field_size() > Index{1} << 22) return {};
  std::vector<double> field(variable.field_size());
  const Index missing = variable.read(0, std::span(field));
  if (missing == 0) return {};
  return "; " + variable.name() + " is masked too, with " + std::to_string(missing) +
         " missing values in its first field";
}

StoredGrid grid_of(const NetcdfFile& file, const std::vector<FieldVariable>& variables) {
  const std::vector<double> latitudes = read_degrees(file, variables, Direction::north);
  const std::vector<double> longitudes = read_degrees(file, variables, Direction::east);
  try {
    StoredGrid stored = recognize_grid(latitudes, longitudes);
    stored.latitude_name = variables.front().field_dimension(0).name;
    stored.longitude_name = variables.front().field_dimension(1).name;
    return stored;
  } catch (const InputError& error) {
    file.refuse(error.what() + mention_masking(variables.front()));
  }
}

}  // namespace

std::vector<FieldVariable> find_fields(const NetcdfFile& file) {
  std::vector<FieldVariable> found;
  for (const Variable& variable : file.variables()) {
    if (const std::vector<int> axes = horizontal_axes(file, variable); !axes.empty())
      found.emplace_back(file, variable, axes);
  }
  return found;
}

GridFile::GridFile(const NetcdfFile& file, const std::vector<std::string>& names)
    : variables_(choose_fields(file, names)), stored_(grid_of(file, variables_)) {}

std::vector<int> define_grid(OutputFile& output, const StoredGrid& stored) {
  const auto define = [&](const std::string& name, const std::vector<double>& values, const char* meaning,
                          const char* units, const char* axis) {
    return output.add_coordinate(
        name, NC_DOUBLE, values,
        {{"standard_name", meaning}, {"long_name", meaning}, {"units", units}, {"axis", axis}});
  };
  return {define(stored.latitude_name, stored.latitudes, "latitude", "degrees_north", "Y"),
          define(stored.longitude_name, stored.longitudes, "longitude", "degrees_east", "X")};
}

}  // namespace tesseral::cli
