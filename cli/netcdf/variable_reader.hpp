#pragma once

#include "netcdf/netcdf_file.hpp"

namespace tesseral::cli {

/// A numeric variable as a sequence of fields, without a space yet. Its `field_axes` make up one field, which reads
/// row-major in their order. The other dimensions count the fields.
FieldVariable as_fields(const std::shared_ptr<NetcdfFile>& file, const NetcdfVariable& variable,
                        const std::vector<int>& field_axes);

}  // namespace tesseral::cli
