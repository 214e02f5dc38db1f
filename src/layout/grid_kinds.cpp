// Each kind of grid is a way to fill the table of rings.

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "layout/rings.hpp"
#include "math/polar_cutoff.hpp"
#include "math/roots_of_unity.hpp"

namespace tesseral {
namespace {

void check_finite(const std::string& argument, double value) {
  if (!std::isfinite(value)) fail(Status::invalid_argument, argument, " is ", value, "; it must be finite");
}

std::shared_ptr<RingTable> start_table(GridKind kind, const GridOptions& options = {}) {
  check_finite("first_longitude", options.first_longitude);
  auto table = std::make_shared<RingTable>();
  table->kind = kind;
  table->options = options;
  return table;
}

void add_ring(RingTable& table, const Ring& ring) {
  table.rings.push_back(ring);
  table.offsets.push_back(table.offsets.back() + ring.length);
  table.longest_ring = std::max(table.longest_ring, ring.length);
}

std::shared_ptr<const RingTable> full_grid_table(GridKind kind, Index nlat, Index nlon, const GridOptions& options) {
  check_enum("the grid's kind", kind);
  if (kind >= GridKind::reduced_gauss) {
    fail(Status::invalid_argument, "the grid's kind is ", kind,
         ", which has no nlon; make it with Grid::", kind == GridKind::custom ? "from_rings" : name(kind), "()");
  }
  const bool has_poles = kind == GridKind::lobatto || kind == GridKind::equiangular;
  check_between("nlat", nlat, has_poles ? 2 : 1, Grid::max_rings, Status::limit_exceeded);
  check_between("nlon", nlon, 1, Grid::max_ring_length, Status::limit_exceeded);
  const std::shared_ptr<RingTable> table = start_table(kind, options);
  table->rule = std::array{gauss_rule, lobatto_rule, clenshaw_curtis_rule, fejer_rule}.at(static_cast<int>(kind));
  for (Index ring = 0; ring < nlat; ++ring)
    add_ring(*table, {.first_longitude = options.first_longitude, .length = nlon});
  table->max_exact_degree = nlat - (has_poles ? 2 : 1);
  return table;
}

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

void check_ring_lengths(const char* argument, const std::vector<Index>& lengths) {
  check_between(text("the number of ", argument).c_str(), std::ssize(lengths), 1, Grid::max_rings,
                Status::limit_exceeded);
  for (std::size_t ring = 0; ring < lengths.size(); ++ring) {
    if (lengths[ring] >= 1 && lengths[ring] <= Grid::max_ring_length) continue;
    check_between(text(argument, "[", ring, "]").c_str(), lengths[ring], 1, Grid::max_ring_length,
                  Status::limit_exceeded);
  }
}

void check_by_ring(const char* argument, const std::vector<double>& numbers, std::size_t rings) {
  if (numbers.size() != rings) {
    fail(Status::shape_mismatch, argument, " has ", numbers.size(), " entries; it must have one for each of the ",
         rings, " lengths");
  }
  const auto bad = std::ranges::find_if_not(numbers, [](double number) { return std::isfinite(number); });
  if (bad != numbers.end()) check_finite(text(argument, "[", bad - numbers.begin(), "]"), *bad);
}

void check_latitudes(const std::vector<double>& latitudes, bool ascend) {
  for (std::size_t ring = 0; ring < latitudes.size(); ++ring) {
    if (std::abs(latitudes[ring]) > 90) {
      fail(Status::invalid_argument, "latitudes[", ring, "] is ", latitudes[ring],
           "; it must be in degrees, from -90 to 90");
    }
    if (ring > 0 && (ascend ? latitudes[ring] < latitudes[ring - 1] : latitudes[ring] > latitudes[ring - 1])) {
      fail(Status::invalid_argument, "latitudes[", ring, "] is ", latitudes[ring], " after ", latitudes[ring - 1],
           "; the rings must run from north to south, or from south to north");
    }
  }
}

/// Rings that mirror each other but for the caller's rounding are made to do so exactly, which halves their sums.
void join_mirror_images(std::vector<double>& latitudes, std::vector<double>& weights) {
  constexpr double rounding_of_90 = 6e-14;
  constexpr double rounding_of_weight = 1e-14;
  for (Index first = 0, last = std::ssize(latitudes) - 1; first <= last;) {
    if (std::abs(latitudes[first] + latitudes[last]) > rounding_of_90) {
      const bool is_first_polar = std::abs(latitudes[first]) > std::abs(latitudes[last]);
      first += is_first_polar ? 1 : 0;
      last -= is_first_polar ? 0 : 1;
      continue;
    }
    latitudes[first] = (latitudes[first] - latitudes[last]) / 2;
    latitudes[last] = 0 - latitudes[first];
    if (!weights.empty() && std::abs(weights[first] - weights[last]) <= rounding_of_weight * std::abs(weights[first]))
      weights[last] = weights[first];
    ++first;
    --last;
  }
}

/// The area of each ring's band, over 2 pi. Rings of one latitude share theirs.
std::vector<double> band_areas(const std::vector<double>& latitudes, bool ascend) {
  const auto edge = [&](std::size_t ring) -> long double {
    if (ring == 0 || ring == latitudes.size()) return (ring == 0) == ascend ? -90 : 90;
    return (static_cast<long double>(latitudes[ring - 1]) + latitudes[ring]) / 2;
  };
  std::vector<double> areas;
  for (std::size_t first = 0, end = 0; first < latitudes.size(); first = end) {
    while (end < latitudes.size() && latitudes[end] == latitudes[first]) ++end;
    const long double middle = std::abs(edge(first) + edge(end)) / 2;
    const long double half = std::abs(edge(first) - edge(end)) / 2;
    const long double area = 2 * clockwise_turn(middle, 360).real() * -clockwise_turn(half, 360).imag();
    areas.resize(end, static_cast<double>(area / static_cast<long double>(end - first)));
  }
  return areas;
}

/// Other libraries' weights sum to 1 or to 4 pi, or are those of a point, and would scale every plain sum.
void check_weights(const std::vector<double>& weights, std::size_t rings) {
  check_by_ring("weights", weights, rings);
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!(std::abs(sum - 2) <= 0.2))
    fail(Status::invalid_argument, "the weights sum to ", sum,
         "; each is a whole ring's, and they must sum to about 2");
}

}  // namespace

