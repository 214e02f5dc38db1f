#include "layers/stored_numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/enum_names.hpp"

namespace tesseral {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

/// An IEEE format of 16 bits. Compilers and Highway at the supported versions lack one or the other, or truncate.
template <int FractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  explicit ShortFloat(double value) {
    const double size = std::abs(value);
    int magnitude = std::isnan(value) ? infinity + one / 2 : infinity;
    if (std::isfinite(value)) {
      const int exponent = size < std::ldexp(1, 1 - bias) ? 1 - bias : std::ilogb(size);
      // A fraction that rounds up to a power of two carries into the exponent, as it should.
      const auto fraction = static_cast<int>(std::nearbyint(std::ldexp(size, FractionBits - exponent)));
      magnitude = std::min(infinity, (exponent + bias - 1) * one + fraction);
    }
    bits_ = static_cast<std::uint16_t>(magnitude | (std::signbit(value) ? sign : 0));
  }

  explicit operator double() const {
    const int magnitude = bits_ & (sign - 1);
    double size =
        magnitude == infinity ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
    if (magnitude < infinity) {
      const int exponent = std::max(1, magnitude / one);
      size = std::ldexp(magnitude - (exponent - 1) * one, exponent - bias - FractionBits);
    }
    return (bits_ & sign) != 0 ? -size : size;
  }

 private:
  static constexpr int sign = 1 << 15;
  static constexpr int one = 1 << FractionBits;
  static constexpr int infinity = sign - one;
  static constexpr int bias = infinity / one / 2;

  std::uint16_t bits_ = 0;
};

template <class Visit>
bool with_type(StoredType type, const Visit& visit) {
  if (type == StoredType::f64) return visit(double{});
  if (type == StoredType::f32) return visit(float{});
  return type == StoredType::f16 ? visit(ShortFloat<10>()) : visit(ShortFloat<7>());
}

bool convert(StoredType from, const void* source, StoredType to, void* target, Index count) {
  if (from == to) {
    std::memcpy(target, source, count * size_of(from));
    return true;
  }
  return with_type(from, [&]<class From>(From given) {
    return with_type(to, [&]<class To>(To) {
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

Index size_of(StoredType type) { return type == StoredType::f64 ? 8 : (type == StoredType::f32 ? 4 : 2); }

bool decode_numbers(StoredType type, const std::byte* stored, DType dtype, void* values, Index count) {
  return convert(type, stored, stored_type_of(dtype), values, count);
}

bool encode_numbers(DType dtype, const void* values, StoredType type, std::byte* stored, Index count) {
  return convert(stored_type_of(dtype), values, type, stored, count);
}

}  // namespace tesseral
