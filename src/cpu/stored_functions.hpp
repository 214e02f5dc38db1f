#pragma once

#include <vector>

#include "cpu/legendre_tables.hpp"

// A small problem keeps its Legendre functions, so that a single field needs no recurrence. They are stored once for
// each direction, with the outputs of a sum along the vectors: positions towards the grid, and steps the other way.

namespace tesseral::cpu {

class FunctionMatrix;

/// float32 stores the E_k and the O_k. float64 can take the cancellation that comes with storing the U_k alone.
template <class T>
inline constexpr Index stored_parities = sizeof(T) == 4 ? 2 : 1;

/// One or two vectors of outputs, and the terms on which their functions are above rounding.
struct Strip {
  Index first_output = 0;
  Index vectors = 0;
  Range terms;
  Index offset = 0;  ///< Of its functions, which are [term][parity][output].
};

template <class T>
struct StoredSums {
  Index bytes() const { return values.bytes() + static_cast<Index>(strips.capacity() * sizeof(Strip)); }

  std::vector<Strip> strips;
  AlignedArray<T> values;
};

template <class T>
struct StoredFunctions {
  StoredFunctions(const FunctionMatrix& matrix, Index lanes);

  Index bytes() const {
    return to_degrees.bytes() + to_latitudes.bytes() + std::ssize(double_steps) * Index{sizeof(DoubleStep)};
  }

  std::vector<DoubleStep> double_steps;  ///< Only in float64.
  StoredSums<T> to_degrees;
  StoredSums<T> to_latitudes;
};

}  // namespace tesseral::cpu
