#pragma once

#include <optional>
#include <span>

#include "tesseral/grid.hpp"

// For the program and for Python. It is not installed, and may change.

namespace tesseral::detail {

struct RecognizedGrid {
  Grid grid;
  /// For each of the longitudes, which point of a ring it is.
  std::vector<Index> columns;
  /// A longitude that is the same point as an earlier one.
  std::optional<Index> repeat;
  /// Whether the first and last latitude label the middle of a half cell, and stand for the poles.
  bool has_half_polar_cells = false;
};

/// What becomes of latitudes that cover the globe, and are those of no kind of grid.
enum class OtherLatitudes { refused, as_custom_rings };

/// The global grid that has these coordinates, in degrees. Throws Error(invalid_argument), saying why there is none.
TESSERAL_API RecognizedGrid recognize_grid(std::span<const double> latitudes, std::span<const double> longitudes,
                                           OtherLatitudes others = OtherLatitudes::refused);

}  // namespace tesseral::detail
