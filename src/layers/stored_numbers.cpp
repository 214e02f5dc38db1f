#include "layers/stored_numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/enum_names.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

/// In the order of StoredType.
constexpr std::array stored_dtypes{DType::f64, DType::f32, DType::f16, DType::bf16};

DType dtype_of_stored(StoredType type) { return stored_dtypes.at(static_cast<std::size_t>(type)); }

bool convert(DType from, const void* source, DType to, void* target, Index count) {
  if (from == to) {
    std::memcpy(target, source, count * size_of(from));
    return true;
  }
  return with_float_type(from, [&]<class From>(From given) {
    return with_float_type(to, [&]<class To>(To) {
      bool fits = true;
      for (Index i = 0; i < count; ++i) {
        std::memcpy(static_cast<void*>(&given), static_cast<const std::byte*>(source) + i * sizeof(From), sizeof(From));
        const auto rounded = static_cast<To>(static_cast<double>(given));
        fits = fits && (std::isfinite(static_cast<double>(rounded)) || !std::isfinite(static_cast<double>(given)));
        std::memcpy(static_cast<std::byte*>(target) + i * sizeof(To), &rounded, sizeof(To));
      }
      return fits;
    });
  });
}

}  // namespace

const char* name(StoredType type) noexcept { return enum_name(type, {"F64", "F32", "F16", "BF16"}); }

Index size_of(StoredType type) { return size_of(dtype_of_stored(type)); }

StoredType stored_type_of(DType dtype) {
  return static_cast<StoredType>(std::ranges::find(stored_dtypes, dtype) - stored_dtypes.begin());
}

bool decode_numbers(StoredType type, const std::byte* stored, DType dtype, void* values, Index count) {
  return convert(dtype_of_stored(type), stored, dtype, values, count);
}

bool encode_numbers(DType dtype, const void* values, StoredType type, std::byte* stored, Index count) {
  return convert(dtype, values, dtype_of_stored(type), stored, count);
}

}  // namespace tesseral
