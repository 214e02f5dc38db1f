#pragma once

#include <optional>
#include <span>
#include <string>

#include "tesseral/grid.hpp"

namespace tesseral::cli {

/// A grid as a file stores it: in rows and columns, or as a list of points, which is in the order of the grid and has
/// no `longitudes` or `columns`.
struct StoredGrid {
  /// With the grid's own coordinates. Westward, it starts at the same longitude.
  explicit StoredGrid(const Grid& grid, bool westward = false);
  /// The global grid that has these coordinates, in degrees. Throws an Error that says why there is none.
  static StoredGrid recognize(std::span<const double> latitudes, std::span<const double> longitudes);

  bool is_list() const { return columns.empty(); }
  /// The values in one stored field.
  Index size() const;
  /// Whether stored rows are the grid's rings as they stand.
  bool is_plain() const;
  /// "west_to_east" or "east_to_west".
  const char* longitude_order() const;
  /// Where a stored value lies, for a message.
  std::string place(Index value) const;
  /// What the user should know of how the coordinates were understood, if anything.
  std::string caveat() const;
  /// What an output has by default: no repeated column, and in place of a reduced Gaussian grid the full one.
  StoredGrid for_output() const;
  /// The same as a coefficient file can describe it: for HEALPix and custom grids, a Gaussian one with as many rings.
  StoredGrid for_coefficients() const;
  /// Whether both have the same points in rows and columns, whichever ring and longitude they start from.
  bool has_points_of(const StoredGrid& other) const;
  /// For each stored value, the one of such a grid that lies at its point.
  std::vector<Index> sources_in(const StoredGrid& other) const;

  Grid grid;
  std::vector<double> latitudes;
  std::vector<double> longitudes;
  /// The grid's point that each stored column holds.
  std::vector<Index> columns;
  /// A stored column that holds the same point as an earlier one.
  std::optional<Index> repeat;
  /// Whether the first and last latitude label the middle of a half cell, and stand for the poles.
  bool has_half_polar_cells = false;
  std::string latitude_name = "lat";
  std::string longitude_name = "lon";
  /// The dimension of a list.
  std::string point_name = "cell";
};

}  // namespace tesseral::cli
