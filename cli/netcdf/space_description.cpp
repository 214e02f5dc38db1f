#include "netcdf/space_description.hpp"

#include <bit>
#include <cmath>
#include <numbers>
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
  const auto by_ring = [&](const char* name, Attributes attributes, const std::vector<double>& of_rings) {
    return Companion{{name, {points}, std::move(attributes)}, [grid, of_rings] {
                       std::vector<double> all;
                       for (Index ring = 0; ring < grid.rings(); ++ring)
                         all.insert(all.end(), grid.ring_length(ring), of_rings[ring]);
                       return Values(all);
                     }};
  };
  const Companion longitudes{{"lon", {points}, angle_attributes("longitude", "degrees_east")}, [grid] {
                               std::vector<double> all;
                               for (Index ring = 0; ring < grid.rings(); ++ring)
                                 std::ranges::copy(grid.longitudes(ring), std::back_inserter(all));
                               return Values(all);
                             }};
  // Without them, CDO's means would give each point one weight.
  std::vector<double> areas = grid.weights();
  for (Index ring = 0; ring < grid.rings(); ++ring)
    areas[ring] *=
        2 * std::numbers::pi * std::pow(TransformOptions().radius, 2) / static_cast<double>(grid.ring_length(ring));
  return {{points},
          {by_ring("lat", angle_attributes("latitude", "degrees_north"), grid.latitudes()), longitudes,
           by_ring("cell_area", {{"standard_name", "cell_area"}, {"units", "m2"}}, areas)},
          {{"coordinates", "lat lon"}, {"cell_measures", "area: cell_area"}}};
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
