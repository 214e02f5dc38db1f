#include "grib/geometry.hpp"

#include <cmath>
#include <utility>

#include "source/listed_points.hpp"

namespace tesseral::cli {
namespace {

/// GRIB 1 keeps angles to a thousandth of a degree, and some writers cut them off.
constexpr double angle_precision = 0.0011;

/// From 0 up to 360.
double around_globe(double degrees) { return degrees - 360 * std::floor(degrees / 360); }

std::vector<double> equal_steps(double first, double last, Index count) {
  std::vector<double> angles(count, first);
  for (Index i = 1; i < count; ++i)
    angles[i] += (last - first) * static_cast<double>(i) / static_cast<double>(count - 1);
  return angles;
}

void check_size(const char* what, Index size, Index limit) {
  if (size < 1 || size > limit)
    throw InputError("its grid has " + std::to_string(size) + " " + what + "; it must be from 1 to the limit of " +
                     std::to_string(limit));
}

void check_values(Index given, Index expected) {
  if (given != expected)
    throw InputError("it is damaged: a message has " + std::to_string(given) + " values, and its grid takes " +
                     std::to_string(expected));
}

/// A missing angle reads as a huge one, whose place on the globe means nothing.
void check_corners(const GridSection& section) {
  for (const double angle : {section.latitudes[0], section.latitudes[1], section.longitudes[0], section.longitudes[1]})
    if (!(std::abs(angle) <= 720))
      throw InputError(formatted("it is damaged: a corner of its grid is at %g degrees", angle));
}

}  // namespace

Geometry::Geometry(GridSection section) : section_(std::move(section)) {
  const std::string& type = section_.type;
  try {
    if (type == "sh") {
      space_ = spectral_space();
    } else if (section_.is_offset) {
      space_.obstacle = "its scanning mode offsets rows or columns by half a step; a transform needs plain rings";
    } else if (type == "regular_ll" || type == "regular_gg") {
      space_.stored = full_grid();
    } else if (type == "reduced_gg" || type == "reduced_ll") {
      space_.stored = reduced_grid();
    } else if (type == "healpix") {
      space_.stored = healpix_grid();
    } else {
      space_.obstacle = "it is on a grid of the type " + type +
                        "; a transform needs spherical harmonics, HEALPix, or rings of latitude around the globe, "
                        "which are not rotated";
    }
  } catch (const std::runtime_error& error) {
    space_.obstacle = error.what();
  }
}

Space Geometry::spectral_space() const {
  const auto [j, k, m] = section_.truncations;
  if (j != k || j != m) throw InputError("its spherical harmonics are not truncated to a triangle");
  Space space = Space::of_model_spectra(j);
  check_values(section_.values, (j + 1) * (j + 2));
  return space;
}

std::vector<double> Geometry::gaussian_latitudes() const {
  check_size("rings in a hemisphere", section_.gaussian_number, Grid::max_rings / 2);
  if (section_.rows != 2 * section_.gaussian_number) {
    throw InputError("the grid is regional: it has " + std::to_string(section_.rows) + " of the " +
                     std::to_string(2 * section_.gaussian_number) + " rings of its Gaussian grid");
  }
  return Grid::gauss(section_.rows, 1).latitudes();
}

StoredGrid Geometry::full_grid() const {
  check_corners(section_);
  check_size("rows", section_.rows, Grid::max_rings);
  check_size("columns", section_.columns, Grid::max_ring_length + 1);
  check_values(section_.values, section_.rows * section_.columns);
  const auto [south, north] = std::ranges::minmax(section_.latitudes);
  const double west = section_.longitudes[section_.scans_westward ? 1 : 0];
  const double east = section_.longitudes[section_.scans_westward ? 0 : 1];
  // A last column that repeats the first is a whole turn from it.
  const double span = around_globe(east - west - angle_precision) + angle_precision;
  const double start = around_globe(west + 180) - 180;
  StoredGrid stored = StoredGrid::recognize(
      section_.type == "regular_gg" ? gaussian_latitudes() : equal_steps(north, south, section_.rows),
      equal_steps(start, start + span, section_.columns));
  // The exact coordinates do not depend on the edition's rounding.
  stored.latitudes = stored.grid.latitudes();
  std::ranges::copy(stored.grid.longitudes(0), stored.longitudes.begin());
  return stored;
}

Grid Geometry::rings_at_equal_steps() const {
  check_size("rows", section_.rows, Grid::max_rings);
  const auto [south, north] = std::ranges::minmax(section_.latitudes);
  std::vector<Index> lengths = section_.row_lengths;
  if (runs_northward()) std::ranges::reverse(lengths);
  const std::optional<Grid> grid =
      grid_of_rings(equal_steps(north, south, section_.rows), lengths, std::vector<double>(lengths.size()));
  if (!grid || around_globe(section_.longitudes[0]) != 0)
    throw InputError("the grid is regional, has empty rows, or does not start at longitude 0");
  return *grid;
}

StoredGrid Geometry::healpix_grid() const {
  if (section_.pixel_order != 0 && section_.pixel_order != 1)
    throw InputError("its HEALPix pixels are neither in ring nor in nested order");
  if (section_.longitudes[0] != 45 || section_.scans_westward || section_.scans_by_column || section_.alternates ||
      runs_northward())
    throw InputError(
        "its HEALPix grid is turned or mirrored: it does not run from the north and from longitude 45 eastward");
  const Grid grid = Grid::healpix(section_.nside, section_.pixel_order == 0 ? PixelOrder::ring : PixelOrder::nested);
  check_values(section_.values, grid.points());
  return StoredGrid(grid);
}

StoredGrid Geometry::reduced_grid() const {
  check_corners(section_);
  const bool is_gaussian = section_.type == "reduced_gg";
  if (is_gaussian) gaussian_latitudes();
  if (std::ssize(section_.row_lengths) != section_.rows || section_.scans_by_column)
    throw InputError("it is damaged: a reduced grid's list of row lengths does not fit its rows");
  const Grid grid = is_gaussian ? Grid::reduced_gauss(section_.row_lengths) : rings_at_equal_steps();
  const auto [first, last] = section_.longitudes;
  const double span = around_globe(section_.scans_westward ? first - last : last - first);
  // The list of a regional grid may hold the lengths of whole rings, or those of its own rows.
  const double widest_gap = 360 / static_cast<double>(grid.longest_ring()) * 2.5;
  const bool goes_around = span > 360 - widest_gap || span == 0;
  if (section_.values < grid.points() || !goes_around)
    throw InputError(formatted("the grid is regional: its rows run from longitude %g to %g", first, last));
  check_values(section_.values, grid.points());
  return StoredGrid(grid);
}

/// Every ring of a reduced grid has a point at longitude 0. A row starts at the first point from the first longitude
/// on.
Index Geometry::first_point(Index ring_length) const {
  const double per_degree = static_cast<double>(ring_length) / 360;
  const double first = around_globe(section_.longitudes[0]);
  const double point = section_.scans_westward ? std::floor((first + angle_precision) * per_degree)
                                               : std::ceil((first - angle_precision) * per_degree);
  return static_cast<Index>(point) % ring_length;
}

template <class T>
void Geometry::arrange(std::span<const double> scanned, std::span<T> values) const {
  const auto narrowed = [](double value) { return static_cast<T>(value); };
  if (space_.spectrum || section_.type == "healpix") {
    std::ranges::transform(scanned, values.begin(), narrowed);
    return;
  }
  const Grid& grid = space_.stored_grid().grid;
  const bool is_list = space_.stored_grid().is_list();
  const Index rows = section_.rows;
  const auto is_reversed = [&](Index line) { return section_.alternates && line % 2 == 1; };
  for (Index row = 0, row_start = 0; row < rows; ++row) {
    const Index ring = runs_northward() ? rows - 1 - row : row;
    const Index length = is_list ? grid.ring_length(ring) : section_.columns;
    T* to = &values[is_list ? grid.ring_offset(ring) : ring * length];
    const Index step = section_.scans_westward ? length - 1 : 1;
    Index point = is_list ? first_point(length) : (section_.scans_westward ? length - 1 : 0);
    if (point == 0 && step == 1 && !section_.scans_by_column && !is_reversed(row)) {
      std::ranges::transform(scanned.subspan(std::exchange(row_start, row_start + length), length), to, narrowed);
      continue;
    }
    for (Index column = 0; column < length; ++column) {
      const Index from = section_.scans_by_column ? column * rows + (is_reversed(column) ? rows - 1 - row : row)
                                                  : row_start + (is_reversed(row) ? length - 1 - column : column);
      to[point] = narrowed(scanned[from]);
      point += point + step < length ? step : step - length;
    }
    row_start += length;
  }
}

template void Geometry::arrange(std::span<const double>, std::span<float>) const;
template void Geometry::arrange(std::span<const double>, std::span<double>) const;

}  // namespace tesseral::cli
