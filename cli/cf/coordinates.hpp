#pragma once

#include "cf/array_file.hpp"

// Which variables are latitudes and longitudes, and why a file has none that will do.

namespace tesseral::cli {

enum class Direction { north, east };

/// Null if it has none.
const StoredVariable* grid_mapping_of(const ArrayFile& file, const StoredVariable& variable);

/// The one-dimensional latitude or longitude along a dimension, or null.
const StoredVariable* coordinate_of(const ArrayFile& file, const Dimension& dimension, Direction direction);

/// The places of latitude and longitude among a variable's dimensions. Empty unless it is a field on the two.
std::vector<int> horizontal_axes(const ArrayFile& file, const StoredVariable& variable);

using PointCoordinates = std::array<const StoredVariable*, 2>;
/// The latitude and the longitude of each entry of a dimension, if it is a list of points.
std::optional<PointCoordinates> point_coordinates(const ArrayFile& file, const Dimension& dimension);

/// What kind of grid a variable that is no such field lies on, if the file shows it. Without one, any variable's.
std::string other_grid(const ArrayFile& file, const StoredVariable* variable);

/// Why no variable of the file is such a field.
std::string why_no_fields(const ArrayFile& file);

}  // namespace tesseral::cli
