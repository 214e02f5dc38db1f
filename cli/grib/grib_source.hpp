#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// The messages of GRIB files as variables. It does not matter which file has which message, or in what order.
Source open_grib(const std::vector<std::string>& paths);

/// Those of ECMWF's grid with that many rings between a pole and the equator, such as N320. They follow no formula.
std::vector<Index> classic_ring_lengths(Index gaussian_number);

}  // namespace tesseral::cli
