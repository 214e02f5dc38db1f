#include "netcdf/netcdf_source.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "netcdf/coordinates.hpp"
#include "netcdf/grid_mapping.hpp"
#include "netcdf/variable_reader.hpp"
#include "source/coefficient_format.hpp"

namespace tesseral::cli {
namespace {

/// By the global attributes of CMIP 5, 6 and 7.
std::map<std::string, std::set<std::string>> run_of(const Attributes& attributes) {
  std::map<std::string, std::set<std::string>> run;
  for (const char* name : {"source_id", "model_id", "experiment_id", "sub_experiment_id", "variant_label",
                           "realization", "realization_index", "initialization_method", "physics_version"}) {
    const std::vector<double> number = attributes.numbers(name);
    const std::string value = number.size() == 1 ? formatted("%g", number[0]) : trimmed(attributes.text(name));
    if (!value.empty()) run[name] = {value};
  }
  return run;
}

/// The two dimensions of the spherical harmonics that ECHAM and CDO write, or none.
std::vector<int> packed_axes(const NetcdfVariable& variable) {
  std::vector<int> axes;
  for (const auto& names : {std::array{"nsp", "spc"}, std::array{"nc2", "complex"}}) {
    for (int axis = 0; axis < std::ssize(variable.dimensions); ++axis) {
      if (std::ranges::count(names, variable.dimensions[axis].name) > 0) axes.push_back(axis);
    }
  }
  const bool has_both = variable.is_numeric() && axes.size() == 2 && variable.dimensions[axes[1]].length == 2;
  return has_both ? axes : std::vector<int>();
}

Space packed_space(const Dimension& coefficients) {
  const auto truncation = static_cast<Index>(std::sqrt(2 * static_cast<double>(coefficients.length))) - 1;
  if (truncation >= 0 && truncation <= Spectrum::max_truncation &&
      (truncation + 1) * (truncation + 2) == 2 * coefficients.length)
    return Space::of_model_spectra(truncation);
  return {.obstacle = coefficients.name + " has " + std::to_string(coefficients.length) +
                      " spherical harmonics, which make no triangle up to a truncation"};
}

/// Sorts a file's variables into fields, the coordinates of their spaces, and companions.
class NetcdfSorter {
 public:
  explicit NetcdfSorter(const std::string& path)
      : file_(std::make_shared<NetcdfFile>(path)), source_{{path}, file_->attributes()} {}

  Source sort() && {
    if (is_coefficient_file(file_->attributes())) {
      find_coefficients();
    } else {
      find_grid_fields();
    }
    for (const NetcdfVariable& variable : file_->variables()) {
      const bool is_mapping = variable.attributes.find("grid_mapping_name") != nullptr;
      if (!taken_.contains(variable.name) && !is_mapping && variable.type <= NC_STRING) add_companion(variable);
    }
    source_.unread_groups = file_->groups();
    source_.other_grid = [file = file_](const std::string& name) {
      const NetcdfVariable* variable = file->find(name);
      return variable == nullptr ? "" : other_grid(*file, variable);
    };
    return std::move(source_);
  }

 private:
  /// The names of the dimensions of a field.
  using SpaceKey = std::vector<std::string>;

  void add_field(const NetcdfVariable& variable, const std::vector<int>& axes,
                 const std::function<Space()>& make_space) {
    SpaceKey key;
    for (const int axis : axes) key.push_back(variable.dimensions[axis].name);
    std::shared_ptr<Space>& space = spaces_[key];
    if (!space) space = std::make_shared<Space>(make_space());
    FieldVariable& field = source_.fields.emplace_back(as_fields(file_, variable, axes));
    field.space = space;
    field.run = run_of(file_->attributes());
    if (const NetcdfVariable* mapping = grid_mapping_of(*file_, variable))
      field.sphere = sphere_of(*mapping, field.warnings);
    if (!field.sphere) field.sphere = sphere_of(variable, field.warnings);
    taken_.insert(variable.name);
    field_dimensions_.insert(key.begin(), key.end());
    for (const Dimension& dimension : field.dimensions) leading_dimensions_.insert(dimension.name);
  }

