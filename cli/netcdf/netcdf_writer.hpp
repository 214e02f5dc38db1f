#pragma once

#include "source/field_writer.hpp"

namespace tesseral::cli {

/// A netCDF-4 file by the CF conventions, with the source's coordinates and attributes that still hold. Coefficients
/// are rectangular.
std::unique_ptr<FieldWriter> make_netcdf_writer(const OutputPlan& plan);

}  // namespace tesseral::cli
