#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tesseral/detail/dispatch.hpp"
#include "tesseral/shape.hpp"

// The arguments of the kernels on dense arrays: products, a factorization, copies and rows of logits.

namespace tesseral::cpu {

/// c = or += a b, where c is row-major. Strides count entries, between rows and then between columns.
template <class T>
struct ProductJob {
  Index rows;
  Index columns;
  Index inner;
  const T* a;
  std::array<Index, 2> a_strides;
  const T* b;
  std::array<Index, 2> b_strides;
  Accumulation<T>* c;
  Index c_stride;
  bool accumulates;
  /// Of complex matrices, whether a factor stands for its conjugate.
  bool conjugates_a = false;
  bool conjugates_b = false;
};

inline constexpr Index product_work_bytes = Index{512} << 10;
/// The most rows of a product that does not pack its b.
inline constexpr Index max_thin_rows = 18;

/// A QR factorization with column pivoting, in place, that stops where all remaining columns are negligible.
struct QrJob {
  double* columns;  ///< [count][length], padded with zeros to a multiple of qr_length_unit.
  Index length;
  Index count;
  double negligible_square;
  double* triangle;      ///< [step][column], with a 1 at each step's pivot.
  double* norms;         ///< [count], for its own use.
  std::int32_t* pivots;  ///< The columns in the order in which they were taken, and then the others.
};
inline constexpr Index qr_length_unit = 16;

/// to[row][column] = from[column][row], of any words that are as large as T.
template <class T>
struct TransposedTile {
  const T* from;
  Index from_stride;
  T* to;
  Index to_stride;
  Index rows;
  Index columns;
  /// From this tile to the next one, which is fetched meanwhile.
  Index from_ahead;
  Index to_ahead;
};

/// A few short rows that follow each other in the target, in each of many layers. All numbers count bytes.
struct RowLayers {
  const std::byte* from;
  std::byte* to;
  Index row_bytes;
  Index rows;
  Index from_row;
  Index layers;
  Index from_layer;
  Index to_layer;
};

template <class T>
struct LogitRow {
  const T* logits;
  Index stride;
  Index tokens;
};

}  // namespace tesseral::cpu
