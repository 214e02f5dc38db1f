#pragma once

#include "netcdf/netcdf_file.hpp"

// Which variables are latitudes and longitudes, and why a file has none that will do.

namespace tesseral::cli {

enum class Direction { north, east };

/// Null if it has none.
const NetcdfVariable* grid_mapping_of(const NetcdfFile& file, const NetcdfVariable& variable);

/// The one-dimensional latitude or longitude along a dimension, or null.
const NetcdfVariable* coordinate_of(const NetcdfFile& file, const Dimension& dimension, Direction direction);

/// The places of latitude and longitude among a variable's dimensions. Empty unless it is a field on the two.
std::vector<int> horizontal_axes(const NetcdfFile& file, const NetcdfVariable& variable);

/// What kind of grid a variable that is no such field lies on, if the file shows it. Without one, any variable's.
std::string other_grid(const NetcdfFile& file, const NetcdfVariable* variable);

/// Why no variable of the file is such a field.
std::string why_no_fields(const NetcdfFile& file);

}  // namespace tesseral::cli
