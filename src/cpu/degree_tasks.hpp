#pragma once

#include "backend/degree_kernels.hpp"

namespace tesseral::cpu {

struct Kernels;

/// The index of an array of spectra that the vectors run along. A packed array has no line of orders.
enum class Along { orders, degrees, fields };

/// The distance between neighbours. A packed array is one row, whose row stride is 0.
inline Index step_along(const SpectraStrides& strides, Along along) {
  if (along == Along::fields) return strides.fields.strides[0];
  return along == Along::degrees && strides.is_rectangular ? strides.row : strides.column;
}

/// The sums that one thread takes at a time. Only the index that the vectors run along has more than one.
struct DegreeTask {
  static constexpr Index most_totals = 512;
  static constexpr Index most_fields = 256;

  Along along;
  Range fields;  ///< Counted from the job's first.
  Range degrees;
};

// These share the spectral operators' work among threads.
void scale_degrees(int threads, const Kernels& kernels, const DegreeScaling& job);
void sum_products(int threads, const Kernels& kernels, const DegreeProducts& job);
void sum_order_squares(int threads, const Kernels& kernels, const OrderSquares& job);

}  // namespace tesseral::cpu
