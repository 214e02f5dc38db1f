#pragma once

#include <cublas_v2.h>

#include "runtime/runtime.hpp"

namespace tesseral::cuda {

/// A column-major matrix, or several that lie `batch_stride` elements apart.
struct BlasMatrix {
  const void* data = nullptr;
  Index leading = 1;
  bool transposed = false;  ///< A complex matrix is then conjugated too.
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

/// One user of a GPU's cuBLAS handle. Users may be on different threads and streams, so each brings a workspace.
class Blas {
 public:
  static constexpr Index most_workspace_bytes = Index{32} << 20;
  /// For operands of this size. With less than 16 KiB, cuBLAS may fail.
  static Index workspace_for(Index operand_bytes) {
    return std::clamp(round_up(operand_bytes, 512), Index{16} << 10, most_workspace_bytes);
  }

  /// That GPU is the current one.
  explicit Blas(int device);

  /// For the products from now on, so that none allocates. It starts on a multiple of 256 bytes.
  void use_workspace(std::byte* workspace, Index bytes) {
    workspace_ = workspace;
    workspace_bytes_ = bytes;
  }
  void multiply(const BlasProduct& product, Stream stream) const;

 private:
  struct Handle;

  std::shared_ptr<Handle> handle_;
  std::byte* workspace_ = nullptr;
  Index workspace_bytes_ = 0;
};

}  // namespace tesseral::cuda
