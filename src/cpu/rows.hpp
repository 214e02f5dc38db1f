#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "base/strided.hpp"
#include "cpu/parallel.hpp"
#include "tesseral/view.hpp"

namespace tesseral::cpu {

template <class T>
void copy_row(const T* source, Index source_stride, T* target, Index target_stride, Index count) {
  if (source_stride == 1 && target_stride == 1) {
    std::memcpy(target, source, count * sizeof(T));
    return;
  }
  for (Index i = 0; i < count; ++i) target[i * target_stride] = source[i * source_stride];
}

template <class T>
void zero_row(T* target, Index stride, Index count) {
  if (stride == 1) {
    std::memset(static_cast<void*>(target), 0, count * sizeof(T));
    return;
  }
  for (Index i = 0; i < count; ++i) target[i * stride] = T{};
}

/// One run of elements in each of N arrays. Offsets and strides count elements.
template <std::size_t N>
struct Row {
  std::array<Index, N> offset{};
  std::array<Index, N> stride{};
  Index count = 1;
};

/// Calls `body(row)` for runs that cover views of one shape. The runs follow the first view's memory.
template <std::size_t N, class Body>
void for_each_row(int threads, const std::array<const ConstView*, N>& views, const Body& body) {
  const ConstView& first = *views[0];
  if (first.shape().elements() == 0) return;
  const MergedDims<N> merged(views);
  const auto& dims = merged.dims;
  constexpr Index piece = Index{1} << 16;
  const Index pieces = (dims[0].count + piece - 1) / piece;
  const Index rows = first.shape().elements() / dims[0].count;
  parallel_for(threads, rows * pieces, std::max<Index>(1, piece / dims[0].count), [&](Index index, int) {
    Row<N> row{{}, dims[0].stride, dims[0].count};
    const Index begin = index % pieces * piece;
    row.count = std::min(piece, row.count - begin);
    for (std::size_t i = 0; i < N; ++i) row.offset[i] = begin * row.stride[i];
    index /= pieces;
    for (int dim = 1; dim < merged.used; ++dim) {
      for (std::size_t i = 0; i < N; ++i) row.offset[i] += index % dims[dim].count * dims[dim].stride[i];
      index /= dims[dim].count;
    }
    body(row);
  });
}

}  // namespace tesseral::cpu
