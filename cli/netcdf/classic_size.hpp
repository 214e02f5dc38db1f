#pragma once

#include "netcdf/netcdf_file.hpp"

namespace tesseral::cli {

/// Refuses a file in one of the classic formats that is cut off. netCDF would read zeros past its end, without an
/// error.
void check_classic_size(NetcdfFile& file, const std::string& path);

}  // namespace tesseral::cli
