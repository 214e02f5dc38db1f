#pragma once

#include "cf/array_file.hpp"

namespace tesseral::cli {

/// A local Zarr store of version 2 or 3, with the names of dimensions as xarray writes them. netCDF has a reader too,
/// but without its plugins, which Debian lacks, it returns compressed bytes as values.
std::shared_ptr<ArrayFile> open_zarr(const std::string& folder);

}  // namespace tesseral::cli
