#pragma once

#include "source/field_writer.hpp"

namespace tesseral::cli {

/// Each message keeps what its source says of the product, and gets the output's grid and values. Coefficients are
/// packed by order, in ECMWF's convention. It refuses what is not from GRIB, or what GRIB cannot describe.
std::unique_ptr<FieldWriter> make_grib_writer(const OutputPlan& plan);

}  // namespace tesseral::cli
