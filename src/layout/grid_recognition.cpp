#include "tesseral/detail/grid_recognition.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/fail.hpp"
#include "base/float_mode.hpp"

namespace tesseral::detail {
namespace {

/// Coordinates may be rounded to two decimals, but never by enough to pass for a neighbouring grid.
double tolerance_for(double spacing) { return std::min(0.0051, spacing / 12); }

/// For a message.
double rounded(double angle) { return std::round(angle * 1e4) / 1e4; }

double largest_distance(std::span<const double> a, std::span<const double> b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

struct PlacedLongitudes {
  Index length = 0;
  double first_longitude = 0;
  std::vector<Index> columns{};
  std::optional<Index> repeat{};
};

/// Places the longitudes on a ring of `length` points, if they cover it.
std::optional<PlacedLongitudes> place_on_ring(std::span<const double> longitudes, Index length) {
  const double step = 360 / static_cast<double>(length);
  PlacedLongitudes ring{length, longitudes[0]};
  std::vector<bool> taken(length);
  double least = 0;
  double most = 0;
  double sum = 0;
  for (const double longitude : longitudes) {
    const double steps = std::remainder(longitude - longitudes[0], 360) / step;
    const double error = (steps - std::round(steps)) * step;
    least = std::min(least, error);
    most = std::max(most, error);
    sum += error;
    const Index column = (std::lround(steps) + length) % length;
    if (taken[column]) ring.repeat = std::ssize(ring.columns);
    taken[column] = true;
    ring.columns.push_back(column);
  }
  if (std::ranges::count(taken, false) > 0 || most - least > 2 * tolerance_for(step)) return std::nullopt;
  // Coordinates that are exact as they stand are not rounded ones. Otherwise the rounding would shift every phase, so
  // the start becomes a whole number of half steps if the coordinates allow that, or else their best fit.
  if (most - least <= 1e-9) return ring;
  const double snap = std::round(2 * longitudes[0] / step) * step / 2 - longitudes[0];
  const bool allows_snap = std::max(most - snap, snap - least) <= std::min(tolerance_for(step), 2 * (most - least));
  ring.first_longitude += allows_snap ? snap : sum / static_cast<double>(longitudes.size());
  return ring;
}

/// Whether the longitudes leave a gap much wider than their usual step.
bool leave_a_gap(std::span<const double> longitudes) {
  std::vector<double> around;
  for (const double longitude : longitudes) around.push_back(std::remainder(longitude, 360));
  std::ranges::sort(around);
  around.push_back(around.front() + 360);
  std::adjacent_difference(around.begin(), around.end(), around.begin());
  std::sort(around.begin() + 1, around.end());
  return around.back() > 1.5 * around[around.size() / 2];
}

PlacedLongitudes recognize_ring(std::span<const double> longitudes) {
  for (const Index length : {std::ssize(longitudes), std::ssize(longitudes) - 1}) {
    if (length < 2 || length > Grid::max_ring_length) continue;
    if (const std::optional<PlacedLongitudes> ring = place_on_ring(longitudes, length)) return *ring;
  }
  fail(Status::invalid_argument, leave_a_gap(longitudes) ? "the grid is regional: its " : "the ", longitudes.size(),
       " longitudes, from ", rounded(longitudes.front()), " to ", rounded(longitudes.back()),
       ", do not go once around the globe in equal steps");
}

/// Some models give the cell around a pole half the usual height, and label it up to a quarter step from the pole.
bool has_half_polar_cells(std::span<const double> latitudes, const Grid& with_poles) {
  const std::size_t count = latitudes.size();
  if (count < 5) return false;
  const std::vector<double> exact = with_poles.latitudes();
  const double step = 180 / static_cast<double>(count - 1);
  const double tolerance = tolerance_for(step);
  const double short_of_pole = 90 - std::abs(latitudes.front());
  return largest_distance(latitudes.subspan(1, count - 2), std::span(exact).subspan(1)) <= tolerance &&
         std::abs(latitudes.front() + latitudes.back()) <= tolerance && latitudes.front() * exact.front() > 0 &&
         short_of_pole > 0 && short_of_pole <= step / 4 + tolerance;
}

RecognizedGrid recognize_rings(std::span<const double> latitudes, const PlacedLongitudes& ring, OtherLatitudes others) {
  const GridOptions options{latitudes.front() < latitudes.back(), ring.first_longitude};
  const double spacing = 180 / static_cast<double>(latitudes.size());
  const Grid with_poles = Grid::equiangular(std::ssize(latitudes), ring.length, options);
  Grid nearest = with_poles;
  double least = HUGE_VAL;
  for (const GridKind kind : {GridKind::equiangular, GridKind::cell_centered, GridKind::gauss, GridKind::lobatto}) {
    const Grid grid(kind, std::ssize(latitudes), ring.length, options);
    const double distance = largest_distance(grid.latitudes(), latitudes);
    if (distance <= tolerance_for(spacing)) return {grid, ring.columns, ring.repeat};
    if (distance < least) nearest = grid;
    least = std::min(least, distance);
  }
  if (has_half_polar_cells(latitudes, with_poles)) return {with_poles, ring.columns, ring.repeat, true};
  const auto [south, north] = std::ranges::minmax(latitudes);
  const bool is_regional =
      std::max(90 + south, 90 - north) > 1.5 * (north - south) / static_cast<double>(latitudes.size() - 1);
  const bool is_ordered = std::ranges::adjacent_find(latitudes, std::less_equal()) == latitudes.end() ||
                          std::ranges::adjacent_find(latitudes, std::greater_equal()) == latitudes.end();
  if (others == OtherLatitudes::as_custom_rings && !is_regional && is_ordered && south >= -90 && north <= 90) {
    return {Grid::from_rings({latitudes.begin(), latitudes.end()}, std::vector(latitudes.size(), ring.length),
                             std::vector(latitudes.size(), ring.first_longitude)),
            ring.columns, ring.repeat};
  }
  fail(Status::invalid_argument, is_regional ? "the grid is regional, and not global: its " : "the ", latitudes.size(),
       " latitudes, from ", rounded(latitudes.front()), " to ", rounded(latitudes.back()),
       ", match no global grid; the nearest is ", nearest, ", up to ", rounded(least), " degrees away");
}

}  // namespace

RecognizedGrid recognize_grid(std::span<const double> latitudes, std::span<const double> longitudes,
                              OtherLatitudes others) {
  const DefaultFloatMode mode;
  if (latitudes.size() < 2 || longitudes.size() < 2) {
    fail(Status::invalid_argument, "a grid of ", latitudes.size(), " x ", longitudes.size(),
         " points is not global: that takes two latitudes and two longitudes");
  }
  // One longitude may be repeated.
  if (std::ssize(latitudes) > Grid::max_rings || std::ssize(longitudes) > Grid::max_ring_length + 1) {
    fail(Status::limit_exceeded, "the grid has ", latitudes.size(), " x ", longitudes.size(), " points; the limit is ",
         Grid::max_rings, " x ", Grid::max_ring_length);
  }
  const auto is_angle = [](double value) { return std::abs(value) < 1e6; };
  if (!std::ranges::all_of(latitudes, is_angle) || !std::ranges::all_of(longitudes, is_angle))
    fail(Status::invalid_argument, "the coordinates have missing values, or are not angles");
  return recognize_rings(latitudes, recognize_ring(longitudes), others);
}

}  // namespace tesseral::detail
