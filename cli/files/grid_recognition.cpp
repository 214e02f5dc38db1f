#include "files/grid_recognition.hpp"

#include <algorithm>
#include <cmath>

namespace tesseral::cli {
namespace {

/// Coordinates may be rounded to two decimals, but never by enough to pass for a neighbouring grid.
double tolerance_for(double spacing) { return std::min(0.0051, spacing / 12); }

double largest_distance(std::span<const double> a, std::span<const double> b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

/// A whole number of half steps if the coordinates allow it, since rounding in the file would shift every phase.
double recognize_first_longitude(std::span<const double> longitudes) {
  const double step = 360 / static_cast<double>(longitudes.size());
  const auto distance_from = [&](double first) {
    double largest = 0;
    for (std::size_t k = 0; k < longitudes.size(); ++k) {
      largest = std::max(largest, std::abs(std::remainder(longitudes[k] - first - step * static_cast<double>(k), 360)));
    }
    return largest;
  };
  const double as_stored = distance_from(longitudes[0]);
  const double snapped = std::round(2 * longitudes[0] / step) * step / 2;
  // Coordinates that are exact as they stand are not rounded ones.
  constexpr double exact = 1e-9;
  if (distance_from(snapped) <= (as_stored <= exact ? exact : tolerance_for(step))) return snapped;
  if (as_stored <= 2 * tolerance_for(step)) return longitudes[0];
  throw InputError(
      formatted("its %zu longitudes, from %g to %g, do not go once around the globe eastward in equal steps",
                longitudes.size(), longitudes.front(), longitudes.back()));
}

}  // namespace

Grid recognize_grid(std::span<const double> latitudes, std::span<const double> longitudes) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (latitudes.size() < 2 || longitudes.size() < 2)
    throw InputError("a global grid needs two latitudes and two longitudes at least");
  if (!std::ranges::all_of(latitudes, is_finite) || !std::ranges::all_of(longitudes, is_finite))
    throw InputError("its coordinates are not all finite");
  const GridOptions options{.south_first = latitudes.front() < latitudes.back(),
                            .first_longitude = recognize_first_longitude(longitudes)};

  std::string nearest;
  double least = HUGE_VAL;
  for (const GridKind kind : {GridKind::equiangular, GridKind::cell_centered, GridKind::gauss, GridKind::lobatto}) {
    const Grid grid(kind, std::ssize(latitudes), std::ssize(longitudes), options);
    const double distance = largest_distance(grid.latitudes(), latitudes);
    if (distance <= tolerance_for(180 / static_cast<double>(latitudes.size()))) return grid;
    if (distance < least) nearest = to_string(grid);
    least = std::min(least, distance);
  }
  throw InputError(
      formatted("its %zu latitudes, from %g to %g, match no global grid; the nearest is %s, up to %.3g degrees away",
                latitudes.size(), latitudes.front(), latitudes.back(), nearest.c_str(), least));
}

Json to_json(const Grid& grid) {
  return {{"kind", name(grid.kind())},
          {"nlat", grid.rings()},
          {"nlon", grid.longest_ring()},
          {"latitude_order", grid.options().south_first ? "south_to_north" : "north_to_south"},
          {"first_longitude", grid.options().first_longitude}};
}

Grid grid_from_json(const Json& object) {
  const std::optional<GridKind> kind = parse_grid_kind(object["kind"]);
  const std::string order = object["latitude_order"];
  if (!kind) throw InputError("the grid kind " + object["kind"].get<std::string>() + " is unknown");
  if (order != "south_to_north" && order != "north_to_south")
    throw InputError("the latitude order " + order + " is unknown");
  return {*kind,
          object["nlat"],
          object["nlon"],
          {.south_first = order == "south_to_north", .first_longitude = object["first_longitude"]}};
}

}  // namespace tesseral::cli
