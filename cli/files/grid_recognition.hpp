#pragma once

#include <span>

#include "job.hpp"

namespace tesseral::cli {

/// The global grid that has these coordinates, in degrees. Throws an InputError that says why there is none.
Grid recognize_grid(std::span<const double> latitudes, std::span<const double> longitudes);

Json to_json(const Grid& grid);
Grid grid_from_json(const Json& object);

}  // namespace tesseral::cli
