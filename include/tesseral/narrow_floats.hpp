#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tesseral/export.h"

namespace tesseral {

/// A float of 16 bits, stored as PyTorch and CUDA store theirs. It widens to float by itself, and has no arithmetic of
/// its own. The compilers and Highway at the supported versions lack one of the two formats, or truncate.
template <int FractionBits>
class NarrowFloat {
 public:
  /// Zero.
  NarrowFloat() = default;

  /// Rounds once, to the nearest and ties to even. A value that is too large becomes infinite.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  TESSERAL_ANYWHERE explicit NarrowFloat(Number value) {
    const std::uint32_t wide = float_bits(value);
    const std::uint32_t size = wide & ~float_sign;
    // A fraction that rounds up to a power of two carries into the exponent, as it should.
    std::uint32_t narrow = (size - rebias + (1U << (dropped - 1)) - 1 + ((size >> dropped) & 1)) >> dropped;
    if constexpr (has_small_range) {
      // Floats near 1/2 are as far apart as the subnormals, so the addition does the rounding.
      const std::uint32_t subnormal = float_bits(from_bits(size) + 0.5F) - float_bits(0.5F);
      narrow = size < rebias + (1U << 23) ? subnormal : narrow;
      narrow = narrow > infinity ? infinity : narrow;
    }
    narrow = size > float_infinity ? infinity + one / 2 : narrow;
    bits_ = static_cast<std::uint16_t>(narrow | (wide & float_sign) >> 16);
  }

  /// Widens it exactly.
  TESSERAL_ANYWHERE operator float() const {
    const std::uint32_t size = bits_ & 0x7fffU;
    std::uint32_t wide = (size << dropped) + rebias;
    if constexpr (has_small_range) {
      const std::uint32_t subnormal = float_bits(static_cast<float>(static_cast<int>(size)) * 0x1p-24F);
      wide = size >= infinity ? wide | float_infinity : wide;
      wide = size < one ? subnormal : wide;
    }
    return from_bits(wide | (bits_ & 0x8000U) << 16);
  }

 private:
  static_assert(FractionBits == 7 || FractionBits == 10);
  static constexpr bool has_small_range = FractionBits == 10;
  static constexpr int dropped = 23 - FractionBits;
  static constexpr std::uint32_t one = 1U << FractionBits;  ///< The exponent's lowest bit.
  static constexpr std::uint32_t infinity = 0x8000 - one;
  static constexpr std::uint32_t rebias = (127 - infinity / one / 2) << 23;
  static constexpr std::uint32_t float_sign = 0x80000000;
  static constexpr std::uint32_t float_infinity = 0x7f800000;

  TESSERAL_ANYWHERE static float from_bits(std::uint32_t bits) {
    float value = 0;
    std::memcpy(&value, &bits, sizeof(value));
    return value;
  }
  TESSERAL_ANYWHERE static std::uint32_t float_bits(float value) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof(bits));
    return bits;
  }
  /// Rounds to the odd neighbour, so that the second rounding meets no false tie.
  template <class Number>
  TESSERAL_ANYWHERE static std::uint32_t float_bits(Number number) {
    const auto value = static_cast<double>(number);
    const auto near = static_cast<float>(value);
    const bool overshoots = value > 0 ? near > value : near < value;
    return (float_bits(near) - (overshoots ? 1 : 0)) | (near > value || near < value ? 1 : 0);
  }

  std::uint16_t bits_ = 0;
};

/// IEEE 754's binary16, up to 65504.
using Float16 = NarrowFloat<10>;
/// The upper half of a float.
using BFloat16 = NarrowFloat<7>;

}  // namespace tesseral
