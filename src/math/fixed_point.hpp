#pragma once

#include <bit>
#include <cstdint>

// A sum of doubles that does not depend on their order: each term is cut to two integers, which are added apart.

namespace tesseral::fixed_point {

/// Adding it rounds a term below 2^51 to an integer, which is then the sum's low bits.
inline constexpr double rounding_shift = 0x1.8p52;
/// The low words that make one high word. It leaves room for 2^35 terms.
inline constexpr double low_words = 0x1p28;

inline std::uint64_t high_word(double term) {
  return std::bit_cast<std::uint64_t>(term + rounding_shift) - std::bit_cast<std::uint64_t>(rounding_shift);
}

inline std::uint64_t low_word(double term) {
  return high_word((term - (term + rounding_shift - rounding_shift)) * low_words);
}

inline long double value_of(std::uint64_t high, std::uint64_t low) {
  return static_cast<long double>(static_cast<std::int64_t>(high)) +
         static_cast<long double>(static_cast<std::int64_t>(low)) / low_words;
}

}  // namespace tesseral::fixed_point
