#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral {

/// Where a grid's rings lie. The first four are full grids, whose rings all have one length.
enum class GridKind {
  gauss = 0,          ///< Gauss-Legendre latitudes.
  lobatto = 1,        ///< Gauss-Lobatto latitudes, with both poles.
  equiangular = 2,    ///< Equally spaced, with both poles. Clenshaw-Curtis weights.
  cell_centered = 3,  ///< Equally spaced, half a step from the poles. Fejér's first rule.
  reduced_gauss = 4,  ///< Gauss-Legendre latitudes, with rings of any lengths.
  octahedral = 5,     ///< The same, with rings of 20, 24, 28, ... points from each pole.
  healpix = 6,        ///< 12 nside^2 pixels of equal area.
  custom = 7,         ///< Any rings.
};

/// How the pixels of a HEALPix field follow each other.
enum class PixelOrder {
  ring = 0,    ///< Ring after ring, from the north.
  nested = 1,  ///< Face after face, each as a quadtree. nside is a power of 2.
};

/// The enumerator's name.
TESSERAL_API const char* name(GridKind kind) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(PixelOrder order) noexcept;

/// Where a grid starts. Coefficients refer to the true geography whatever these are.
struct GridOptions {
  /// Whether the first ring is the southernmost.
  bool south_first = false;
  /// Degrees east of each ring's first point. The other points follow eastward.
  double first_longitude = 0;

  friend bool operator==(const GridOptions&, const GridOptions&) = default;
};

struct RingTable;

/// Rings of equally spaced points. Each has a latitude, a length, a first longitude and a weight. Rings count from 0,
/// in storage order.
///
/// A grid never changes, and nothing about it is collective. A size past its limit gives Error(limit_exceeded), and any
/// other bad argument Error(invalid_argument).
class TESSERAL_API Grid {
 public:
  /// The most rings of a grid.
  static constexpr Index max_rings = 32768;
  /// The most points on a ring.
  static constexpr Index max_ring_length = 65536;

  /// A full grid, whose fields are [lat, lon]. `kind` is one of the first four.
  Grid(GridKind kind, Index nlat, Index nlon, const GridOptions& options = {});

  /// A full grid on Gauss-Legendre latitudes.
  static Grid gauss(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::gauss, nlat, nlon, options};
  }
  /// A full grid on Gauss-Lobatto latitudes, with both poles.
  static Grid lobatto(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::lobatto, nlat, nlon, options};
  }
  /// A full grid on equally spaced latitudes, with both poles.
  static Grid equiangular(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::equiangular, nlat, nlon, options};
  }
  /// A full grid on equally spaced latitudes, half a step from the poles.
  static Grid cell_centered(Index nlat, Index nlon, const GridOptions& options = {}) {
    return {GridKind::cell_centered, nlat, nlon, options};
  }

  /// A reduced grid on Gauss-Legendre latitudes, whose fields are [points], ring after ring. The list is the same from
  /// both poles.
  static Grid reduced_gauss(const std::vector<Index>& ring_lengths, const GridOptions& options = {});
  /// The reduced grid that ECMWF calls O and `n`, such as O320. It has 2 n rings.
  static Grid octahedral(Index n, const GridOptions& options = {});
  /// HEALPix, whose fields are [points] in the given order. nside is at most 8,192.
  static Grid healpix(Index nside, PixelOrder order = PixelOrder::ring);
  /// Any rings, from north to south or the reverse. Angles are degrees, and fields are [points], ring after ring.
  /// Weights sum to 2, within a tenth. The default is each ring's area, which reaches halfway to the next latitude.
  /// Lists of different sizes give Error(shape_mismatch).
  static Grid from_rings(const std::vector<double>& latitudes, const std::vector<Index>& ring_lengths,
                         const std::vector<double>& first_longitudes, const std::vector<double>& weights = {});

  // Without move operations, no grid is ever left empty.
  Grid(const Grid&) = default;
  Grid& operator=(const Grid&) = default;
  ~Grid() = default;

  /// Whether fields are [points].
  bool is_reduced() const noexcept;
  /// Whether it is HEALPix in nested order.
  bool is_nested() const noexcept;
  /// Where its rings lie.
  GridKind kind() const noexcept;
  /// Where it starts. HEALPix and custom grids have a first longitude for each ring, and 0 here.
  const GridOptions& options() const noexcept;
  /// The number of rings.
  Index rings() const noexcept;
  /// The points on one ring.
  Index ring_length(Index ring) const;
  /// The points on the rings before one. `ring` may be rings().
  Index ring_offset(Index ring) const;
  /// The most points on any of its rings.
  Index longest_ring() const noexcept;
  /// The points on all rings.
  Index points() const noexcept;

  /// Degrees north of each ring, in storage order. Computed on each call, like weights().
  std::vector<double> latitudes() const;
  /// The quadrature weight of each ring. They sum to 2.
  std::vector<double> weights() const;
  /// Degrees east of each ring's first point.
  std::vector<double> first_longitudes() const;
  /// Degrees east of each point on one ring.
  std::vector<double> longitudes(Index ring) const;

  /// The highest degree that exact analysis reaches on these latitudes, and on the short rings of a reduced grid.
  /// A custom grid finds it by trial transforms on the first call.
  Index max_exact_degree() const;
  /// The highest triangular truncation that exact analysis reaches: the longitudes limit it too.
  Index max_exact_truncation() const;

  friend TESSERAL_API bool operator==(const Grid& a, const Grid& b);

 private:
  friend struct Internals;

  explicit Grid(std::shared_ptr<const RingTable> table) : state_(std::move(table)) {}

  std::shared_ptr<const RingTable> state_;
};

/// "gauss 64 x 128", "octahedral O320", "healpix H128, nested" or "reduced_gauss 64 rings, 6114 points".
TESSERAL_API std::string to_string(const Grid& grid);

}  // namespace tesseral
