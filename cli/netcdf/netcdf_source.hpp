#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

/// The fields on latitudes and longitudes of a NetCDF file, or those of a coefficient file. It refuses one without any.
Source open_netcdf(const std::string& path);

}  // namespace tesseral::cli
