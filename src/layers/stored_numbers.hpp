#pragma once

#include <cstddef>

#include "tesseral/checkpoint.hpp"

namespace tesseral {

Index size_of(StoredType type);
StoredType stored_type_of(DType dtype);

/// Reads `count` stored numbers into `values`, which have a layer's dtype.
/// Returns false if a finite one is too large for them.
bool decode_numbers(StoredType type, const std::byte* stored, DType dtype, void* values, Index count);
/// The reverse, rounding to the nearest and ties to even.
bool encode_numbers(DType dtype, const void* values, StoredType type, std::byte* stored, Index count);

}  // namespace tesseral
