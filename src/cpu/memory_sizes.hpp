#pragma once

#include "base/arithmetic.hpp"

// What the CPU back end assumes about vectors and caches.

namespace tesseral::cpu {

inline constexpr Index max_vector_bytes = 64;
inline constexpr Index cache_line = 64;

/// The stride for rows of `count` numbers. It is an odd number of cache lines, which keeps them in different cache
/// sets.
template <class T>
constexpr Index stride_apart(Index count) {
  constexpr Index line = cache_line / sizeof(T);
  return (ceil_div(count, line) | 1) * line;
}

/// An array of this many bytes does not stay in the last cache, so reading its lines before writing them is waste.
#ifdef __SANITIZE_ADDRESS__
/// Arrays of that size take too long under the sanitizers, so there the usual tests' arrays are streamed.
inline constexpr Index streaming_bytes = Index{1} << 12;
#else
inline constexpr Index streaming_bytes = Index{24} << 20;
#endif

/// Below this many bytes an array is near enough that fetching it ahead only costs time.
inline constexpr Index fetching_bytes = Index{1} << 20;

}  // namespace tesseral::cpu
