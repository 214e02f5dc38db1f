#include "source/stored_grid.hpp"

#include <algorithm>
#include <cmath>

#include "tesseral/detail/grid_recognition.hpp"
#include "text.hpp"

namespace tesseral::cli {

StoredGrid::StoredGrid(const Grid& grid, bool westward) : grid(grid), latitudes(grid.latitudes()) {
  const Index length = grid.is_reduced() ? 0 : grid.longest_ring();
  for (Index k = 0; k < length; ++k) {
    const Index steps = westward ? -k : k;
    longitudes.push_back(grid.options().first_longitude +
                         360 * static_cast<double>(steps) / static_cast<double>(length));
    columns.push_back((steps + length) % length);
  }
}

StoredGrid StoredGrid::recognize(std::span<const double> latitudes, std::span<const double> longitudes) {
  const detail::RecognizedGrid found =
      detail::recognize_grid(latitudes, longitudes, detail::OtherLatitudes::as_custom_rings);
  StoredGrid stored(found.grid);
  stored.latitudes.assign(latitudes.begin(), latitudes.end());
  stored.longitudes.assign(longitudes.begin(), longitudes.end());
  stored.columns = found.columns;
  stored.repeat = found.repeat;
  stored.has_half_polar_cells = found.has_half_polar_cells;
  return stored;
}

Index StoredGrid::size() const { return grid.points() + (repeat ? grid.rings() : 0); }

bool StoredGrid::is_plain() const { return !repeat && std::ranges::is_sorted(columns); }

const char* StoredGrid::longitude_order() const {
  const bool is_westward =
      !is_list() && grid.longest_ring() > 2 && columns[repeat == 1 ? 2 : 1] == grid.longest_ring() - 1;
  return is_westward ? "east_to_west" : "west_to_east";
}

std::string StoredGrid::place(Index value) const {
  constexpr const char* form = "latitude %g, longitude %g";
  if (!is_list())
    return formatted(form, latitudes[value / std::ssize(columns)], longitudes[value % std::ssize(columns)]);
  if (grid.is_nested()) return "pixel " + std::to_string(value);
  Index ring = 0;
  while (grid.ring_offset(ring + 1) <= value) ++ring;
  return formatted(form, latitudes[ring], grid.longitudes(ring)[value - grid.ring_offset(ring)]);
}

std::string StoredGrid::caveat() const {
  if (grid.kind() == GridKind::custom) {
    return "the coordinates are those of no usual grid, so they were taken as they stand; a fit on them reaches T" +
           std::to_string(grid.max_exact_truncation());
  }
  if (!has_half_polar_cells) return {};
  return formatted("the rows at latitudes %g and %g label half cells, and are taken as the poles", latitudes.front(),
                   latitudes.back());
}

StoredGrid StoredGrid::for_coefficients() const {
  if (!grid.is_reduced()) return for_output();
  const Index rings = (grid.rings() + 1) / 2 * 2;
  return StoredGrid(Grid::gauss(rings, 2 * rings));
}

bool StoredGrid::has_points_of(const StoredGrid& other) const {
  if (grid.is_reduced() || grid.kind() != other.grid.kind() || grid.rings() != other.grid.rings() ||
      grid.longest_ring() != other.grid.longest_ring())
    return false;
  const double apart = grid.options().first_longitude - other.grid.options().first_longitude;
  return std::abs(std::remainder(apart, 360 / static_cast<double>(grid.longest_ring()))) < 1e-9;
}

std::vector<Index> StoredGrid::sources_in(const StoredGrid& other) const {
  const Index length = grid.longest_ring();
  const double apart = std::remainder(grid.options().first_longitude - other.grid.options().first_longitude, 360);
  const Index shift = std::lround(apart / 360 * static_cast<double>(length)) + length;
  std::vector<Index> column_of_point(length);
  for (auto column = std::ssize(other.columns) - 1; column >= 0; --column)
    column_of_point[other.columns[column]] = column;
  const bool flips = grid.options().south_first != other.grid.options().south_first;
  std::vector<Index> sources;
  sources.reserve(size());
  for (Index ring = 0; ring < grid.rings(); ++ring) {
    const Index row_start = (flips ? grid.rings() - 1 - ring : ring) * std::ssize(other.columns);
    for (const Index point : columns) sources.push_back(row_start + column_of_point[(point + shift) % length]);
  }
  return sources;
}

StoredGrid StoredGrid::for_output() const {
  if (grid.kind() == GridKind::reduced_gauss || grid.kind() == GridKind::octahedral) return for_coefficients();
  StoredGrid rest = *this;
  if (!repeat) return rest;
  rest.longitudes.erase(rest.longitudes.begin() + *repeat);
  rest.columns.erase(rest.columns.begin() + *repeat);
  rest.repeat.reset();
  return rest;
}

}  // namespace tesseral::cli
