#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "options.hpp"
#include "source/stored_grid.hpp"
#include "source/values.hpp"

// What the commands know of their inputs, whatever the format. It is described in the words of the CF conventions.

namespace tesseral::cli {

/// Bad input in a file.
class FileError : public InputError {
 public:
  FileError(const std::string& path, const std::string& cause) : InputError(path + ": " + cause), cause_(cause) {}
  const char* cause() const { return cause_.what(); }

 private:
  std::runtime_error cause_;
};

/// Stands for a missing value in an output. It is netCDF's default fill value, and the same number as a float.
inline constexpr double missing_value = 0x1.ep122;

/// Its name is its identity.
struct Dimension {
  std::string name;
  Index length = 0;
  bool unlimited = false;
};

struct Variable {
  std::string name;
  std::vector<Dimension> dimensions{};
  Attributes attributes{};

  /// A double, since a file may claim any sizes.
  double elements() const;
};

/// A variable that is copied and not transformed, such as a coordinate.
struct Companion : Variable {
  static constexpr double max_elements = 0x1p26;
  /// One with values that are already in memory.
  static Companion holding(Variable variable, Values values);
  /// The same for the coordinate of a dimension, which has its name.
  static Companion coordinate(const std::string& name, Values values, Attributes attributes);

  /// Applies its scale_factor and add_offset, and drops them.
  void unpack();

  std::function<Values()> read;
};

/// The entry with that name, or null.
template <class List>
auto* find_named(List& list, const std::string& name) {
  const auto found = std::ranges::find_if(list, [&](const auto& entry) { return entry.name == name; });
  return found == list.end() ? nullptr : &*found;
}

/// For many such searches. It holds while the list keeps its entries.
template <class List>
auto index_by_name(List& list) {
  std::map<std::string, decltype(&list[0])> index;
  for (auto& entry : list) index.emplace(entry.name, &entry);
  return index;
}

/// What the values of one field are: the points of a grid, or coefficients.
struct Space {
  /// Coefficients have the grid that they go to by default. There is none if there is an obstacle.
  std::optional<StoredGrid> stored{};
  std::optional<Spectrum> spectrum{};
  SpectralLayout layout = SpectralLayout::rectangular;
  /// Whether the coefficients are those of a coefficient file, and not a model's own.
  bool is_from_analysis = false;
  /// Why no transform can take such fields.
  std::string obstacle{};
  /// What holds only on this grid, such as the weights of its rings.
  std::vector<Companion> companions{};
  /// The companions that hold the bounds of the latitudes and of the longitudes.
  std::array<std::string, 2> bounds{};

  /// A triangle of coefficients, as GRIB, ECHAM and CDO store it.
  static Space of_model_spectra(Index truncation);

  const StoredGrid& stored_grid() const { return stored.value(); }
  /// Whether the values of two fields match one for one.
  bool matches(const Space& other) const;
  /// "gauss 64 x 128" or "spherical harmonics to T63".
  std::string description() const;
};

/// The sphere that a file says its fields lie on.
struct Sphere {
  /// A line for the user, unless it is the default.
  std::string note() const;

  double radius = 0;
  /// Whose radius it is, for the user. The default has no origin.
  std::string origin;
};

/// A variable that is joined from many files is read from this many of them at a time.
inline constexpr Index files_in_a_slice = 8;

/// A field's index along each leading dimension.
using Position = std::vector<Index>;

class FieldReader {
 public:
  FieldReader() = default;
  FieldReader(const FieldReader&) = delete;
  FieldReader& operator=(const FieldReader&) = delete;
  virtual ~FieldReader() = default;

  /// Fills `fields`, a row-major real [count, values], with the field at `position` and those that follow it along the
  /// last dimension. Missing values become NaN, and their number is returned.
  virtual Index read(const Position& position, const View& fields) = 0;
  /// Frees what it keeps between reads.
  virtual void rest() {}
  /// About the values read so far.
  virtual std::vector<std::string> warnings() const { return {}; }
  /// Whether the files have that field. One that they lack reads as missing.
  virtual bool has(const Position& /*position*/) const { return true; }
  /// Which of the variable's files holds that field, if it has been joined from several.
  virtual Index file_of(const Position& /*position*/) const { return 0; }
  /// That field's GRIB message, if it has one. Another thread may be in read().
  virtual std::string message(const Position& /*position*/) const { return {}; }
};

/// A reader on top of another. It passes on what it does not override.
class ReaderOver : public FieldReader {
 public:
  explicit ReaderOver(std::shared_ptr<FieldReader> inner) : inner_(std::move(inner)) {}

  void rest() override { inner_->rest(); }
  std::vector<std::string> warnings() const override { return inner_->warnings(); }
  bool has(const Position& position) const override { return inner_->has(inner_position(position)); }
  Index file_of(const Position& position) const override { return inner_->file_of(inner_position(position)); }
  std::string message(const Position& position) const override { return inner_->message(inner_position(position)); }

 protected:
  FieldReader& inner() const { return *inner_; }
  virtual Position inner_position(const Position& position) const { return position; }

 private:
  std::shared_ptr<FieldReader> inner_;
};

/// A sequence of fields. Its `dimensions` are the leading ones, which count the fields.
struct FieldVariable : Variable {
  std::shared_ptr<const Space> space{};
  /// The real numbers in one stored field.
  Index field_size = 0;
  std::shared_ptr<FieldReader> reader{};
  std::optional<Sphere> sphere{};
  /// What its files' global attributes say of the simulation that it comes from, such as CMIP's variant_label.
  std::map<std::string, std::set<std::string>> run{};
  /// Why it cannot be read. That only matters to a command that takes it.
  std::string defect{};
  bool is_from_grib = false;
  /// Values that hold for all its fields and have no coordinate, such as the step 0 of an analysis.
  std::map<std::string, double> implied{};
  /// The places of the fields that exist, counted row-major over the dimensions, if some do not. Ascending.
  std::optional<std::vector<Index>> present{};
  /// Where its missing values may come from, if a user would not expect that.
  std::string note_on_missing{};
  std::vector<std::string> warnings{};

  /// Those that exist. They are numbered from 0, without gaps.
  Index fields() const;
  Position position(Index field) const;
  /// Sets `present` to what the reader has.
  void list_present();
  /// "time index 0, level index 3".
  std::string describe(const Position& position) const;
  /// Like FieldReader::read(), for any fields from `first` on.
  Index read(Index first, const View& fields) const;
};

std::vector<std::string> names_of(const std::vector<FieldVariable>& variables);

struct Source {
  std::vector<std::string> paths;
  Attributes attributes{};
  std::vector<FieldVariable> fields{};
  /// Those of which --select leaves no field.
  std::vector<FieldVariable> unselected{};
  std::vector<Companion> companions{};
  std::vector<std::string> unread_groups{};
  std::vector<std::string> warnings{};
  /// Those that change along the leading dimensions and have some of a field's, but are no fields.
  std::vector<std::string> unread_variables{};
  /// The kind of grid that a variable lies on, if that is why it is not among the fields.
  std::function<std::string(const std::string& name)> other_grid = [](const std::string&) { return ""; };

  /// "a.nc", or "a.nc and 2 other files".
  std::string name() const;
  [[noreturn]] void refuse(const std::string& cause) const { throw FileError(name(), cause); }
  /// Refuses a name that is no field's.
  const FieldVariable& field(const std::string& name) const;
  /// The names that --var gives. A comma parts two, unless it is in a variable's name.
  std::vector<std::string> named_by(const Options& options) const;
};

}  // namespace tesseral::cli
