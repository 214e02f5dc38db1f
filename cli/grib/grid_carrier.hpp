#pragma once

#include "grib/message.hpp"
#include "source/stored_grid.hpp"

namespace tesseral::cli {

/// A short message with this grid and a constant field. It refuses a grid that GRIB has no template for.
std::string carrier_of_grid(const StoredGrid& stored, int edition);

}  // namespace tesseral::cli
