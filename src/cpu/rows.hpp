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
  // Short rows are taken several at a time, since finding one's place takes divisions.
  const Index together = std::clamp<Index>(piece / dims[0].count, 1, dims[1].count);
  const Index bands = ceil_div(dims[1].count, together);
  const Index layers = first.shape().elements() / (dims[0].count * dims[1].count);
  const Index grain = std::max<Index>(1, piece / (together * dims[0].count));
  parallel_for(threads, layers * bands * pieces, grain, [&](Index index, int) {
    const auto next_digit = [&](Index base) { return base == 1 ? 0 : std::exchange(index, index / base) % base; };
    const Index begin = next_digit(pieces) * piece;
    const Index first_row = next_digit(bands) * together;
    Row<N> row{{}, dims[0].stride, std::min(piece, dims[0].count - begin)};
    for (std::size_t i = 0; i < N; ++i) row.offset[i] = begin * row.stride[i] + first_row * dims[1].stride[i];
    for (int dim = 2; dim < merged.used; ++dim) {
      const Index digit = next_digit(dims[dim].count);
      for (std::size_t i = 0; i < N; ++i) row.offset[i] += digit * dims[dim].stride[i];
    }
    for (Index left = std::min(together, dims[1].count - first_row); left > 0; --left) {
      body(row);
      for (std::size_t i = 0; i < N; ++i) row.offset[i] += dims[1].stride[i];
    }
  });
}

}  // namespace tesseral::cpu
