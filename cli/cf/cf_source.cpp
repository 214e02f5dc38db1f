#include "cf/cf_source.hpp"

#include <cmath>
#include <map>
#include <set>

#include "cf/coordinates.hpp"
#include "cf/grid_mapping.hpp"
#include "cf/point_lists.hpp"
#include "cf/variable_reader.hpp"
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
std::vector<int> packed_axes(const StoredVariable& variable) {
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
class Sorter {
 public:
  explicit Sorter(std::shared_ptr<ArrayFile> file)
      : file_(std::move(file)), source_{{file_->path()}, file_->attributes()}, run_(run_of(file_->attributes())) {}

  Source sort() && {
    if (is_coefficient_file(file_->attributes())) {
      find_coefficients();
    } else {
      find_grid_fields();
    }
    for (const StoredVariable& variable : file_->variables()) {
      const bool is_mapping = variable.attributes.find("grid_mapping_name") != nullptr;
      if (!taken_.contains(variable.name) && !is_mapping && variable.type) add_companion(variable);
    }
    source_.unread_groups = file_->groups();
    source_.other_grid = [file = file_](const std::string& name) {
      const StoredVariable* variable = file->find(name);
      return variable == nullptr ? "" : other_grid(*file, variable);
    };
    return std::move(source_);
  }

 private:
  /// The names of the dimensions of a field.
  using SpaceKey = std::vector<std::string>;

  void add_field(const StoredVariable& variable, const std::vector<int>& axes,
                 const std::function<std::shared_ptr<Space>()>& make_space) {
    SpaceKey key;
    for (const int axis : axes) key.push_back(variable.dimensions[axis].name);
    std::shared_ptr<Space>& space = spaces_[key];
    if (!space) space = make_space();
    FieldVariable& field = source_.fields.emplace_back(as_fields(file_, variable, axes));
    field.space = space;
    field.run = run_;
    if (const StoredVariable* mapping = grid_mapping_of(*file_, variable))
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
    for (const StoredVariable& variable : file_->variables()) {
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
      if (variable.is_numeric() && axes.size() == expected.size())
        add_field(variable, axes, [&] { return std::make_shared<Space>(space); });
    }
    if (source_.fields.empty()) file_->refuse("it has no variable of coefficients");
  }

  void find_grid_fields() {
    PointLists lists(file_);
    for (const StoredVariable& variable : file_->variables()) {
      const std::vector<Dimension>& dimensions = variable.dimensions;
      if (const std::vector<int> axes = horizontal_axes(*file_, variable); !axes.empty()) {
        add_field(variable, axes,
                  [&] { return std::make_shared<Space>(grid_space(dimensions[axes[0]], dimensions[axes[1]])); });
      } else if (const std::vector<int> packed = packed_axes(variable); !packed.empty()) {
        add_field(variable, packed, [&] { return std::make_shared<Space>(packed_space(dimensions[packed[0]])); });
        for (const char* of_spectra : {"truncation", "axis"}) source_.fields.back().attributes.erase(of_spectra);
      } else if (const std::pair<int, const PointList*> found = lists.find(variable); found.second != nullptr) {
        const PointList& list = *found.second;
        add_field(variable, {found.first}, [&] { return list.space; });
        rearrange(source_.fields.back(), list.space, list.sources);
        taken_.insert(list.coordinates.begin(), list.coordinates.end());
        // What else lies along the list stays in its stored order.
        if (list.sources || (list.space->stored && !list.space->stored->is_list()))
          spaces_.erase({dimensions[found.first].name});
      }
    }
    if (source_.fields.empty()) file_->refuse(why_no_fields(*file_));
  }

  /// Also gives the name of their bounds, if those are in degrees too.
  std::vector<double> read_degrees(const Dimension& dimension, Direction direction, std::string& bounds) {
    const StoredVariable& coordinate = *coordinate_of(*file_, dimension, direction);
    taken_.insert(coordinate.name);
    // One longitude may be repeated.
    const Index limit = direction == Direction::north ? Grid::max_rings : Grid::max_ring_length;
    if (dimension.length > limit + (direction == Direction::north ? 0 : 1))
      file_->refuse(dimension.name + " has " + std::to_string(dimension.length) + " entries; the limit is " +
                    std::to_string(limit));
    if (!coordinate.attributes.word("units").starts_with("rad")) bounds = coordinate.attributes.text("bounds");
    return read_coordinate(file_, coordinate);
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

  void add_companion(const StoredVariable& variable) {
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

  std::shared_ptr<ArrayFile> file_;
  Source source_;
  std::map<std::string, std::set<std::string>> run_;
  std::map<SpaceKey, std::shared_ptr<Space>> spaces_;
  std::set<std::string> taken_;  ///< The fields, and their latitudes and longitudes.
  std::set<std::string> field_dimensions_;
  std::set<std::string> leading_dimensions_;
};

}  // namespace

Source source_by_conventions(std::shared_ptr<ArrayFile> file) { return Sorter(std::move(file)).sort(); }

}  // namespace tesseral::cli
