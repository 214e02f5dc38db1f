#pragma once

#include "backend/convolution_kernels.hpp"
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

// Runs the kernels of backend/convolution_kernels.hpp in orders that suit the caches and the vectors.

namespace tesseral::cpu {

/// A row is a few cache lines on both sides, so the processor cannot guess the next one.
template <class Kernel>
void move_rows(int threads, const Kernel& shared) {
  constexpr Index rows_ahead = 12;
  constexpr Index rows_at_once = 256;
  const Index rows = shared.job.rows;
  const Index series = shared.job.chunk.size();
  const auto fetch = [series](const auto& side, Index numbers) {
    for (const auto* part : {side.real, side.imaginary}) {
      for (Index at = 0; at < numbers * series + cache_line / Index{sizeof(*part)}; at += cache_line / sizeof(*part))
        __builtin_prefetch(part + at, 0, 2);
      if (numbers == 2) break;
    }
  };
  parallel_for(threads, ceil_div(rows, rows_at_once), 1, [&](Index part, int) {
    const Kernel kernel = shared;
    for (Index number = part * rows_at_once; number < std::min(rows, (part + 1) * rows_at_once); ++number) {
      const auto coming = kernel.row(std::min(number + rows_ahead, rows - 1));
      fetch(coming.inside, Kernel::buffer_step);
      fetch(coming.outside, Kernel::spectra_step);
      const auto row = kernel.row(number);
      for (Index field = 0; field < series; ++field) row(field);
    }
  });
}

template <class T, bool IsComplex>
void multiply_narrow(const NarrowProduct<T, IsComplex>& kernel) {
  constexpr Index parts = IsComplex ? 2 : 1;
  const Index length = kernel.length;
  for (Index number = 0; number < kernel.lines; ++number) {
    auto line = kernel.line(number);
    if (length == 1 || line.a.along_line != parts || line.b.along_line != parts || line.c.along_line != parts) {
      for (Index x = 0; x < length; ++x) line(x);
      continue;
    }
    // A filter's lines have no gaps. With that known, and one term at a time, the loop is vectorized.
    line.a.along_line = line.b.along_line = line.c.along_line = parts;
    if (!line.accumulates) std::fill_n(line.c.data, parts * length, T{0});
    for (Index k = 0; k < line.inner; ++k) {
      for (Index x = 0; x < length; ++x) line.add_term(x, k, line.c.data + parts * x);
    }
  }
}

}  // namespace tesseral::cpu
