#pragma once

#include "backend/backend.hpp"
#include "cpu/kernels.hpp"

namespace tesseral::cpu {

/// The CPU's matrix products. It calls BLAS, except on narrow floats, on few rows, and where the system may refuse the
/// buffers that BLAS maps for itself.
class Gemm {
 public:
  Gemm(int threads, const Kernels& kernels) : threads_(threads), kernels_(kernels) {}

  /// Allocates all that run() needs.
  void prepare();
  /// Whether run() takes factors of this narrow dtype, for a result that lies like `c`, or a part of one.
  bool takes_narrow(const ConstView& c, DType dtype) const;
  void run(const ConstView& a, const ConstView& b, const View& c, bool accumulate) const;
  /// Each thread takes whole products, as long as there are enough.
  void run(std::span<const BatchedProduct> products) const;

 private:
  /// A matrix that may stand for its complex conjugate. It is then the transpose of a row-major one, and c is not.
  struct Factor {
    ConstView matrix;
    bool is_conjugate = false;
  };

  static void call_blas(const Factor& a, const Factor& b, const View& c, bool accumulate);
  void call_kernel(const Factor& a, const Factor& b, const View& c, bool accumulate, int thread) const;

  int threads_;
  const Kernels& kernels_;
  Memory work_;
};

}  // namespace tesseral::cpu
