#include "cf/coordinates.hpp"

#include <algorithm>
#include <regex>

#include "source/links.hpp"

namespace tesseral::cli {
namespace {

struct Signs {
  std::regex units;
  std::regex name;
  const char* standard_name;
  const char* axis;
};

const Signs& signs_of(Direction direction) {
  static const Signs north{std::regex("deg(rees?)?[ _]?n(orth)?"),
                           std::regex("(.*_|[cxy]|grid)?lat(s|itudes?|2d)?(_[a-z0-9])?"), "latitude", "y"};
  static const Signs east{std::regex("deg(rees?)?[ _]?e(ast)?"),
                          std::regex("(.*_|[cxy]|grid)?lon(s|g|gitudes?|2d)?(_[a-z0-9])?"), "longitude", "x"};
  return direction == Direction::north ? north : east;
}

bool is_rotated(const StoredVariable& variable) {
  const std::string name = lower_case(variable.name);
  return variable.attributes.word("standard_name").starts_with("grid_l") || name == "rlat" || name == "rlon";
}

constexpr int by_axis_alone = 1;
constexpr int beyond_doubt = 4;

/// How sure it is that a variable holds latitudes or longitudes, from 0.
int evidence(const StoredVariable& variable, Direction direction) {
  const Signs& signs = signs_of(direction);
  const std::string standard_name = variable.attributes.word("standard_name");
  const std::string units = variable.attributes.word("units");
  if (!variable.is_numeric() || is_rotated(variable) || standard_name.starts_with("projection_")) return 0;
  const bool is_angle = units.empty() || units.starts_with("deg") || units.starts_with("rad");
  const bool is_named = is_angle && std::regex_match(lower_case(variable.name), signs.name);
  if (standard_name == signs.standard_name || std::regex_match(units, signs.units)) return is_named ? beyond_doubt : 3;
  if (is_named) return 2;
  return is_angle && variable.attributes.word("axis") == signs.axis ? by_axis_alone : 0;
}

bool spans(const StoredVariable& variable, const StoredVariable& coordinate) {
  return std::ranges::all_of(coordinate.dimensions, [&](const Dimension& dimension) {
    return std::ranges::count(variable.dimensions, dimension.name, &Dimension::name) > 0;
  });
}

/// A latitude on the same dimensions as a longitude, so that the two list points and do not span a grid.
const StoredVariable* paired_latitude(const ArrayFile& file, const StoredVariable* variable) {
  const StoredVariable* found = nullptr;
  for (const StoredVariable& latitude : file.variables()) {
    if (latitude.dimensions.empty() || (variable != nullptr && !spans(*variable, latitude)) ||
        (found != nullptr && found->dimensions.size() <= latitude.dimensions.size()) ||
        evidence(latitude, Direction::north) <= by_axis_alone)
      continue;
    const auto is_partner = [&](const StoredVariable& longitude) {
      return spans(latitude, longitude) && spans(longitude, latitude) &&
             evidence(longitude, Direction::east) > by_axis_alone;
    };
    if (std::ranges::any_of(file.variables(), is_partner)) found = &latitude;
  }
  return found;
}

std::string mapping_of(const ArrayFile& file, const StoredVariable& variable) {
  const StoredVariable* mapping = grid_mapping_of(file, variable);
  const std::string kind = mapping != nullptr ? mapping->attributes.word("grid_mapping_name") : "";
  return kind == "latitude_longitude" ? "" : kind;
}

}  // namespace

const StoredVariable* grid_mapping_of(const ArrayFile& file, const StoredVariable& variable) {
  const std::vector<std::string> names = linked_names(variable.attributes, "grid_mapping");
  return names.empty() ? nullptr : file.find(names[0].substr(0, names[0].find(':')));
}

const StoredVariable* coordinate_of(const ArrayFile& file, const Dimension& dimension, Direction direction) {
  // A dimension's own coordinate says what it is. Along time, another variable may be the latitude of a track.
  const auto lies_along = [&](const StoredVariable& variable) {
    return variable.dimensions.size() == 1 && variable.dimensions[0].name == dimension.name;
  };
  if (const StoredVariable* own = file.find(dimension.name); own != nullptr && lies_along(*own)) {
    if (evidence(*own, direction) > by_axis_alone) return own;
    if (is_rotated(*own) || own->attributes.word("units").find(" since ") != std::string::npos) return nullptr;
  }
  const StoredVariable* found = nullptr;
  int best = 0;
  for (const StoredVariable* variable : file.lists_along(dimension.name)) {
    const int sure = evidence(*variable, direction);
    if (sure > best) found = variable;
    best = std::max(best, sure);
  }
  return found;
}

std::vector<int> horizontal_axes(const ArrayFile& file, const StoredVariable& variable) {
  if (!variable.is_numeric() || variable.dimensions.size() < 2 || !mapping_of(file, variable).empty()) return {};
  std::vector<int> axes;
  for (const Direction direction : {Direction::north, Direction::east}) {
    // Some models repeat their coordinates in two dimensions.
    if (evidence(variable, direction) == beyond_doubt) return {};
    for (int axis = 0; axis < std::ssize(variable.dimensions); ++axis) {
      const StoredVariable* coordinate = coordinate_of(file, variable.dimensions[axis], direction);
      if (coordinate == nullptr) continue;
      // Beside true coordinates in two dimensions, X and Y only count the cells.
      if (evidence(*coordinate, direction) == by_axis_alone && paired_latitude(file, &variable) != nullptr) return {};
      axes.push_back(axis);
    }
    if (axes.size() != (direction == Direction::north ? 1 : 2)) return {};
  }
  return axes[0] != axes[1] ? axes : std::vector<int>{};
}

std::optional<PointCoordinates> point_coordinates(const ArrayFile& file, const Dimension& dimension) {
  const PointCoordinates both{coordinate_of(file, dimension, Direction::north),
                              coordinate_of(file, dimension, Direction::east)};
  const bool are_there = both[0] != nullptr && both[1] != nullptr &&
                         evidence(*both[0], Direction::north) > by_axis_alone &&
                         evidence(*both[1], Direction::east) > by_axis_alone;
  return are_there ? std::optional(both) : std::nullopt;
}

std::string other_grid(const ArrayFile& file, const StoredVariable* variable) {
  const auto concerns = [&](const StoredVariable& other) { return variable == nullptr || &other == variable; };
  for (const StoredVariable& other : file.variables()) {
    const std::string mapping = concerns(other) ? mapping_of(file, other) : "";
    if (mapping.starts_with("rotated") || (is_rotated(other) && (variable == nullptr || spans(*variable, other))))
      return "a rotated-pole grid";
    if (!mapping.empty()) return "a projected grid (" + mapping + ")";
  }
  if (const StoredVariable* latitude = paired_latitude(file, variable)) {
    // Along an unlimited dimension, the rows are reports or tracks.
    if (latitude->dimensions.size() > 1 && !latitude->dimensions[0].unlimited)
      return "a curvilinear grid: " + latitude->name + " is a 2-D coordinate";
    return "an unstructured grid, or a list of points: " + latitude->name + " and its longitude both run along " +
           latitude->dimensions[0].name + ", and lie on no rings around the globe";
  }
  for (const StoredVariable& other : file.variables()) {
    const bool says_so = other.attributes.word("CDI_grid_type") == "unstructured" ||
                         other.attributes.word("grid_type") == "unstructured" ||
                         std::ranges::count(other.dimensions, "ncells", &Dimension::name) > 0;
    if (concerns(other) && says_so) return "an unstructured grid";
  }
  return {};
}

std::string why_no_fields(const ArrayFile& file) {
  if (const std::string grid = other_grid(file, nullptr); !grid.empty())
    return "it is on " + grid + "; a transform needs a global grid of latitudes and longitudes";
  if (!file.groups().empty())
    return "it has no fields in its root group, and its groups (" + joined(file.groups()) + ") are not read";
  for (const StoredVariable& variable : file.variables()) {
    for (const std::string& name : linked_names(variable.attributes, "coordinates")) {
      if (file.find(name) == nullptr && lower_case(name).find("lat") != std::string::npos)
        return "it has no latitude coordinate: " + variable.name + " refers to " + name + ", which is not in the file";
    }
  }
  const auto has = [&](Direction direction) {
    return std::ranges::any_of(file.variables(), [&](const StoredVariable& variable) {
      return variable.dimensions.size() == 1 && evidence(variable, direction) > 0;
    });
  };
  if (has(Direction::north) && has(Direction::east)) return "it has no variable on both latitude and longitude";
  return std::string("it has no ") + (has(Direction::north) ? "longitude" : "latitude") +
         " coordinate, by units, standard name, axis or name";
}

}  // namespace tesseral::cli