  void find_coefficients() {
    Space space;
    try {
      space = coefficient_space(file_->attributes());
    } catch (const std::runtime_error& error) {
      file_->refuse(error.what());
    }
    const std::vector<Companion> expected = coefficient_coordinates(space.spectrum.value());
    for (const NetcdfVariable& variable : file_->variables()) {
      std::vector<int> axes;
      for (const Companion& coordinate : expected) {
        const Dimension* dimension = find_named(variable.dimensions, coordinate.name);
        if (dimension == nullptr) continue;
        if (const Index length = coordinate.dimensions[0].length; dimension->length != length) {
          file_->refuse(dimension->name + " has " + std::to_string(dimension->length) +
                        " entries, and the attributes call for " + std::to_string(length));
        }
        axes.push_back(static_cast<int>(dimension - variable.dimensions.data()));
      }
      if (variable.is_numeric() && axes.size() == expected.size()) add_field(variable, axes, [&] { return space; });
    }
    if (source_.fields.empty()) file_->refuse("it has no variable of coefficients");
  }

  void find_grid_fields() {
    for (const NetcdfVariable& variable : file_->variables()) {
      const std::vector<int> axes = horizontal_axes(*file_, variable);
      if (!axes.empty())
        add_field(variable, axes,
                  [&] { return grid_space(variable.dimensions[axes[0]], variable.dimensions[axes[1]]); });
      if (const std::vector<int> packed = packed_axes(variable); axes.empty() && !packed.empty()) {
        add_field(variable, packed, [&] { return packed_space(variable.dimensions[packed[0]]); });
        for (const char* of_spectra : {"truncation", "axis"}) source_.fields.back().attributes.erase(of_spectra);
      }
    }
    if (source_.fields.empty()) file_->refuse(why_no_fields(*file_));
  }

  /// Also gives the name of their bounds, if those are in degrees too.
  std::vector<double> read_degrees(const Dimension& dimension, Direction direction, std::string& bounds) {
    const NetcdfVariable& coordinate = *coordinate_of(*file_, dimension, direction);
    taken_.insert(coordinate.name);
    // One longitude may be repeated.
    const Index limit = direction == Direction::north ? Grid::max_rings : Grid::max_ring_length;
    if (dimension.length > limit + (direction == Direction::north ? 0 : 1))
      file_->refuse(dimension.name + " has " + std::to_string(dimension.length) + " entries; the limit is " +
                    std::to_string(limit));
    const FieldVariable decoded = as_fields(file_, coordinate, {0});
    if (!decoded.defect.empty()) file_->refuse(decoded.defect);
    std::vector<double> angles(dimension.length);
    if (!angles.empty()) decoded.read(0, View(angles.data(), {1, dimension.length}));
    if (coordinate.attributes.word("units").starts_with("rad")) {
      for (double& angle : angles) angle *= 180 / std::numbers::pi;
    } else {
      bounds = coordinate.attributes.text("bounds");
    }
    return angles;
  }

  Space grid_space(const Dimension& rows, const Dimension& columns) {
    Space space;
    try {
      const std::vector<double> latitudes = read_degrees(rows, Direction::north, space.bounds[0]);
      space.stored = StoredGrid::recognize(latitudes, read_degrees(columns, Direction::east, space.bounds[1]));
      space.stored->latitude_name = rows.name;
      space.stored->longitude_name = columns.name;
    } catch (const FileError& error) {
      space.obstacle = error.cause();
    } catch (const Error& error) {
      space.obstacle = error.what();
    }
    return space;
  }

  void add_companion(const NetcdfVariable& variable) {
    const Companion companion{variable, [file = file_, &variable] { return file->read(variable); }};
    std::vector<std::string> in_field;
    bool has_leading = false;
    for (const Dimension& dimension : variable.dimensions) {
      if (field_dimensions_.contains(dimension.name) && !leading_dimensions_.contains(dimension.name))
        in_field.push_back(dimension.name);
      has_leading = has_leading || leading_dimensions_.contains(dimension.name);
    }
    if (in_field.empty()) source_.companions.push_back(companion);
    if (!in_field.empty() && has_leading) source_.unread_variables.push_back(variable.name);
    if (in_field.empty() || has_leading) return;
    for (const auto& [key, space] : spaces_) {
      const auto is_among = [&names = key](const std::string& name) { return std::ranges::count(names, name) > 0; };
      if (std::ranges::all_of(in_field, is_among)) space->companions.push_back(companion);
    }
  }

  std::shared_ptr<NetcdfFile> file_;
  Source source_;
  std::map<SpaceKey, std::shared_ptr<Space>> spaces_;
  std::set<std::string> taken_;  ///< The fields, and their latitudes and longitudes.
  std::set<std::string> field_dimensions_;
  std::set<std::string> leading_dimensions_;
};

}  // namespace

Source open_netcdf(const std::string& path) { return NetcdfSorter(path).sort(); }

}  // namespace tesseral::cli
