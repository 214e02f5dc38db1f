#pragma once

#include "source/source.hpp"

// Which variables describe a wind.

namespace tesseral::cli {

using WindNames = std::array<std::string, 2>;

/// The pairs of u and v on a grid: by standard name if that gives one pair, and otherwise by the commonest names.
/// Scripts rely on what `spectrum` makes of these, so the list of names does not grow.
std::vector<WindNames> find_common_winds(const std::vector<FieldVariable>& fields);

struct Winds {
  std::vector<WindNames> pairs;
  std::vector<std::string> lone_components;
};

/// The components on a grid, by all the names that are known for them. Each is in at most one pair.
Winds find_all_winds(const std::vector<FieldVariable>& fields);
/// The common pairs if there are any, and otherwise all.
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
/// The units of a pair, with every spelling of metres a second as "m s-1", and of per second as "s-1".
std::string wind_units(const FieldVariable& u, const FieldVariable& v);

}  // namespace tesseral::cli
