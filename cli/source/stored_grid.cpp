#include "source/stored_grid.hpp"

#include <algorithm>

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
  const detail::RecognizedGrid found = detail::recognize_grid(latitudes, longitudes);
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
      !grid.is_reduced() && grid.longest_ring() > 2 && columns[repeat == 1 ? 2 : 1] == grid.longest_ring() - 1;
  return is_westward ? "east_to_west" : "west_to_east";
}

std::string StoredGrid::place(Index value) const {
  constexpr const char* form = "latitude %g, longitude %g";
  if (!grid.is_reduced())
    return formatted(form, latitudes[value / std::ssize(columns)], longitudes[value % std::ssize(columns)]);
  Index ring = 0;
  while (grid.ring_offset(ring + 1) <= value) ++ring;
  return formatted(form, latitudes[ring], grid.longitudes(ring)[value - grid.ring_offset(ring)]);
}

std::string StoredGrid::note_on_half_polar_cells() const {
  return formatted("the rows at latitudes %g and %g label half cells, and are taken as the poles", latitudes.front(),
                   latitudes.back());
}

StoredGrid StoredGrid::for_output() const {
  if (grid.is_reduced()) return StoredGrid(Grid::gauss(grid.rings(), 2 * grid.rings()));
  StoredGrid rest = *this;
  if (!repeat) return rest;
  rest.longitudes.erase(rest.longitudes.begin() + *repeat);
  rest.columns.erase(rest.columns.begin() + *repeat);
  rest.repeat.reset();
  return rest;
}

}  // namespace tesseral::cli
