#pragma once

#include "tesseral/shape.hpp"

namespace tesseral {

/// The first length from `least` on that FFTs are fast at, for a convolution.
inline Index smooth_length_from(Index least) {
  for (Index length = least;; ++length) {
    Index rest = length;
    for (const Index prime : {2, 3, 5}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1 && length % 8 == 0) return length;
  }
}

}  // namespace tesseral
