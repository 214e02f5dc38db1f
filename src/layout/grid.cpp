#include "tesseral/grid.hpp"

#include <cmath>
#include <numbers>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "layout/rings.hpp"

namespace tesseral {

const char* name(GridKind kind) noexcept {
  return enum_name(kind, {"gauss", "lobatto", "equiangular", "cell_centered"});
}

Grid::Grid(GridKind kind, Index nlat, Index nlon, const GridOptions& options)
    : kind_(kind), rings_(nlat), longest_ring_(nlon), options_(options) {
  check_enum("the grid's kind", kind);
  const bool has_poles = kind == GridKind::lobatto || kind == GridKind::equiangular;
  check_between("nlat", nlat, has_poles ? 2 : 1, max_rings, Status::limit_exceeded);
  check_between("nlon", nlon, 1, max_ring_length, Status::limit_exceeded);
  if (!std::isfinite(options.first_longitude)) {
    fail(Status::invalid_argument, "first_longitude is ", options.first_longitude, "; it must be finite");
  }
}

Index Grid::ring_length(Index ring) const {
  check_between("ring", ring, 0, rings_ - 1);
  return longest_ring_;
}

Index Grid::points() const noexcept { return rings_ * longest_ring_; }

std::vector<RingPair> ring_pairs(const Grid& grid) {
  const DefaultFloatMode mode;
  switch (grid.kind()) {
    case GridKind::lobatto:
      return lobatto_rule(grid.rings());
    case GridKind::equiangular:
      return clenshaw_curtis_rule(grid.rings());
    case GridKind::cell_centered:
      return fejer_rule(grid.rings());
    default:
      return gauss_rule(grid.rings());
  }
}

std::vector<double> Grid::latitudes() const {
  std::vector<double> degrees(rings_);
  Index ring = 0;
  for (const RingPair& pair : ring_pairs(*this)) {
    const auto north = static_cast<double>(std::atan2(pair.cos, pair.sin) * 180 / std::numbers::pi_v<long double>);
    // Subtracting from zero keeps the equator at +0.
    degrees[ring] = options_.south_first ? 0 - north : north;
    degrees[rings_ - 1 - ring] = 0 - degrees[ring];
    ++ring;
  }
  return degrees;
}

std::vector<double> Grid::weights() const {
  std::vector<double> values(rings_);
  Index ring = 0;
  for (const RingPair& pair : ring_pairs(*this)) {
    values[ring] = values[rings_ - 1 - ring] = static_cast<double>(pair.weight);
    ++ring;
  }
  return values;
}

std::vector<double> Grid::longitudes(Index ring) const {
  std::vector<double> degrees(ring_length(ring));
  for (std::size_t k = 0; k < degrees.size(); ++k) {
    degrees[k] = options_.first_longitude + 360 * static_cast<double>(k) / static_cast<double>(degrees.size());
  }
  return degrees;
}

Index Grid::max_exact_degree() const noexcept {
  if (kind_ == GridKind::gauss) return rings_ - 1;
  return kind_ == GridKind::lobatto ? rings_ - 2 : (rings_ - 1) / 2;
}

Index Grid::max_exact_truncation() const noexcept { return std::min(max_exact_degree(), (longest_ring_ - 1) / 2); }

std::string to_string(const Grid& grid) { return text(grid.kind(), " ", grid.rings(), " x ", grid.longest_ring()); }

}  // namespace tesseral
