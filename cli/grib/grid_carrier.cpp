#include "grib/grid_carrier.hpp"

#include <cmath>

#include "options.hpp"

namespace tesseral::cli {
namespace {

void set_corners(Message& message, const std::vector<double>& latitudes, double first_longitude,
                 double last_longitude) {
  message.set_integer("jScansPositively", latitudes.front() < latitudes.back() ? 1 : 0);
  message.set_real("latitudeOfFirstGridPointInDegrees", latitudes.front());
  message.set_real("latitudeOfLastGridPointInDegrees", latitudes.back());
  message.set_real("longitudeOfFirstGridPointInDegrees", first_longitude);
  message.set_real("longitudeOfLastGridPointInDegrees", last_longitude);
}

void set_rows_and_columns(Message& message, const StoredGrid& stored) {
  const Grid& grid = stored.grid;
  const double step = 360 / static_cast<double>(grid.longest_ring());
  const double first = grid.first_longitudes()[0];
  message.set_integer("Ni", grid.longest_ring());
  message.set_integer("Nj", grid.rings());
  message.set_integer("iScansNegatively", stored.is_plain() ? 0 : 1);
  message.set_real("iDirectionIncrementInDegrees", step);
  const std::vector<double> latitudes = grid.latitudes();
  set_corners(message, latitudes, first, first + (stored.is_plain() ? 360 - step : step - 360));
  if (grid.kind() == GridKind::gauss) {
    message.set_integer("N", grid.rings() / 2);
  } else {
    message.set_real("jDirectionIncrementInDegrees", std::abs(latitudes[1] - latitudes[0]));
  }
  // Edition 1 has thousandths of a degree. A reader that adds up rounded steps would miss the last row by far.
  const auto is_rounded = [](double angle) { return std::abs(std::remainder(1000 * angle, 1)) > 1e-6; };
  const bool has_row_step = grid.kind() != GridKind::gauss;
  if (message.integer("edition") == 2 ||
      !(is_rounded(step) || (has_row_step && is_rounded(latitudes[1] - latitudes[0]))))
    return;
  constexpr Index not_given = 0xffff;
  message.set_integer("ijDirectionIncrementGiven", 0);
  message.set_integer("iDirectionIncrement", not_given);
  if (has_row_step) message.set_integer("jDirectionIncrement", not_given);
}

void set_reduced_rings(Message& message, const Grid& grid) {
  std::vector<Index> lengths(grid.rings());
  for (Index ring = 0; ring < grid.rings(); ++ring) lengths[ring] = grid.ring_length(ring);
  message.set_integer("N", grid.rings() / 2);
  message.set_integer("Nj", grid.rings());
  message.set_integers("pl", lengths);
  set_corners(message, grid.latitudes(), 0, 360 - 360 / static_cast<double>(grid.longest_ring()));
}

void set_pixels(Message& message, const Grid& grid) {
  message.set_integer("gridDefinitionTemplateNumber", 150);
  message.set_integer("Nside", grid.longest_ring() / 4);
  message.set_integer("ordering", grid.is_nested() ? 1 : 0);
  message.set_integer("gridPointPosition", 4);
  message.set_real("longitudeOfFirstGridPointInDegrees", 45);
}

/// Empty if there is none.
std::string sample_for(const StoredGrid& stored) {
  const Grid& grid = stored.grid;
  const bool has_gaussian_number = grid.rings() % 2 == 0;
  if (grid.kind() == GridKind::healpix) return "regular_ll";
  if (stored.is_list()) return grid.kind() != GridKind::custom && has_gaussian_number ? "reduced_gg" : "";
  if (!stored.is_plain() && !std::is_sorted(stored.columns.rbegin(), stored.columns.rend() - 1)) return {};
  if (grid.kind() == GridKind::gauss) return has_gaussian_number ? "regular_gg" : "";
  const std::vector<double> latitudes = grid.latitudes();
  const auto is_other_step = [&](double a, double b) { return std::abs(b - a - (latitudes[1] - latitudes[0])) > 1e-6; };
  return grid.rings() > 1 && std::ranges::adjacent_find(latitudes, is_other_step) == latitudes.end() ? "regular_ll"
                                                                                                     : "";
}

}  // namespace

std::string carrier_of_grid(const StoredGrid& stored, int edition) {
  const Grid& grid = stored.grid;
  const std::string sample = sample_for(stored);
  const bool is_healpix = grid.kind() == GridKind::healpix;
  if (sample.empty() || (is_healpix && edition == 1))
    throw InputError(formatted("GRIB %d has no template for ", edition) + to_string(grid) + "; name the output .nc");
  if (is_healpix && Message(Message::sample("GRIB2").value()).integer("tablesVersionLatest") < 31)
    throw InputError(eccodes_name() + " does not know HEALPix" + newer_eccodes_advice);
  Message message(Message::sample(sample + "_pl_grib" + std::to_string(edition)).value());
  if (is_healpix) {
    set_pixels(message, grid);
  } else if (stored.is_list()) {
    set_reduced_rings(message, grid);
  } else {
    set_rows_and_columns(message, stored);
  }
  if (edition == 2) message.set_integer("numberOfDataPoints", grid.points());
  message.set_reals("values", std::vector<double>(grid.points()));
  return std::string(message.bytes());
}

}  // namespace tesseral::cli
