#pragma once

#include "tesseral/view.hpp"

// The CPU's side of Backend::gemm().

namespace tesseral::cpu {

/// Makes BLAS take its memory now, when a failure can be reported.
void reserve_gemm_memory();
void gemm(int threads, const ConstView& a, const ConstView& b, const View& c, bool accumulate);

}  // namespace tesseral::cpu
