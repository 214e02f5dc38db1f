#pragma once

#include "cpu/kernels.hpp"
#include "tesseral/view.hpp"

// The CPU's side of the Backend functions of the same names.

namespace tesseral::cpu {

void copy(int threads, const Kernels& kernels, const ConstView& source, const View& target);
void convert(int threads, const Kernels& kernels, const ConstView& source, const View& target);
void zero(int threads, const View& target);
void add(int threads, const ConstView& source, const View& target);
void sum_rows(int threads, const ConstView& rows, Index first, const View& total);
void scale(int threads, const View& target, Index factor);

}  // namespace tesseral::cpu
