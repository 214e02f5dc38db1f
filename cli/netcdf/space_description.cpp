#include "netcdf/space_description.hpp"

#include <bit>
#include <cstdint>
#include <numeric>

#include "source/coefficient_format.hpp"

namespace tesseral::cli {
namespace {

Attributes angle_attributes(const char* meaning, const char* units) {
  return {{"standard_name", meaning}, {"long_name", meaning}, {"units", units}};
}

SpaceDescription with_own_dimensions(std::vector<Companion> coordinates) {
  SpaceDescription space{.coordinates = std::move(coordinates)};
  for (const Companion& coordinate : space.coordinates) space.dimensions.push_back(coordinate.dimensions[0]);
  return space;
}

/// In the words of CF 1.13, and in those of ICON and CDO.
SpaceDescription of_healpix(const Grid& grid, const Dimension& points) {
  const auto nside = static_cast<unsigned>(grid.longest_ring() / 4);
  const char* order = name(grid.is_nested() ? PixelOrder::nested : PixelOrder::ring);
  Attributes mapping{{"grid_mapping_name", "healpix"},
                     {"indexing_scheme", order},
                     {"healpix_nside", static_cast<int>(nside)},
                     {"healpix_order", order}};
  if (std::has_single_bit(nside)) mapping.set("refinement_level", std::countr_zero(nside));
  const Companion index{{points.name, {points}, {{"standard_name", "healpix_index"}}}, [count = points.length] {
                          std::vector<int> pixels(count);
                          std::iota(pixels.begin(), pixels.end(), 0);
                          return Values(pixels);
                        }};
  return {{points}, {index, Companion::holding({"healpix", {}, mapping}, 0)}, {{"grid_mapping", "healpix"}}};
}

SpaceDescription of_rings(const Grid& grid, const Dimension& points) {
  const auto of_each_point = [grid](bool are_latitudes) {
    return [grid, are_latitudes] {
      std::vector<double> angles;
      Index ring = 0;
      for (const double latitude : grid.latitudes()) {
        const std::vector<double> row =
            are_latitudes ? std::vector(grid.ring_length(ring), latitude) : grid.longitudes(ring);
        angles.insert(angles.end(), row.begin(), row.end());
        ++ring;
      }
      return Values(angles);
    };
  };
  return {{points},
          {{{"lat", {points}, angle_attributes("latitude", "degrees_north")}, of_each_point(true)},
           {{"lon", {points}, angle_attributes("longitude", "degrees_east")}, of_each_point(false)}},
          {{"coordinates", "lat lon"}}};
}

}  // namespace

SpaceDescription SpaceDescription::of_grid(const StoredGrid& stored) {
  const Dimension points{stored.point_name, stored.grid.points()};
  if (stored.grid.kind() == GridKind::healpix) return of_healpix(stored.grid, points);
  if (stored.is_list()) return of_rings(stored.grid, points);
  SpaceDescription space = with_own_dimensions(
      {Companion::coordinate(stored.latitude_name, stored.latitudes, angle_attributes("latitude", "degrees_north")),
       Companion::coordinate(stored.longitude_name, stored.longitudes, angle_attributes("longitude", "degrees_east"))});
  space.coordinates[0].attributes.set("axis", "Y");
  space.coordinates[1].attributes.set("axis", "X");
  return space;
}

SpaceDescription SpaceDescription::of_coefficients(const Spectrum& spectrum) {
  return with_own_dimensions(coefficient_coordinates(spectrum));
}

}  // namespace tesseral::cli
