#pragma once

#include "grib/grib_files.hpp"
#include "grib/message_keys.hpp"
#include "grib/message_times.hpp"
#include "grib/qualifiers.hpp"

namespace tesseral::cli {

/// What many messages share: their grid section, and the sphere that goes with it.
struct GridForm {
  Geometry geometry;
  /// One object for all the forms that differ only in their scanning order or edition.
  std::shared_ptr<const Space> space;
  std::optional<Sphere> sphere;
};

/// One field of a variable.
struct IndexEntry {
  Location location;
  MessageTimes times;
  Index member = 0;
  Level level{};
  std::shared_ptr<const GridForm> form;
};

/// The messages that make up one variable.
struct IndexedVariable {
  std::string short_name;
  /// What tells variables with one short name apart: the type of level, the type of step, the parameter, the
  /// statistic of an ensemble, and the grid.
  std::array<std::string, 5> traits;
  /// What tells apart those whose traits are the same too.
  std::vector<Qualifier> qualifiers;
  Attributes attributes;
  /// Empty where it is not known.
  std::string level_units;
  /// The coefficients a, then b, of the interfaces of hybrid levels.
  std::vector<double> hybrid_coefficients;
  /// The form whose space it has. Other messages may start from another longitude.
  std::shared_ptr<const GridForm> form;
  bool has_members = false;
  std::string defect{};
  std::vector<IndexEntry> entries{};

  const std::string& level_type() const { return traits[0]; }
};

/// Reads the keys of every message. The order of the variables does not depend on that of the messages.
std::vector<IndexedVariable> index_messages(GribFiles& files);

/// "2020-03-08 12:00, step 6 h, level 850".
std::string describe(const IndexEntry& entry);

}  // namespace tesseral::cli
