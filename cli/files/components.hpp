#pragma once

#include "source/source.hpp"

// Whether a variable is a scalar or a component of a horizontal vector. A component is not smooth at the poles, so it
// cannot be transformed alone. Only the metadata decide: no test of the values tells the two apart.

namespace tesseral::cli {

/// The eastward component's name and the northward one's; or those of a vorticity and a divergence.
using WindNames = std::array<std::string, 2>;

enum class Axis { east, north };

/// What one variable's own metadata say of it.
struct Role {
  /// Along which it is a component, by its standard name, long name, GRIB parameter or a usual name of winds.
  std::optional<Axis> axis{};
  /// Whether it counts westward or southward.
  bool is_reversed = false;
  /// Whether it is a spread, an extreme or the like, which does not turn as a vector does.
  bool is_statistic = false;
  /// Whether nothing speaks against a component, so that a partner's name can make it one.
  bool may_be_component = false;
  bool may_be_velocity = false;
  bool has_usual_name = false;
  /// The standard name and the long name without their direction, if they have one. A partner's are the same.
  std::array<std::string, 2> stems{};
};

Role role_of(const FieldVariable& field);

struct Vectors {
  std::vector<WindNames> pairs;
  std::vector<std::string> lone_components;
};

/// The components among fields on a grid. Each is in at most one pair, whose two may still not match.
Vectors find_vectors(const std::vector<FieldVariable>& fields);

/// The units, with every spelling of metres a second as "m s-1", and of per second as "s-1". Those that say nothing,
/// such as "unknown", are empty.
std::string spelled_units(const FieldVariable& field);

}  // namespace tesseral::cli
