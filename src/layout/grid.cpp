#include "tesseral/grid.hpp"

#include <cmath>
#include <numbers>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "layout/rings.hpp"
#include "math/polar_cutoff.hpp"

namespace tesseral {
namespace {

Index octahedral_length(Index ring, Index rings) { return 20 + 4 * std::min(ring, rings - 1 - ring); }

/// On a ring of n points, the orders m and n - m are one wave. Their product is largest when both are near n / 2.
bool short_rings_carry(const std::vector<Index>& lengths, Index degree) {
  // The ring's weight and the waves' amplitudes take this to rounding.
  constexpr double least_decay = 22;
  const auto rings = static_cast<double>(lengths.size());
  for (Index ring = 0; 2 * ring < std::ssize(lengths); ++ring) {
    const double theta = std::numbers::pi * (static_cast<double>(ring) + 0.75) / (rings + 0.5);
    const auto decay = [&](Index order) { return polar_decay(degree, order, std::cos(theta), std::sin(theta)); };
    if (lengths[ring] <= 2 * degree && decay(lengths[ring] / 2) + decay(ceil_div(lengths[ring], 2)) < least_decay)
      return false;
  }
  return true;
}

}  // namespace

const char* name(GridKind kind) noexcept {
  return enum_name(kind, {"gauss", "lobatto", "equiangular", "cell_centered", "reduced_gauss", "octahedral"});
}

Grid::Grid(GridKind kind, Index nlat, Index nlon, const GridOptions& options)
    : kind_(kind), rings_(nlat), longest_ring_(nlon), options_(options) {
  check_enum("the grid's kind", kind);
  if (kind == GridKind::reduced_gauss || kind == GridKind::octahedral)
    fail(Status::invalid_argument, "the grid's kind is ", kind, ", which has no nlon; make it with Grid::", kind, "()");
  const bool has_poles = kind == GridKind::lobatto || kind == GridKind::equiangular;
  check_between("nlat", nlat, has_poles ? 2 : 1, max_rings, Status::limit_exceeded);
  check_between("nlon", nlon, 1, max_ring_length, Status::limit_exceeded);
  if (!std::isfinite(options.first_longitude)) {
    fail(Status::invalid_argument, "first_longitude is ", options.first_longitude, "; it must be finite");
  }
  max_exact_degree_ = nlat - (has_poles ? 2 : 1);
  if (!options.doubled_equator) return;
  if (kind != GridKind::equiangular || nlat % 2 == 1 || nlat < 4)
    fail(Status::invalid_argument,
         "doubled_equator is set; it needs an equiangular grid with an even nlat of 4 or more");
  // Only the plain sum takes such a grid.
  max_exact_degree_ = nlat / 2 - 1;
}

Grid Grid::reduced_gauss(const std::vector<Index>& ring_lengths, const GridOptions& options) {
  const DefaultFloatMode mode;
  const Index rings = std::ssize(ring_lengths);
  check_between("the number of ring_lengths", rings, 1, max_rings, Status::limit_exceeded);
  Grid grid(GridKind::gauss, rings, 1, options);
  grid.ring_offsets_.push_back(0);
  bool is_octahedral = rings % 2 == 0;
  for (Index ring = 0; ring < rings; ++ring) {
    const Index length = ring_lengths[ring];
    check_between(text("ring_lengths[", ring, "]").c_str(), length, 1, max_ring_length, Status::limit_exceeded);
    if (length != ring_lengths[rings - 1 - ring]) {
      fail(Status::invalid_argument, "ring_lengths[", ring, "] is ", length, " and ring_lengths[", rings - 1 - ring,
           "] is ", ring_lengths[rings - 1 - ring], "; the list must be symmetric about the equator");
    }
    grid.ring_offsets_.push_back(grid.ring_offsets_.back() + length);
    grid.longest_ring_ = std::max(grid.longest_ring_, length);
    is_octahedral = is_octahedral && length == octahedral_length(ring, rings);
  }
  grid.kind_ = is_octahedral ? GridKind::octahedral : GridKind::reduced_gauss;
  const auto is_carried = [&](Index degree) { return short_rings_carry(ring_lengths, degree); };
  grid.max_exact_degree_ = (is_octahedral ? rings / 2 : first_false({1, rings}, is_carried)) - 1;
  return grid;
}

Grid Grid::octahedral(Index n, const GridOptions& options) {
  check_between("the octahedral grid's n", n, 1, (max_ring_length - 16) / 4, Status::limit_exceeded);
  std::vector<Index> lengths(2 * n);
  for (Index ring = 0; ring < 2 * n; ++ring) lengths[ring] = octahedral_length(ring, 2 * n);
  return reduced_gauss(lengths, options);
}

Index Grid::ring_length(Index ring) const {
  check_between("ring", ring, 0, rings_ - 1);
  return ring_offset(ring + 1) - ring_offset(ring);
}

Index Grid::ring_offset(Index ring) const {
  check_between("ring", ring, 0, rings_);
  return is_reduced() ? ring_offsets_[ring] : ring * longest_ring_;
}

Index Grid::points() const noexcept { return is_reduced() ? ring_offsets_.back() : rings_ * longest_ring_; }

std::vector<RingPair> ring_pairs(const Grid& grid) {
  const DefaultFloatMode mode;
  if (grid.options().doubled_equator) {
    std::vector<RingPair> pairs = clenshaw_curtis_rule(grid.rings() - 1);
    pairs.back().weight /= 2;
    return pairs;
  }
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

std::vector<double> Grid::sines() const {
  std::vector<double> values(rings_);
  Index ring = 0;
  for (const RingPair& pair : ring_pairs(*this)) {
    values[ring] = static_cast<double>(options_.south_first ? 0 - pair.cos : pair.cos);
    values[rings_ - 1 - ring] = 0 - values[ring];
    ++ring;
  }
  return values;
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

Index Grid::max_exact_truncation() const noexcept { return std::min(max_exact_degree(), (longest_ring_ - 1) / 2); }

std::string to_string(const Grid& grid) {
  if (grid.kind() == GridKind::octahedral) return text(grid.kind(), " O", grid.rings() / 2);
  if (grid.is_reduced()) return text(grid.kind(), " ", grid.rings(), " rings, ", grid.points(), " points");
  return text(grid.kind(), " ", grid.rings(), " x ", grid.longest_ring(),
              grid.options().doubled_equator ? " with a doubled equator" : "");
}

}  // namespace tesseral
