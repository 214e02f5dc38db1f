#pragma once

#include "source/rearranged.hpp"

namespace tesseral::cli {

struct ListedPoints {
  StoredGrid stored;
  /// Null if the list is in the order of that grid.
  Arrangement sources;
};

/// The global rings that points in any order lie on, if they do. Angles are in degrees.
std::optional<ListedPoints> recognize_points(std::span<const double> latitudes, std::span<const double> longitudes);

/// The grid of a known kind that has these rings, or else a custom one. They run from the north. There is none unless
/// they cover the globe.
std::optional<Grid> grid_of_rings(const std::vector<double>& latitudes, const std::vector<Index>& lengths,
                                  const std::vector<double>& first_longitudes);

}  // namespace tesseral::cli
