#pragma once

#include "source/source.hpp"

// The attributes and dimensions of coefficient files. The format is described in docs/files.md.

namespace tesseral::cli {

/// By its global attributes.
bool is_coefficient_file(const Attributes& attributes);
/// What those say of the fields. Throws a std::runtime_error with the cause if they are malformed.
Space coefficient_space(const Attributes& attributes);

Attributes coefficient_attributes(const Spectrum& spectrum, const StoredGrid& source_grid);
/// One for each dimension of a field, which is [degree, order, 2].
std::vector<Companion> coefficient_coordinates(const Spectrum& spectrum);

}  // namespace tesseral::cli
