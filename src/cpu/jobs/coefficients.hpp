#pragma once

#include <span>

#include "backend/series_arrays.hpp"
#include "schedule/schedule.hpp"

// The arguments of the kernels between the spectral buffer and the caller's coefficients.

namespace tesseral::cpu {

/// The place of a field's real (0) or imaginary (1) part among one degree's numbers in the spectral buffer. Either way
/// a 64-bit word belongs to one field, and consecutive fields have consecutive words.
template <class T>
constexpr Index spectral_index(Index field, Index part, Index fields) {
  return sizeof(T) == 4 ? 2 * field + part : part * fields + field;
}

/// Some degrees of a chunk, between the spectral buffer and rows of complex numbers.
template <class T>
struct DegreeRows {
  std::span<const DegreeRun> runs;  ///< For each order of the rows.
  T* spectral = nullptr;
  Index fields = 0;
  Range degrees;
  bool streams = false;  ///< Whether stores to the buffer go past the caches. They are then whole, aligned lines.
  bool fetches = false;  ///< Whether the buffer is fetched ahead.
  /// The first orders of each row are used where they lie, and the others in scratch rows. With several fields, the
  /// first fill whole vectors.
  Index orders_in_place = 0;
  T* const* places = nullptr;  ///< [degree][field], like `staged`.
  T* const* staged = nullptr;
};

/// Some coefficients of a chunk, between the spectral buffer and packed arrays.
template <class T>
struct PackedStrip {
  std::span<const CoefficientSeries> arrays;
  T* spectral;
  Range entries;
  Index ahead;  ///< From an array's number to one that comes soon.
};

}  // namespace tesseral::cpu
