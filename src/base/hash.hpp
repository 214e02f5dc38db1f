#pragma once

#include <cstdint>
#include <string_view>

namespace tesseral {

/// Folds `value` into a running hash, with SplitMix64's finalizer.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  std::uint64_t z = (hash ^ value) + 0x9e3779b97f4a7c15ULL;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

constexpr std::uint64_t mix(std::uint64_t hash, std::string_view letters) {
  for (const char letter : letters) hash = mix(hash, static_cast<unsigned char>(letter));
  return mix(hash, letters.size());
}

}  // namespace tesseral
