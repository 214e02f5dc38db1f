#pragma once

#include <cstddef>

#include "tesseral/checkpoint.hpp"

namespace tesseral {

Index size_of(StoredType type);
inline StoredType stored_type_of(DType real) { return real == DType::f32 ? StoredType::f32 : StoredType::f64; }

/// Reads `count` stored numbers into `values`, which are f32 or f64.
/// Returns false if a finite one is too large for them.
bool decode_numbers(StoredType type, const std::byte* stored, DType dtype, void* values, Index count);
/// The reverse, rounding to the nearest and ties to even.
bool encode_numbers(DType dtype, const void* values, StoredType type, std::byte* stored, Index count);

}  // namespace tesseral
