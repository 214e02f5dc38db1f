#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>

#include "tesseral/view.hpp"

namespace tesseral {

/// One dimension of N arrays of one shape.
template <std::size_t N>
struct SharedDim {
  std::array<Index, N> stride{};
  Index count = 1;
};

/// The dimensions of views of one shape, from the first view's fastest to its slowest, merged where they follow on in
/// every view. Those past `used` have a count of 1.
template <std::size_t N>
struct MergedDims {
  explicit MergedDims(const std::array<const ConstView*, N>& views) {
    const ConstView& first = *views[0];
    std::array<SharedDim<N>, Shape::max_size> sorted{};
    int count = 0;
    for (int dim = 0; dim < first.ndim(); ++dim) {
      if (first.shape()[dim] == 1) continue;
      int at = count++;
      for (; at > 0 && std::abs(sorted[at - 1].stride[0]) >= std::abs(first.strides()[dim]); --at)
        sorted[at] = sorted[at - 1];
      sorted[at].count = first.shape()[dim];
      for (std::size_t i = 0; i < N; ++i) sorted[at].stride[i] = views[i]->strides()[dim];
    }
    dims[0] = sorted[0];
    if (count == 0) dims[0].stride.fill(1);
    for (int dim = 1; dim < count; ++dim) {
      SharedDim<N>& last = dims[used - 1];
      bool follows = true;
      for (std::size_t i = 0; i < N; ++i) follows = follows && sorted[dim].stride[i] == last.stride[i] * last.count;
      if (follows) {
        last.count *= sorted[dim].count;
      } else {
        dims[used++] = sorted[dim];
      }
    }
  }

  std::array<SharedDim<N>, Shape::max_size> dims{};
  int used = 1;
};

}  // namespace tesseral
