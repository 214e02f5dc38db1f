#include "source/json_forms.hpp"

namespace tesseral::cli {

Json to_json(const Grid& grid) {
  Json object{{"kind", name(grid.kind())},
              {"nlat", grid.rings()},
              {"nlon", grid.longest_ring()},
              {"latitude_order", grid.options().south_first ? "south_to_north" : "north_to_south"},
              {"first_longitude", grid.options().first_longitude}};
  if (!grid.is_reduced()) return object;
  object["points"] = grid.points();
  if (grid.kind() == GridKind::healpix) {
    object.update({{"nside", grid.longest_ring() / 4},
                   {"pixel_order", name(grid.is_nested() ? PixelOrder::nested : PixelOrder::ring)}});
    return object;
  }
  for (Index ring = 0; ring < grid.rings(); ++ring) object["ring_lengths"].push_back(grid.ring_length(ring));
  if (grid.kind() == GridKind::custom)
    object.update({{"ring_latitudes", grid.latitudes()}, {"ring_first_longitudes", grid.first_longitudes()}});
  return object;
}

Grid grid_from_json(const Json& object) {
  const std::optional<GridKind> kind = parse_grid_kind(object["kind"]);
  const std::string order = object["latitude_order"];
  if (order != "south_to_north" && order != "north_to_south")
    throw InputError("the latitude order " + order + " is unknown");
  const GridOptions options{.south_first = order == "south_to_north", .first_longitude = object["first_longitude"]};
  if (object.contains("nside"))
    return Grid::healpix(object["nside"],
                         object["pixel_order"] == name(PixelOrder::nested) ? PixelOrder::nested : PixelOrder::ring);
  if (object.contains("ring_latitudes"))
    return Grid::from_rings(object["ring_latitudes"], object["ring_lengths"], object["ring_first_longitudes"]);
  if (object.contains("ring_lengths")) return Grid::reduced_gauss(object["ring_lengths"], options);
  if (!kind) throw InputError("the grid kind " + object["kind"].get<std::string>() + " is unknown");
  return {*kind, object["nlat"], object["nlon"], options};
}

Json to_json(const Spectrum& spectrum) {
  return {{"truncation", spectrum.truncation()},
          {"max_order", spectrum.max_order()},
          {"normalization", name(spectrum.options().normalization)},
          {"phase", spectrum.options().phase ? "condon_shortley" : "none"}};
}

Spectrum spectrum_from_json(const Json& object) {
  const std::string phase = object["phase"];
  if (phase != "condon_shortley" && phase != "none") throw InputError("the phase " + phase + " is unknown");
  for (const Normalization normalization : {Normalization::ortho, Normalization::four_pi, Normalization::schmidt}) {
    if (object["normalization"] != name(normalization)) continue;
    return Spectrum::trapezoidal(object["truncation"], object["max_order"],
                                 {.normalization = normalization, .phase = phase != "none"});
  }
  throw InputError("the normalization " + object["normalization"].get<std::string>() + " is unknown");
}

}  // namespace tesseral::cli
