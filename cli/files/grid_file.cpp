#include "files/grid_file.hpp"

#include <algorithm>
#include <cctype>

namespace tesseral::cli {
namespace {

struct AxisSigns {
  const char* standard_name;
  const char* short_name;
  std::string direction;
};

AxisSigns latitude_signs() { return {"latitude", "lat", "north"}; }
AxisSigns longitude_signs() { return {"longitude", "lon", "east"}; }

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool is_coordinate(const NetcdfFile& file, const Variable& variable, const AxisSigns& signs) {
  if (!variable.is_numeric() || variable.dimensions.size() != 1) return false;
  // A rotated pole's coordinates say so in their standard name, and may look global all the same.
  const std::string standard_name = lower_case(file.text_attribute(variable.id, "standard_name"));
  if (standard_name.starts_with("grid_") || standard_name.starts_with("projection_")) return false;
  const std::string units = lower_case(file.text_attribute(variable.id, "units"));
  const std::string name = lower_case(variable.name);
  const bool by_units = units.starts_with("degree") &&
                        (units.ends_with(signs.direction) || units.ends_with("_" + signs.direction.substr(0, 1)));
  return by_units || standard_name == signs.standard_name || name == signs.standard_name || name == signs.short_name;
}

const Variable* coordinate_of(const NetcdfFile& file, const Dimension& dimension, const AxisSigns& signs) {
  const Variable* found = nullptr;
  for (const Variable& variable : file.variables()) {
    if (!is_coordinate(file, variable, signs) || variable.dimensions[0].id != dimension.id) continue;
    if (found == nullptr || variable.name == dimension.name) found = &variable;
  }
  return found;
}

/// The variable's only dimension of that kind, or -1.
int axis_of(const NetcdfFile& file, const Variable& variable, const AxisSigns& signs) {
  const auto matches = [&](const Dimension& dimension) { return coordinate_of(file, dimension, signs) != nullptr; };
  if (std::ranges::count_if(variable.dimensions, matches) != 1) return -1;
  return static_cast<int>(std::ranges::find_if(variable.dimensions, matches) - variable.dimensions.begin());
}

std::vector<FieldVariable> find_fields(const NetcdfFile& file) {
  std::vector<FieldVariable> found;
  for (const Variable& variable : file.variables()) {
    const int latitude = axis_of(file, variable, latitude_signs());
    const int longitude = axis_of(file, variable, longitude_signs());
    if (variable.is_numeric() && latitude >= 0 && longitude >= 0 && latitude != longitude)
      found.emplace_back(file, variable, std::vector{latitude, longitude});
  }
  return found;
}

Grid grid_of(const NetcdfFile& file, const std::vector<FieldVariable>& variables) {
  const auto read_coordinate = [&](const AxisSigns& signs, Index limit) {
    const auto dimension_of = [&](const FieldVariable& field) {
      return field.variable().dimensions[axis_of(file, field.variable(), signs)];
    };
    const Dimension dimension = dimension_of(variables.front());
    for (const FieldVariable& other : variables) {
      if (dimension_of(other).id == dimension.id) continue;
      file.refuse(variables.front().variable().name + " and " + other.variable().name +
                  " lie on different grids; choose with --var");
    }
    if (dimension.length > limit)
      file.refuse(dimension.name + " has " + std::to_string(dimension.length) + " entries; the limit is " +
                  std::to_string(limit));
    return FieldVariable(file, *coordinate_of(file, dimension, signs), {0}).read(0);
  };
  const std::vector<double> latitudes = read_coordinate(latitude_signs(), Grid::max_rings);
  const std::vector<double> longitudes = read_coordinate(longitude_signs(), Grid::max_ring_length);
  try {
    return recognize_grid(latitudes, longitudes);
  } catch (const InputError& error) {
    file.refuse(error.what());
  }
}

}  // namespace

GridFile::GridFile(const NetcdfFile& file, const std::vector<std::string>& names)
    : variables_(select_variables(file, find_fields(file), names, "on one-dimensional latitudes and longitudes")),
      grid_(grid_of(file, variables_)) {}

std::vector<int> define_grid(OutputFile& output, const Grid& grid) {
  const auto define = [&](const AxisSigns& signs, const char* axis, const std::vector<double>& values) {
    return output.add_coordinate(signs.short_name, NC_DOUBLE, values,
                                 {{"standard_name", signs.standard_name},
                                  {"long_name", signs.standard_name},
                                  {"units", "degrees_" + signs.direction},
                                  {"axis", axis}});
  };
  return {define(latitude_signs(), "Y", grid.latitudes()), define(longitude_signs(), "X", grid.longitudes(0))};
}

}  // namespace tesseral::cli