Grid::Grid(GridKind kind, Index nlat, Index nlon, const GridOptions& options)
    : Grid(full_grid_table(kind, nlat, nlon, options)) {}

Grid Grid::reduced_gauss(const std::vector<Index>& ring_lengths, const GridOptions& options) {
  const DefaultFloatMode mode;
  check_ring_lengths("ring_lengths", ring_lengths);
  const Index rings = std::ssize(ring_lengths);
  const std::shared_ptr<RingTable> table = start_table(GridKind::reduced_gauss, options);
  table->rule = gauss_rule;
  bool is_octahedral = rings % 2 == 0;
  for (Index ring = 0; ring < rings; ++ring) {
    const Index length = ring_lengths[ring];
    if (length != ring_lengths[rings - 1 - ring]) {
      fail(Status::invalid_argument, "ring_lengths[", ring, "] is ", length, " and ring_lengths[", rings - 1 - ring,
           "] is ", ring_lengths[rings - 1 - ring], "; the list must be symmetric about the equator");
    }
    add_ring(*table, {.first_longitude = options.first_longitude, .length = length});
    is_octahedral = is_octahedral && length == octahedral_length(ring, rings);
  }
  if (is_octahedral) table->kind = GridKind::octahedral;
  const auto is_carried = [&](Index degree) { return short_rings_carry(ring_lengths, degree); };
  table->max_exact_degree = (is_octahedral ? rings / 2 : first_false({1, rings}, is_carried)) - 1;
  return Grid(table);
}

Grid Grid::octahedral(Index n, const GridOptions& options) {
  check_between("the octahedral grid's n", n, 1, (max_ring_length - 16) / 4, Status::limit_exceeded);
  std::vector<Index> lengths(2 * n);
  for (Index ring = 0; ring < 2 * n; ++ring) lengths[ring] = octahedral_length(ring, 2 * n);
  return reduced_gauss(lengths, options);
}

Grid Grid::healpix(Index nside, PixelOrder order) {
  const DefaultFloatMode mode;
  check_between("nside", nside, 1, max_rings / 4, Status::limit_exceeded);
  check_enum("the pixels' order", order);
  if (order == PixelOrder::nested && !std::has_single_bit(static_cast<std::uint64_t>(nside)))
    fail(Status::invalid_argument, "nside is ", nside, "; the nested order needs a power of 2");
  const std::shared_ptr<RingTable> table = start_table(GridKind::healpix);
  table->order = order;
  const auto side = static_cast<long double>(nside);
  for (Index from_north = 1; from_north < 4 * nside; ++from_north) {
    const Index from_pole = std::min(from_north, 4 * nside - from_north);
    const auto k = static_cast<long double>(from_pole);
    // 1 - |cos theta|, which keeps its digits near the poles.
    const long double depth = from_pole < nside ? k * k / (3 * side * side) : (2 * k - side) / (3 * side);
    const Index length = 4 * std::min(from_pole, nside);
    const auto points = static_cast<long double>(length);
    const bool is_shifted = from_pole < nside || (from_pole - nside) % 2 == 0;
    add_ring(*table, {from_north == from_pole ? 1 - depth : depth - 1, std::sqrt(depth * (2 - depth)),
                      points / (6 * side * side), is_shifted ? 180 / points : 0, length});
  }
  table->max_exact_degree = 2 * nside;
  return Grid(table);
}

Grid Grid::from_rings(const std::vector<double>& latitudes, const std::vector<Index>& ring_lengths,
                      const std::vector<double>& first_longitudes, const std::vector<double>& weights) {
  const DefaultFloatMode mode;
  check_ring_lengths("ring_lengths", ring_lengths);
  check_by_ring("latitudes", latitudes, ring_lengths.size());
  check_by_ring("first_longitudes", first_longitudes, ring_lengths.size());
  if (!weights.empty()) check_weights(weights, ring_lengths.size());
  const bool ascend = latitudes.front() < latitudes.back();
  check_latitudes(latitudes, ascend);
  std::vector<double> north = latitudes;
  std::vector<double> shares = weights;
  join_mirror_images(north, shares);
  if (shares.empty()) shares = band_areas(north, ascend);
  const std::shared_ptr<RingTable> table = start_table(GridKind::custom, {.south_first = ascend});
  for (std::size_t ring = 0; ring < ring_lengths.size(); ++ring) {
    const std::complex<long double> turn = clockwise_turn(std::abs(north[ring]), 360);
    add_ring(*table, {north[ring] < 0 ? turn.imag() : std::abs(turn.imag()), std::abs(turn.real()), shares[ring],
                      first_longitudes[ring], ring_lengths[ring]});
  }
  return Grid(table);
}

}  // namespace tesseral
