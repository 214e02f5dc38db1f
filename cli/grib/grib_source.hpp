#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// The messages of GRIB files as variables. It does not matter which file has which message, or in what order.
Source open_grib(const std::vector<std::string>& paths);

}  // namespace tesseral::cli
