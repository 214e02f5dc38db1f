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

  std::function<Values()> read;
};

/// The entry with that name, or null.
template <class List>
auto* find_named(List& list, const std::string& name) {
  const auto found = std::ranges::find_if(list, [&](const auto& entry) { return entry.name == name; });
  return found == list.end() ? nullptr : &*found;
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

class FieldReader {
 public:
  FieldReader() = default;
  FieldReader(const FieldReader&) = delete;
  FieldReader& operator=(const FieldReader&) = delete;
  virtual ~FieldReader() = default;

  /// Fills `fields`, a row-major real [count, values], with the field at `position` and those that follow it along the
  /// last dimension. Missing values become NaN, and their number is returned.
  virtual Index read(const std::vector<Index>& position, const View& fields) = 0;
  /// Frees what it keeps between reads.
  virtual void rest() {}
  /// About the values read so far.
  virtual std::vector<std::string> warnings() const { return {}; }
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
  /// Which of its fields the file does not have. They read as missing.
  std::string absence{};
  /// Where its missing values may come from, if a user would not expect that.
  std::string note_on_missing{};
  std::vector<std::string> warnings{};
  /// For some dimensions, the only entry that is taken.
  std::vector<std::pair<std::string, Index>> selection{};

  Index fields() const;
  /// A field's index along each dimension.
  std::vector<Index> position(Index field) const;
  /// Like FieldReader::read(), for any fields from `first` on.
  Index read(Index first, const View& fields) const;
};

std::vector<std::string> names_of(const std::vector<FieldVariable>& variables);

struct Source {
  std::vector<std::string> paths;
  Attributes attributes{};
  std::vector<FieldVariable> fields{};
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
};

}  // namespace tesseral::cli
