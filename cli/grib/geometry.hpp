#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// What a message's grid section says. It may say anything.
struct GridSection {
  /// ecCodes's gridType.
  std::string type;
  Index values = 0;
  /// The bounds J, K and M of spherical harmonics.
  std::array<Index, 3> truncations{};
  Index rows = 0;
  Index columns = 0;
  /// A Gaussian grid's rings between a pole and the equator.
  Index gaussian_number = 0;
  std::vector<Index> row_lengths{};
  /// Those of the first and the last point.
  std::array<double, 2> latitudes{};
  std::array<double, 2> longitudes{};
  bool scans_westward = false;
  bool scans_by_column = false;
  /// Whether every second row, or column, runs backward.
  bool alternates = false;
  /// Whether rows or columns lie half a step from where the corners say, as on a staggered grid.
  bool is_offset = false;
  Index nside = 0;
  /// By code table 3.12: 0 for ring order, and 1 for nested.
  Index pixel_order = 0;
};

/// How a message orders its values. Fields on a grid are read from the north and eastward, whatever that order is.
class Geometry {
 public:
  explicit Geometry(GridSection section);

  const Space& space() const { return space_; }
  /// The values of one field. It is 0 if the space has an obstacle.
  Index size() const { return space_.stored ? section_.values : 0; }
  /// Puts a message's values in the order of the space.
  template <class T>
  void arrange(std::span<const double> scanned, std::span<T> values) const;

 private:
  bool runs_northward() const { return section_.latitudes[0] < section_.latitudes[1]; }
  Space spectral_space() const;
  std::vector<double> gaussian_latitudes() const;
  StoredGrid full_grid() const;
  StoredGrid reduced_grid() const;
  Grid rings_at_equal_steps() const;
  StoredGrid healpix_grid() const;
  Index first_point(Index ring_length) const;

  GridSection section_;
  Space space_;
};

}  // namespace tesseral::cli
