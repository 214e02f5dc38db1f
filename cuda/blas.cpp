#include "blas.hpp"

#include "base/fail.hpp"

namespace tesseral::cuda {
namespace {

void check_blas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Status::out_of_memory : Status::device_failure, call,
       " failed: ", cublasGetStatusString(status));
}

}  // namespace

Blas::Blas(int device, bool allow_tf32)
    : device_(device), allow_tf32_(allow_tf32), workspace_(allocate_device(workspace_bytes)) {
  check_blas(cublasCreate(&handle_), "cublasCreate");
}

Blas::~Blas() {
  release_on(device_, [this] { cublasDestroy(handle_); });
}

void Blas::multiply(const BlasProduct& product, Stream stream) const {
  // Setting the stream resets the workspace.
  check_blas(cublasSetStream(handle_, native(stream)), "cublasSetStream");
  check_blas(cublasSetWorkspace(handle_, workspace_.get(), workspace_bytes), "cublasSetWorkspace");
  const auto run = [&]<class T>(T one, cudaDataType type, cublasComputeType_t compute) {
    const T beta = product.accumulate ? 1 : 0;
    const auto& [a, b, c] = std::tie(product.a, product.b, product.c);
    check_blas(cublasGemmStridedBatchedEx(
                   handle_, a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                   static_cast<int>(product.m), static_cast<int>(product.n), static_cast<int>(product.k), &one, a.data,
                   type, static_cast<int>(a.leading), a.batch_stride, b.data, type, static_cast<int>(b.leading),
                   b.batch_stride, &beta, const_cast<void*>(c.data), type, static_cast<int>(c.leading), c.batch_stride,
                   static_cast<int>(product.batches), compute, CUBLAS_GEMM_DEFAULT),
               "cublasGemmStridedBatchedEx");
  };
  if (product.dtype == DType::f64) return run(1.0, CUDA_R_64F, CUBLAS_COMPUTE_64F);
  run(1.0F, CUDA_R_32F, allow_tf32_ ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
}

}  // namespace tesseral::cuda
