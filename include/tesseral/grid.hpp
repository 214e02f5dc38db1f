#pragma once

#include <string>
#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral {

enum class GridKind {
  gauss = 0,          ///< Gauss-Legendre latitudes.
  lobatto = 1,        ///< Gauss-Lobatto latitudes, with both poles.
  equiangular = 2,    ///< Equally spaced, with both poles. Clenshaw-Curtis weights.
  cell_centered = 3,  ///< Equally spaced, half a step from the poles. Fejér's first rule.
  reduced_gauss = 4,  ///< Gauss-Legendre latitudes, with rings of any lengths.
  octahedral = 5,     ///< The same, with rings of 20, 24, 28, ... points from each pole.
};

TESSERAL_API const char* name(GridKind kind) noexcept;

struct GridOptions {
  /// Whether the first ring is the southernmost.
  bool south_first = false;
  /// Degrees east of each ring's first point. The other points follow eastward.
  double first_longitude = 0;
  /// Whether an equiangular grid stores its equator twice, once for each hemisphere, as ecTrans does. Both count among
  /// its rings, and share the weight.
  bool doubled_equator = false;

  friend bool operator==(const GridOptions&, const GridOptions&) = default;
};

/// Rings of equally spaced points that cover the sphere.
class TESSERAL_API Grid {
 public:
  static constexpr Index max_rings = 32768;
  static constexpr Index max_ring_length = 65536;

  /// A full grid, whose fields are [lat, lon].
  Grid(GridKind kind, Index nlat, Index nlon, const GridOptions& options = {});

  static Grid gauss(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::gauss, nlat, nlon, options};
  }
  static Grid lobatto(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::lobatto, nlat, nlon, options};
  }
  static Grid equiangular(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::equiangular, nlat, nlon, options};
  }
  static Grid cell_centered(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::cell_centered, nlat, nlon, options};
  }

  /// A reduced grid, whose fields are [points], ring after ring. The list is the same from both poles.
  static Grid reduced_gauss(const std::vector<Index>& ring_lengths, const GridOptions& options = {});
  /// The reduced grid O`n`, with 2 n rings.
  static Grid octahedral(Index n, const GridOptions& options = {});

  bool is_reduced() const noexcept { return !ring_offsets_.empty(); }
  GridKind kind() const noexcept { return kind_; }
  const GridOptions& options() const noexcept { return options_; }
  Index rings() const noexcept { return rings_; }
  /// The points on one ring.
  Index ring_length(Index ring) const;
  /// The points before a ring. `ring` may be rings().
  Index ring_offset(Index ring) const;
  Index longest_ring() const noexcept { return longest_ring_; }
  Index points() const noexcept;

  /// Degrees north of each ring, in storage order. Computed on each call, like weights().
  std::vector<double> latitudes() const;
  /// The sine of each ring's latitude.
  std::vector<double> sines() const;
  /// The quadrature weight of each ring. They sum to 2.
  std::vector<double> weights() const;
  /// Degrees east of each point on one ring.
  std::vector<double> longitudes(Index ring) const;

  /// The highest degree that exact analysis reaches on these latitudes, and on the short rings of a reduced grid.
  Index max_exact_degree() const noexcept { return max_exact_degree_; }
  /// The highest triangular truncation that exact analysis reaches: the longitudes limit it too.
  Index max_exact_truncation() const noexcept;

  friend bool operator==(const Grid&, const Grid&) = default;

 private:
  GridKind kind_;
  Index rings_;
  Index longest_ring_;
  GridOptions options_;
  Index max_exact_degree_;
  std::vector<Index> ring_offsets_;
};

/// "gauss 64 x 128", "octahedral O320" or "reduced_gauss 64 rings, 6114 points".
TESSERAL_API std::string to_string(const Grid& grid);

}  // namespace tesseral
