#pragma once

#include "backend/backend.hpp"
#include "cpu/kernels.hpp"

namespace tesseral::cpu {

/// The CPU's side of Backend::gemm(). It calls BLAS, unless the system may refuse the buffers that BLAS maps for
/// itself.
class Gemm {
 public:
  Gemm(int threads, const Kernels& kernels) : threads_(threads), kernels_(kernels) {}

  /// Allocates all that run() needs.
  void prepare();
  void run(const ConstView& a, const ConstView& b, const View& c, bool accumulate) const;

 private:
  void call_kernel(const ConstView& a, const ConstView& b, const View& c, bool accumulate, int thread) const;

  int threads_;
  const Kernels& kernels_;
  Memory work_;
};

}  // namespace tesseral::cpu
