#pragma once

#include <map>

#include "grib/geometry.hpp"
#include "grib/grib_files.hpp"

namespace tesseral::cli {

/// What many messages share: their grid section, and the sphere that goes with it.
struct GridForm {
  Geometry geometry;
  /// One object for all the forms that differ only in their scanning order or edition.
  std::shared_ptr<const Space> space;
  std::optional<Sphere> sphere;
};

/// The two ends of a layer. A level has the same value twice.
using Level = std::array<double, 2>;

/// One field of a variable.
struct IndexEntry {
  Location location;
  Index time = 0;    ///< When its analysis or forecast starts, in seconds since 1970.
  Index step = 0;    ///< In seconds, to the end of any period that it covers.
  Index period = 0;  ///< The seconds that an accumulation, a mean or an extreme covers.
  Index member = 0;
  Level level{};
  std::shared_ptr<const GridForm> form;
};

/// The messages that make up one variable.
struct IndexedVariable {
  /// ecCodes's shortName, or a name from the parameter's numbers.
  std::string short_name;
  /// What tells variables with one short name apart: the type of level, the type of step, the parameter, the
  /// statistic of an ensemble, and the grid.
  std::array<std::string, 5> traits;
  Attributes attributes;
  /// Empty where it is not known.
  std::string level_units;
  /// The coefficients a, then b, of the interfaces of hybrid levels.
  std::vector<double> hybrid_coefficients;
  std::string defect;
  std::vector<IndexEntry> entries;

  const std::string& level_type() const { return traits[0]; }
};

/// Reads the keys of every message. The order of the variables does not depend on that of the messages.
std::vector<IndexedVariable> index_messages(GribFiles& files);

}  // namespace tesseral::cli
