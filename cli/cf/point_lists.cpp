#include "cf/point_lists.hpp"

#include <cmath>
#include <regex>

#include "cf/coordinates.hpp"
#include "cf/variable_reader.hpp"
#include "source/listed_points.hpp"

namespace tesseral::cli {
namespace {

bool is_healpix_mapping(const StoredVariable& variable) {
  return variable.attributes.word("grid_mapping_name") == "healpix" ||
         variable.attributes.find("healpix_nside") != nullptr;
}

/// By CF's refinement_level, or ICON's healpix_nside.
Index nside_of(const StoredVariable& mapping) {
  std::vector<double> sides = mapping.attributes.numbers("healpix_nside");
  for (const double level : mapping.attributes.numbers("refinement_level")) sides.push_back(std::exp2(level));
  if (sides.empty() || sides.front() != sides.back() || sides[0] < 1 || sides[0] > 0x1p29 ||
      sides[0] != std::round(sides[0]))
    throw InputError(mapping.name + " gives no size for its HEALPix grid by refinement_level or healpix_nside, or two");
  return static_cast<Index>(sides[0]);
}

PixelOrder order_of(const StoredVariable& mapping) {
  std::set<std::string> said{mapping.attributes.word("indexing_scheme"), mapping.attributes.word("healpix_order")};
  said.erase("");
  if (said.erase("nest") > 0) said.insert("nested");
  if (said == std::set<std::string>{"nested"}) return PixelOrder::nested;
  if (said == std::set<std::string>{"ring"}) return PixelOrder::ring;
  throw InputError(
      mapping.name +
      " must say that its HEALPix pixels are in ring or in nested order, by indexing_scheme or healpix_order" +
      (said.empty() ? "" : "; it says " + joined({said.begin(), said.end()}, " and ")));
}

/// Null if each pixel is in its own place.
Arrangement places_of_pixels(const std::vector<double>& pixels, const std::string& name) {
  std::vector<Index> sources(pixels.size(), -1);
  for (Index place = 0; place < std::ssize(pixels); ++place) {
    const double pixel = pixels[place];
    if (std::isnan(pixel) || pixel < 0 || pixel >= static_cast<double>(pixels.size()) ||
        sources[static_cast<Index>(pixel)] >= 0)
      throw InputError(name + " does not list each HEALPix pixel once, from 0");
    sources[static_cast<Index>(pixel)] = place;
  }
  return std::ranges::is_sorted(sources) ? nullptr : std::make_shared<const std::vector<Index>>(std::move(sources));
}

PointList list_of(StoredGrid stored, const Dimension& dimension) {
  stored.point_name = dimension.name;
  return {std::make_shared<Space>(Space{.stored = std::move(stored)})};
}

PointList refused_list(const std::string& obstacle) { return {std::make_shared<Space>(Space{.obstacle = obstacle})}; }

}  // namespace

PointLists::PointLists(std::shared_ptr<ArrayFile> file) : file_(std::move(file)) {
  for (const StoredVariable& variable : file_->variables()) {
    if (is_healpix_mapping(variable)) healpix_mappings_.push_back(&variable);
  }
}

const StoredVariable* PointLists::healpix_mapping_of(const StoredVariable& variable) const {
  // Not all of ICON's variables name the mapping that their file has.
  const StoredVariable* named = grid_mapping_of(*file_, variable);
  if (named == nullptr) return healpix_mappings_.size() == 1 ? healpix_mappings_[0] : nullptr;
  return is_healpix_mapping(*named) ? named : nullptr;
}

std::optional<PointList> PointLists::healpix(const Dimension& dimension, const StoredVariable& mapping) const {
  static const std::regex usual("n?cells?|values?|n?pix(els?)?|healpix_index|cell_ids");
  const StoredVariable* index = nullptr;
  for (const StoredVariable* list : file_->lists_along(dimension.name)) {
    if (list->attributes.word("standard_name") == "healpix_index" && list->is_numeric()) index = list;
  }
  const bool is_named = index != nullptr || std::regex_match(lower_case(dimension.name), usual);
  const Index side = std::lround(std::sqrt(static_cast<double>(dimension.length) / 12));
  // A time may have 12 or 48 entries too, but then it has a coordinate.
  if (!is_named && (file_->find(dimension.name) != nullptr || 12 * side * side != dimension.length))
    return std::nullopt;
  const Index nside = nside_of(mapping);
  if (!is_named && side != nside) return std::nullopt;
  if (dimension.length != 12 * nside * nside) {
    throw InputError((dimension.length < 12 * nside * nside ? "the grid is regional: " : "") + dimension.name +
                     " has " + std::to_string(dimension.length) + " pixels, and HEALPix with nside " +
                     std::to_string(nside) + " has " + std::to_string(12 * nside * nside));
  }
  PointList list = list_of(StoredGrid(Grid::healpix(nside, order_of(mapping))), dimension);
  if (index != nullptr) {
    // A list past that limit is one of the finest grids, whose files have the pixels in order.
    if (index->elements() <= Companion::max_elements)
      list.sources = places_of_pixels(read_coordinate(file_, *index), index->name);
    list.coordinates.push_back(index->name);
  }
  list.coordinates.insert(list.coordinates.end(), {dimension.name, mapping.name});
  if (const std::optional<PointCoordinates> both = point_coordinates(*file_, dimension))
    list.coordinates.insert(list.coordinates.end(), {(*both)[0]->name, (*both)[1]->name});
  return list;
}

std::optional<PointList> PointLists::reduced_by_cdo(const Dimension& dimension, const StoredVariable& variable) const {
  const StoredVariable* counts = file_->find(variable.attributes.text("CDI_grid_reduced_points"));
  const StoredVariable* rings = file_->find(variable.attributes.text("CDI_grid_latitudes"));
  for (const StoredVariable* list : {counts, rings}) {
    if (list == nullptr || !list->is_numeric() || list->dimensions.size() != 1 || list->elements() > Grid::max_rings)
      return std::nullopt;
  }
  std::vector<Index> lengths;
  Index points = 0;
  for (const double length : read_coordinate(file_, *counts))
    points += lengths.emplace_back(length >= 1 && length <= Grid::max_ring_length ? std::lround(length) : 0);
  const std::vector<double> latitudes = read_coordinate(file_, *rings);
  if (points != dimension.length || latitudes.size() != lengths.size()) return std::nullopt;
  const std::optional<Grid> grid = grid_of_rings(latitudes, lengths, std::vector<double>(lengths.size()));
  if (!grid) throw InputError("the grid is regional, or its rings do not run from the north");
  PointList list = list_of(StoredGrid(*grid), dimension);
  list.coordinates = {counts->name, rings->name};
  return list;
}

std::optional<PointList> PointLists::by_coordinates(const Dimension& dimension) const {
  const std::optional<PointCoordinates> both = point_coordinates(*file_, dimension);
  if (!both) return std::nullopt;
  const auto [latitude, longitude] = *both;
  const std::optional<ListedPoints> points =
      recognize_points(read_coordinate(file_, *latitude), read_coordinate(file_, *longitude));
  if (!points) return std::nullopt;
  PointList list = list_of(points->stored, dimension);
  list.sources = points->sources;
  list.coordinates = {latitude->name, longitude->name, dimension.name};
  return list;
}

std::optional<PointList> PointLists::list_along(const Dimension& dimension, const StoredVariable& variable) const {
  try {
    if (const StoredVariable* mapping = healpix_mapping_of(variable)) return healpix(dimension, *mapping);
    if (variable.attributes.word("CDI_grid_type") == "gaussian_reduced") return reduced_by_cdo(dimension, variable);
    return by_coordinates(dimension);
  } catch (const FileError& error) {
    return refused_list(error.cause());
  } catch (const std::runtime_error& error) {
    return refused_list(error.what());
  }
}

std::pair<int, const PointList*> PointLists::find(const StoredVariable& variable) {
  // A cell's area and corners describe the grid.
  static const std::regex of_corners(".*(bnds|bounds|vertices).*");
  if (variable.attributes.word("standard_name") == "cell_area") return {};
  if (!variable.is_numeric() || std::regex_match(lower_case(variable.name), of_corners)) return {};
  for (auto axis = static_cast<int>(variable.dimensions.size()) - 1; axis >= 0; --axis) {
    const Dimension& dimension = variable.dimensions[axis];
    const auto [known, is_new] = known_.try_emplace(
        {dimension.name, variable.attributes.text("grid_mapping"), variable.attributes.text("CDI_grid_type")});
    std::optional<PointList>& list = known->second;
    if (is_new) list = list_along(dimension, variable);
    if (list) return {axis, std::ranges::count(list->coordinates, variable.name) > 0 ? nullptr : &*list};
  }
  return {};
}

}  // namespace tesseral::cli
