#include <cblas.h>
#include <cublas_v2.h>

#include <algorithm>

#include "machine.hpp"

using namespace emulator;

struct cublasContext {  // NOLINT(readability-identifier-naming): the name is cuBLAS's.
  int device = 0;
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace {

struct Operand {
  const void* data;
  int rows;
  int columns;
  int leading;
  long long stride;

  long long extent() const { return static_cast<long long>(columns - 1) * leading + rows; }
};

Operand stored(cublasOperation_t operation, const void* data, int rows, int columns, int leading, long long stride) {
  return operation == CUBLAS_OP_N ? Operand{data, rows, columns, leading, stride}
                                  : Operand{data, columns, rows, leading, stride};
}

}  // namespace

extern "C" {

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an error of the emulated cuBLAS"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  ++machine().counts.allocations;
  *handle = new cublasContext{machine().current};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->has_workspace = false;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
  handle->has_workspace = is_on_device(workspace, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t as_a, cublasOperation_t as_b, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batches, cublasComputeType_t compute,
                                          cublasGemmAlgo_t /*algorithm*/) {
  const bool single = c_type == CUDA_R_32F;
  const bool tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (a_type != c_type || b_type != c_type || single != (tf32 || compute == CUBLAS_COMPUTE_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (std::min({m, n, k, batches}) < 1) return CUBLAS_STATUS_INVALID_VALUE;
  const Operand result{c, m, n, ldc, c_stride};
  for (const Operand& operand : {stored(as_a, a, m, k, lda, a_stride), stored(as_b, b, k, n, ldb, b_stride), result}) {
    if (operand.leading < operand.rows) return CUBLAS_STATUS_INVALID_VALUE;
    const std::size_t size = single ? 4 : 8;
    require(reinterpret_cast<std::uintptr_t>(operand.data) % size == 0, "a matrix is aligned to its type");
    require(is_on_device(operand.data, ((batches - 1) * operand.stride + operand.extent()) * size),
            "a matrix lies within device memory");
  }
  require(batches == 1 || c_stride >= result.extent(), "the results of a batch do not overlap");
  require(handle->device == machine().current, "a cuBLAS handle is used on the device that it was made on");
  Counts& counts = machine().counts;
  counts.allocations += handle->has_workspace ? 0 : 1;
  counts.tf32_products += tf32 ? 1 : 0;
  counts.multiply_adds += 1.0 * m * n * k * batches;

  const auto queue = [&]<class T>(auto gemm, T scale) {
    enqueue(handle->stream, [=, keep = *static_cast<const T*>(beta)] {
      for (long long i = 0; i < batches; ++i) {
        gemm(CblasColMajor, as_a == CUBLAS_OP_N ? CblasNoTrans : CblasTrans,
             as_b == CUBLAS_OP_N ? CblasNoTrans : CblasTrans, m, n, k, scale, static_cast<const T*>(a) + i * a_stride,
             lda, static_cast<const T*>(b) + i * b_stride, ldb, keep, static_cast<T*>(c) + i * c_stride, ldc);
      }
    });
  };
  single ? queue(cblas_sgemm, *static_cast<const float*>(alpha))
         : queue(cblas_dgemm, *static_cast<const double*>(alpha));
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"
