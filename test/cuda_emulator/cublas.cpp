#include <cblas.h>
#include <cublas_v2.h>

#include <algorithm>
#include <complex>
#include <vector>

#include "machine.hpp"

using namespace emulator;

struct cublasContext {  // NOLINT(readability-identifier-naming): the name is cuBLAS's.
  int device = 0;
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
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

std::size_t bytes_in(cudaDataType type) {
  if (type == CUDA_R_16F || type == CUDA_R_16BF) return 2;
  if (type == CUDA_C_64F) return 16;
  return type == CUDA_R_32F ? 4 : 8;
}

/// Calls `visit(element, index)` for a matrix of floats of any width, whose elements are numbered without gaps.
template <class Visit>
void for_each_element(const Operand& matrix, cudaDataType type, const Visit& visit) {
  const auto run = [&]<class T>(T) {
    T* data = static_cast<T*>(const_cast<void*>(matrix.data));
    for (long long i = 0; i < 1LL * matrix.rows * matrix.columns; ++i)
      visit(data[i / matrix.rows * matrix.leading + i % matrix.rows], i);
  };
  if (type == CUDA_R_16F) return run(__half());
  if (type == CUDA_R_16BF) return run(__nv_bfloat16());
  run(float());
}

std::vector<float> widened(const Operand& matrix, cudaDataType type) {
  std::vector<float> values(1LL * matrix.rows * matrix.columns);
  for_each_element(matrix, type, [&](auto element, long long i) { values[i] = element; });
  return values;
}

CBLAS_TRANSPOSE cblas_form(cublasOperation_t operation) {
  if (operation == CUBLAS_OP_C) return CblasConjTrans;
  return operation == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}

}  // namespace

extern "C" {

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an error of the emulated cuBLAS"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  ++machine().counts.allocations;
  *handle = new cublasContext{this_thread().device};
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

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->math = mode;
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
  const bool narrow = bytes_in(a_type) == 2;
  const bool single = a_type == CUDA_R_32F || a_type == CUDA_C_32F;
  const bool is_complex = a_type == CUDA_C_32F || a_type == CUDA_C_64F;
  const bool tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  const bool computes = compute == (narrow || single ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F) || (single && tf32);
  const bool stores = c_type == a_type || (narrow && c_type == CUDA_R_32F);
  if (a_type != b_type || !stores || !computes) return CUBLAS_STATUS_NOT_SUPPORTED;
  require(bytes_in(c_type) > 2 || (handle->math & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) != 0,
          "a narrow result is not summed in its own type");
  if (std::min({m, n, k, batches}) < 1) return CUBLAS_STATUS_INVALID_VALUE;
  const Operand left = stored(as_a, a, m, k, lda, a_stride);
  const Operand right = stored(as_b, b, k, n, ldb, b_stride);
  const Operand result{c, m, n, ldc, c_stride};
  for (const auto& [operand, type] : {std::pair(left, a_type), std::pair(right, b_type), std::pair(result, c_type)}) {
    if (operand.leading < operand.rows) return CUBLAS_STATUS_INVALID_VALUE;
    const std::size_t size = bytes_in(type);
    require(reinterpret_cast<std::uintptr_t>(operand.data) % size == 0, "a matrix is aligned to its type");
    require(is_on_device(operand.data, ((batches - 1) * operand.stride + operand.extent()) * size),
            "a matrix lies within device memory");
  }
  require(batches == 1 || c_stride >= result.extent(), "the results of a batch do not overlap");
  require(handle->device == this_thread().device, "a cuBLAS handle is used on the device that it was made on");
  Counts& counts = machine().counts;
  counts.allocations += handle->has_workspace ? 0 : 1;
  counts.tf32_products += tf32 ? 1 : 0;
  counts.multiply_adds += (is_complex ? 4.0 : 1.0) * m * n * k * batches;

  if (narrow) {
    require(batches == 1, "narrow products are emulated one at a time");
    enqueue(handle->stream, [=, scale = *static_cast<const float*>(alpha), keep = *static_cast<const float*>(beta)] {
      std::vector<float> sums = widened(result, c_type);
      cblas_sgemm(CblasColMajor, cblas_form(as_a), cblas_form(as_b), m, n, k, scale, widened(left, a_type).data(),
                  left.rows, widened(right, b_type).data(), right.rows, keep, sums.data(), m);
      for_each_element(result, c_type, [&](auto& element, long long i) { element = sums[i]; });
    });
    return CUBLAS_STATUS_SUCCESS;
  }
  const auto queue = [&]<class T>(auto gemm, T) {
    enqueue(handle->stream, [=, scale = *static_cast<const T*>(alpha), keep = *static_cast<const T*>(beta)] {
      // CBLAS takes a complex factor by its address.
      const auto passed = [](const T& factor) {
        if constexpr (std::is_floating_point_v<T>) {
          return factor;
        } else {
          return &factor;
        }
      };
      for (long long i = 0; i < batches; ++i) {
        gemm(CblasColMajor, cblas_form(as_a), cblas_form(as_b), m, n, k, passed(scale),
             static_cast<const T*>(a) + i * a_stride, lda, static_cast<const T*>(b) + i * b_stride, ldb, passed(keep),
             static_cast<T*>(c) + i * c_stride, ldc);
      }
    });
  };
  if (a_type == CUDA_R_32F) queue(cblas_sgemm, float());
  if (a_type == CUDA_R_64F) queue(cblas_dgemm, double());
  if (a_type == CUDA_C_32F) queue(cblas_cgemm, std::complex<float>());
  if (a_type == CUDA_C_64F) queue(cblas_zgemm, std::complex<double>());
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"
