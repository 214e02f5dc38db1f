#include "source/listed_points.hpp"

#include <cmath>
#include <functional>

namespace tesseral::cli {
namespace {

/// In degrees. It covers a rounding to float32, and to the thousandths of GRIB 1.
constexpr double coordinate_precision = 0.0011;

bool are_same_angles(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) <= coordinate_precision; });
}

/// From the north. Empty for scattered points, which have nearly as many latitudes as there are points.
std::vector<std::pair<double, std::vector<Index>>> points_by_latitude(std::span<const double> latitudes) {
  constexpr double rounding = 1e-5;
  const double most = std::min<double>(2 * std::sqrt(latitudes.size()), Grid::max_rings);
  std::map<double, std::vector<Index>> rings;
  for (Index point = 0; point < std::ssize(latitudes); ++point) {
    const double latitude = latitudes[point];
    if (!(std::abs(latitude) <= 90 + rounding) || static_cast<double>(rings.size()) > most) return {};
    auto ring = rings.lower_bound(latitude - rounding);
    if (ring == rings.end() || ring->first > latitude + rounding) ring = rings.try_emplace(latitude).first;
    ring->second.push_back(point);
  }
  return {std::make_move_iterator(rings.rbegin()), std::make_move_iterator(rings.rend())};
}

/// Appends a ring's points eastward from longitude 0, and returns the longitude of the first. There is none unless they
/// go around in equal steps.
std::optional<double> place_ring(const std::vector<Index>& points, std::span<const double> longitudes,
                                 std::vector<Index>& sources) {
  const Index length = std::ssize(points);
  const auto is_angle = [&](Index point) { return std::abs(longitudes[point]) <= 720; };
  if (length > Grid::max_ring_length || !std::ranges::all_of(points, is_angle)) return std::nullopt;
  const double step = 360 / static_cast<double>(length);
  const double some = longitudes[points[0]];
  // Rounding would shift every phase, so a start at 0 or at half a step is taken to be exactly there.
  const double snapped = std::round(2 * some / step) / 2;
  const double in_steps = std::abs(snapped * step - some) <= coordinate_precision ? snapped : some / step;
  const double first = (in_steps - std::floor(in_steps)) * step;
  const Index start = std::ssize(sources);
  sources.resize(start + length, -1);
  for (const Index point : points) {
    const double steps = (longitudes[point] - first) / step;
    Index& source = sources[start + (std::lround(steps) % length + length) % length];
    if (std::abs(steps - std::round(steps)) * step > 2 * coordinate_precision || source >= 0) return std::nullopt;
    source = point;
  }
  return first;
}

}  // namespace

std::optional<Grid> grid_of_rings(const std::vector<double>& latitudes, const std::vector<Index>& lengths,
                                  const std::vector<double>& first_longitudes) {
  const Index rings = std::ssize(latitudes);
  if (rings < 2 || std::ranges::min(lengths) < 1) return std::nullopt;
  const double spacing = (latitudes.front() - latitudes.back()) / static_cast<double>(rings - 1);
  if (std::max(90 - latitudes.front(), 90 + latitudes.back()) > 1.5 * spacing) return std::nullopt;
  std::vector<Grid> known;
  if (rings % 4 == 3) known.push_back(Grid::healpix((rings + 1) / 4));
  if (std::equal(lengths.begin(), lengths.end(), lengths.rbegin())) known.push_back(Grid::reduced_gauss(lengths));
  for (const Grid& grid : known) {
    bool has_lengths = true;
    for (Index ring = 0; ring < rings; ++ring) has_lengths = has_lengths && grid.ring_length(ring) == lengths[ring];
    if (has_lengths && are_same_angles(grid.latitudes(), latitudes) &&
        are_same_angles(grid.first_longitudes(), first_longitudes))
      return grid;
  }
  return Grid::from_rings(latitudes, lengths, first_longitudes);
}

std::optional<ListedPoints> recognize_points(std::span<const double> latitudes, std::span<const double> longitudes) {
  std::vector<double> ring_latitudes;
  std::vector<double> firsts;
  std::vector<Index> lengths;
  std::vector<Index> sources;
  for (const auto& [latitude, points] : points_by_latitude(latitudes)) {
    const std::optional<double> first = place_ring(points, longitudes, sources);
    if (!first) return std::nullopt;
    ring_latitudes.push_back(std::clamp(latitude, -90.0, 90.0));
    firsts.push_back(*first);
    lengths.push_back(std::ssize(points));
  }
  const std::optional<Grid> grid = grid_of_rings(ring_latitudes, lengths, firsts);
  if (!grid) return std::nullopt;
  const bool is_full = lengths[0] > 1 && std::ranges::count(lengths, lengths[0]) == std::ssize(lengths) &&
                       are_same_angles(firsts, std::vector(firsts.size(), firsts[0]));
  const bool is_in_order = std::ranges::is_sorted(sources);
  return ListedPoints{is_full ? StoredGrid::recognize(ring_latitudes, grid->longitudes(0)) : StoredGrid(*grid),
                      is_in_order ? nullptr : std::make_shared<const std::vector<Index>>(std::move(sources))};
}

}  // namespace tesseral::cli
