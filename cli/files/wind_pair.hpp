#pragma once

#include "files/components.hpp"
#include "source/field_writer.hpp"

// Which variables describe a wind.

namespace tesseral::cli {

/// The pairs of components that are velocities. If just one has the standard name of winds, or failing that a wind's
/// commonest names, it is the only one.
std::vector<WindNames> find_winds(const std::vector<FieldVariable>& fields);
/// The pairs of vorticity and divergence.
std::vector<WindNames> find_vorticities(const std::vector<FieldVariable>& fields);

struct ChosenWind {
  WindNames names;
  /// Whether they are u and v, and not the vorticity and the divergence.
  bool has_components;
};

/// The pair that the options name, or else the source's only one. It refuses a pair that does not match.
ChosenWind choose_wind(const Source& source, const Options& options);

/// Why two variables do not make one wind, if they do not.
std::string wind_mismatch(const Source& source, const FieldVariable& u, const FieldVariable& v);
/// Refuses a pair whose vorticity and divergence would come out with the wrong sign.
void check_signs(const Source& source, const WindNames& pair);
/// The spelled_units() of a pair.
std::string wind_units(const FieldVariable& u, const FieldVariable& v);
/// The names and the units of what is computed from a pair with those units.
Attributes wind_attributes(Quantity quantity, const std::string& units, bool is_from_components);

}  // namespace tesseral::cli
