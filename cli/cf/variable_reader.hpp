#pragma once

#include "cf/array_file.hpp"

namespace tesseral::cli {

/// A numeric variable as a sequence of fields, without a space yet. Its `field_axes` make up one field, which reads
/// row-major in their order. The other dimensions count the fields.
FieldVariable as_fields(const std::shared_ptr<ArrayFile>& file, const StoredVariable& variable,
                        const std::vector<int>& field_axes);

/// The decoded values of a variable with one dimension. Radians become degrees.
std::vector<double> read_coordinate(const std::shared_ptr<ArrayFile>& file, const StoredVariable& coordinate);

}  // namespace tesseral::cli
