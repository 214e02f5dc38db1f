#pragma once

#include <cublas_v2.h>

#include "runtime.hpp"

namespace tesseral::cuda {

/// A column-major matrix, or several that lie `batch_stride` elements apart.
struct BlasMatrix {
  const void* data = nullptr;
  Index leading = 1;
  bool transposed = false;
  Index batch_stride = 0;
};

/// c [m, n] = or += a [m, k] b [k, n], each after its transposition. `c` is never transposed.
struct BlasProduct {
  DType dtype = DType::f64;
  Index m = 0;
  Index n = 0;
  Index k = 0;
  BlasMatrix a;
  BlasMatrix b;
  BlasMatrix c;
  bool accumulate = false;
  Index batches = 1;
  bool widens = false;  ///< Whether `c` has the accumulation type of `dtype`.
  bool allow_tf32 = false;
};

/// A cuBLAS handle on the current GPU, with a workspace of its own, so that no product allocates.
class Blas {
 public:
  static constexpr Index workspace_bytes = Index{32} << 20;

  explicit Blas(int device);
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  void multiply(const BlasProduct& product, Stream stream) const;

 private:
  int device_;
  Memory workspace_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace tesseral::cuda
