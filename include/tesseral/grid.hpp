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
};

TESSERAL_API const char* name(GridKind kind) noexcept;

struct GridOptions {
  /// Whether the first ring is the southernmost.
  bool south_first = false;
  /// Degrees east of each ring's first point. The other points follow eastward.
  double first_longitude = 0;

  friend bool operator==(const GridOptions&, const GridOptions&) = default;
};

/// Rings of equally spaced points that cover the sphere.
class TESSERAL_API Grid {
 public:
  static constexpr Index max_rings = 32768;
  static constexpr Index max_ring_length = 65536;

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

  GridKind kind() const noexcept { return kind_; }
  const GridOptions& options() const noexcept { return options_; }
  Index rings() const noexcept { return rings_; }
  /// The points on one ring.
  Index ring_length(Index ring) const;
  Index longest_ring() const noexcept { return longest_ring_; }
  Index points() const noexcept;

  /// Degrees north of each ring, in storage order. Computed on each call, like weights().
  std::vector<double> latitudes() const;
  /// The quadrature weight of each ring. They sum to 2.
  std::vector<double> weights() const;
  /// Degrees east of each point on one ring.
  std::vector<double> longitudes(Index ring) const;

  /// The highest degree that exact analysis reaches on these latitudes.
  Index max_exact_degree() const noexcept;
  /// The highest triangular truncation that exact analysis reaches: the longitudes limit it too.
  Index max_exact_truncation() const noexcept;

  friend bool operator==(const Grid&, const Grid&) = default;

 private:
  GridKind kind_;
  Index rings_;
  Index longest_ring_;
  GridOptions options_;
};

/// "gauss 64 x 128".
TESSERAL_API std::string to_string(const Grid& grid);

}  // namespace tesseral
