#pragma once

#include <cstddef>

#include "tesseral/export.h"
#include "tesseral/shape.hpp"

// Where one series of a chunk lies in the caller's arrays, for the kernels of both back ends. A stage is its own
// transpose, so these describe inputs and outputs alike; a stage writes only the side that its direction leads to.
// Strides count real numbers.

namespace tesseral {

/// A rank's points fill rows of one length: the rings of a [lat, lon] block, the blocks of a blocked array, or one row.
struct GridSeries {
  template <class T>
  TESSERAL_ANYWHERE T* row(Index number) const {
    return reinterpret_cast<T*>(data) + number * row_stride;
  }
  template <class T>
  TESSERAL_ANYWHERE T* point(Index number) const {
    const Index rows = number < row_length ? 0 : number / row_length;
    return row<T>(rows) + (number - rows * row_length) * point_stride;
  }
  /// Whether some consecutive points lie in one row.
  TESSERAL_ANYWHERE bool in_one_row(Index first, Index count) const {
    return first + count <= row_length || first % row_length + count <= row_length;
  }
  friend bool operator==(const GridSeries&, const GridSeries&) = default;

  std::byte* data;
  Index row_length;
  Index row_stride;
  Index point_stride;
};

/// Rows are degrees, and columns are orders. A packed array is one row.
struct CoefficientSeries {
  static constexpr Index no_twin = -1;

  template <class T>
  TESSERAL_ANYWHERE T* real_part(Index row, Index column) const {
    return reinterpret_cast<T*>(data) + row * row_stride + column * column_stride;
  }
  /// Whether a row is an array of complex numbers.
  bool is_dense() const { return column_stride == 2 && imaginary == 1; }
  friend bool operator==(const CoefficientSeries&, const CoefficientSeries&) = default;

  std::byte* data = nullptr;  ///< A series without an array is read as zeros, and not written.
  Index row_stride = 0;
  Index column_stride = 0;
  Index imaginary = 0;  ///< From a real part to its imaginary part.
  /// Towards the coefficients, a series without an array that is added to this one. A spectrum that feeds two series,
  /// as for a value and its northward derivative, gets their sum in the adjoint.
  Index twin = no_twin;
  bool accumulates = false;  ///< Towards the coefficients, whether the array is added to.
};

}  // namespace tesseral
