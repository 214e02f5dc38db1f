#pragma once

#include <span>

#include "job.hpp"

namespace tesseral::cli {

/// A grid as a file stores it.
struct StoredGrid {
  /// With the grid's own coordinates. Westward, it starts at the same longitude.
  explicit StoredGrid(const Grid& grid, bool westward = false);

  /// Whether stored rows are the grid's rings as they stand.
  bool is_plain() const;
  /// "west_to_east" or "east_to_west".
  const char* longitude_order() const;
  /// Forgets the repeated column, if there is one.
  StoredGrid without_repeat() const;

  Grid grid;
  std::vector<double> latitudes;
  std::vector<double> longitudes;
  /// The grid's point that each stored column holds.
  std::vector<Index> columns;
  /// A stored column that holds the same point as an earlier one.
  std::optional<Index> repeat;
  std::string latitude_name = "lat";
  std::string longitude_name = "lon";
};

/// The global grid that has these coordinates, in degrees. Throws an InputError that says why there is none.
StoredGrid recognize_grid(std::span<const double> latitudes, std::span<const double> longitudes);

}  // namespace tesseral::cli
