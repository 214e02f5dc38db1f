#include "runtime/blas.hpp"

#include <complex>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

void check_blas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Status::out_of_memory : Status::device_failure, call,
       " failed: ", cublasGetStatusString(status));
}

cudaDataType blas_type(DType dtype) {
  if (dtype == DType::f16) return CUDA_R_16F;
  if (dtype != real_of(dtype)) return by_precision(real_of(dtype), CUDA_C_32F, CUDA_C_64F);
  return dtype == DType::bf16 ? CUDA_R_16BF : by_precision(dtype, CUDA_R_32F, CUDA_R_64F);
}

}  // namespace

struct Blas::Handle {
  explicit Handle(int on) : device(on) { check_blas(cublasCreate(&native), "cublasCreate"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    release_on(device, [this] { cublasDestroy(native); });
  }

  int device;
  cublasHandle_t native = nullptr;
  std::mutex mutex;  ///< The stream and the workspace are settings of the handle.
};

Blas::Blas(int device) {
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<Handle>> by_device;
  const std::lock_guard lock(mutex);
  std::weak_ptr<Handle>& known = by_device[device];
  handle_ = known.lock();
  if (!handle_) known = handle_ = std::make_shared<Handle>(device);
}

void Blas::multiply(const BlasProduct& product, Stream stream) const {
  const std::lock_guard lock(handle_->mutex);
  cublasHandle_t handle = handle_->native;
  // Setting the stream resets the workspace.
  check_blas(cublasSetStream(handle, native(stream)), "cublasSetStream");
  check_blas(cublasSetWorkspace(handle, workspace_, workspace_bytes_), "cublasSetWorkspace");
  const DType sums = accumulation_of(real_of(product.dtype));
  // Otherwise cuBLAS may add the parts of a split sum in the result's narrow type.
  const bool is_narrow = sums != real_of(product.dtype);
  check_blas(
      cublasSetMathMode(handle, is_narrow ? CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION : CUBLAS_DEFAULT_MATH),
      "cublasSetMathMode");
  const cudaDataType type = blas_type(product.dtype);
  const cublasComputeType_t compute = by_precision(
      sums, product.allow_tf32 && !is_narrow ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F);
  with_precision(sums, [&]<class T>(T) {
    // A real product reads only their real parts.
    alignas(2 * sizeof(T)) const std::complex<T> one = 1;
    alignas(2 * sizeof(T)) const std::complex<T> beta = product.accumulate ? 1 : 0;
    const cublasOperation_t turned = product.dtype == real_of(product.dtype) ? CUBLAS_OP_T : CUBLAS_OP_C;
    const auto& [a, b, c] = std::tie(product.a, product.b, product.c);
    check_blas(
        cublasGemmStridedBatchedEx(
            handle, a.transposed ? turned : CUBLAS_OP_N, b.transposed ? turned : CUBLAS_OP_N,
            static_cast<int>(product.m), static_cast<int>(product.n), static_cast<int>(product.k), &one, a.data, type,
            static_cast<int>(a.leading), a.batch_stride, b.data, type, static_cast<int>(b.leading), b.batch_stride,
            &beta, const_cast<void*>(c.data), product.widens ? blas_type(sums) : type, static_cast<int>(c.leading),
            c.batch_stride, static_cast<int>(product.batches), compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
  });
}

}  // namespace tesseral::cuda
