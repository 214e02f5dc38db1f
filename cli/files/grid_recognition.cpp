#include "files/grid_recognition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tesseral::cli {
namespace {

/// Coordinates may be rounded to two decimals, but never by enough to pass for a neighbouring grid.
double tolerance_for(double spacing) { return std::min(0.0051, spacing / 12); }

double largest_distance(std::span<const double> a, std::span<const double> b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

struct Ring {
  Index length = 0;
  double first_longitude = 0;
  std::vector<Index> columns{};
  std::optional<Index> repeat{};
};

/// Places the longitudes on a ring of `length` points, if they cover it.
std::optional<Ring> place_on_ring(std::span<const double> longitudes, Index length) {
  const double step = 360 / static_cast<double>(length);
  Ring ring{length, longitudes[0]};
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

Ring recognize_ring(std::span<const double> longitudes) {
  for (const Index length : {std::ssize(longitudes), std::ssize(longitudes) - 1}) {
    if (length < 2 || length > Grid::max_ring_length) continue;
    if (const std::optional<Ring> ring = place_on_ring(longitudes, length)) return *ring;
  }
  throw InputError(formatted("%sits %zu longitudes, from %g to %g, do not go once around the globe in equal steps",
                             leave_a_gap(longitudes) ? "its grid is regional: " : "", longitudes.size(),
                             longitudes.front(), longitudes.back()));
}

Grid recognize_rings(std::span<const double> latitudes, const Ring& ring) {
  const GridOptions options{latitudes.front() < latitudes.back(), ring.first_longitude};
  const double spacing = 180 / static_cast<double>(latitudes.size());
  std::optional<Grid> nearest;
  double least = HUGE_VAL;
  for (const GridKind kind : {GridKind::equiangular, GridKind::cell_centered, GridKind::gauss, GridKind::lobatto}) {
    const Grid grid(kind, std::ssize(latitudes), ring.length, options);
    const double distance = largest_distance(grid.latitudes(), latitudes);
    if (distance <= tolerance_for(spacing)) return grid;
    if (distance < least) nearest = grid;
    least = std::min(least, distance);
  }
  const auto [south, north] = std::ranges::minmax(latitudes);
  const bool is_regional = std::max(90 + south, 90 - north) > 1.5 * spacing;
  throw InputError(
      formatted("%sits %zu latitudes, from %g to %g, match no global grid; the nearest is %s, up to %.3g degrees away",
                is_regional ? "its grid is regional, and not global: " : "", latitudes.size(), latitudes.front(),
                latitudes.back(), to_string(*nearest).c_str(), least));
}

}  // namespace

StoredGrid::StoredGrid(const Grid& grid, bool westward) : grid(grid), latitudes(grid.latitudes()) {
  const Index length = grid.longest_ring();
  for (Index k = 0; k < length; ++k) {
    const Index steps = westward ? -k : k;
    longitudes.push_back(grid.options().first_longitude +
                         360 * static_cast<double>(steps) / static_cast<double>(length));
    columns.push_back((steps + length) % length);
  }
}

bool StoredGrid::is_plain() const { return !repeat && std::ranges::is_sorted(columns); }

const char* StoredGrid::longitude_order() const {
  const bool is_westward = grid.longest_ring() > 2 && columns[repeat == 1 ? 2 : 1] == grid.longest_ring() - 1;
  return is_westward ? "east_to_west" : "west_to_east";
}

StoredGrid StoredGrid::without_repeat() const {
  StoredGrid rest = *this;
  if (!repeat) return rest;
  rest.longitudes.erase(rest.longitudes.begin() + *repeat);
  rest.columns.erase(rest.columns.begin() + *repeat);
  rest.repeat.reset();
  return rest;
}

StoredGrid recognize_grid(std::span<const double> latitudes, std::span<const double> longitudes) {
  const auto is_angle = [](double value) { return std::abs(value) < 1e6; };
  if (latitudes.size() < 2 || longitudes.size() < 2) {
    throw InputError(
        formatted("its grid of %zu x %zu points is not global: that takes two latitudes and two longitudes",
                  latitudes.size(), longitudes.size()));
  }
  if (!std::ranges::all_of(latitudes, is_angle) || !std::ranges::all_of(longitudes, is_angle))
    throw InputError("its coordinates have missing values, or are not angles");
  const Ring ring = recognize_ring(longitudes);
  StoredGrid stored(recognize_rings(latitudes, ring));
  stored.latitudes.assign(latitudes.begin(), latitudes.end());
  stored.longitudes.assign(longitudes.begin(), longitudes.end());
  stored.columns = ring.columns;
  stored.repeat = ring.repeat;
  return stored;
}

}  // namespace tesseral::cli
