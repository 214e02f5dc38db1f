#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// How a NetCDF file says what the values of its fields are.
struct SpaceDescription {
  static SpaceDescription of_grid(const StoredGrid& stored);
  static SpaceDescription of_coefficients(const Spectrum& spectrum);

  /// Those of one field.
  std::vector<Dimension> dimensions{};
  /// For rows and columns, the latitudes and the longitudes.
  std::vector<Companion> coordinates{};
  Attributes of_each_field{};
};

}  // namespace tesseral::cli
