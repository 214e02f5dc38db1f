#include "cpu/gemm.hpp"

#include <cblas.h>

#include "backend/matrix_form.hpp"
#include "base/boxes.hpp"
#include "base/process.hpp"
#include "cpu/aligned_array.hpp"
#include "cpu/parallel.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cpu {
namespace {

// The wheel's own OpenBLAS has a prefix to its names, and is loaded without threads.
#ifdef TESSERAL_BUNDLED_BLAS
constexpr bool blas_has_threads = false;
auto gemm_of(float /*type*/) { return scipy_cblas_sgemm; }
auto gemm_of(double /*type*/) { return scipy_cblas_dgemm; }
#else
constexpr bool blas_has_threads = true;
auto gemm_of(float /*type*/) { return cblas_sgemm; }
auto gemm_of(double /*type*/) { return cblas_dgemm; }
#endif

void call_blas(const ConstView& a, const ConstView& b, const View& c, bool accumulate) {
  const MatrixForm left = matrix_form(a).value();
  const MatrixForm right = matrix_form(b).value();
  const MatrixForm result = matrix_form(c).value();
  const auto as = [&](const MatrixForm& form) {
    return form.row_major == result.row_major ? CblasNoTrans : CblasTrans;
  };
  with_precision(c.dtype(), [&]<class T>(T type) {
    gemm_of(type)(result.row_major ? CblasRowMajor : CblasColMajor, as(left), as(right), static_cast<int>(c.shape()[0]),
                  static_cast<int>(c.shape()[1]), static_cast<int>(a.shape()[1]), 1, a.data<T>(), left.leading,
                  b.data<T>(), right.leading, accumulate ? 1 : 0, c.data<T>(), result.leading);
  });
}

}  // namespace

void Gemm::prepare() {
  if (!work_) work_ = allocate_host(threads_ * product_work_bytes);
}

void Gemm::call_kernel(const ConstView& a, const ConstView& b, const View& c, bool accumulate, int thread) const {
  if (c.shape()[1] > 1 && c.strides()[1] != 1)
    return call_kernel(b.transposed(0, 1), a.transposed(0, 1), c.transposed(0, 1), accumulate, thread);
  with_precision(c.dtype(), [&]<class T>(T) {
    kernels_.of<T>().multiply({c.shape()[0],
                               c.shape()[1],
                               a.shape()[1],
                               a.data<T>(),
                               {a.strides()[0], a.strides()[1]},
                               b.data<T>(),
                               {b.strides()[0], b.strides()[1]},
                               c.data<T>(),
                               c.strides()[0],
                               accumulate},
                              reinterpret_cast<T*>(work_.get() + thread * product_work_bytes));
  });
}

void Gemm::run(const ConstView& a, const ConstView& b, const View& c, bool accumulate) const {
  const bool uses_blas = !may_refuse_mappings();
  if (uses_blas && blas_has_threads) return call_blas(a, b, c, accumulate);
  // OpenBLAS has buffers for 64 callers, and a thread should get a million multiply-adds.
  const Index height = c.shape()[0];
  const Index width = c.shape()[1];
  const Index parts = std::clamp<Index>(height * width / ceil_div(1 << 20, a.shape()[1]), 1, std::min(threads_, 64));
  // Each thread packs its rows of a and its columns of b, which are fewest for square blocks.
  Index across = 1;
  for (Index tried = 2; tried <= parts; ++tried) {
    if (parts % tried == 0 && height * tried + width * parts / tried < height * across + width * parts / across)
      across = tried;
  }
  parallel_for(threads_, parts, 1, [&](Index part, int thread) {
    const Range rows = Range{0, height}.share(part / across, parts / across);
    const Range columns = Range{0, width}.share(part % across, across);
    if (rows.empty() || columns.empty()) return;
    const View block = slice_of(slice_of(c, 0, rows), 1, columns);
    if (uses_blas) {
      call_blas(slice_of(a, 0, rows), slice_of(b, 1, columns), block, accumulate);
    } else {
      call_kernel(slice_of(a, 0, rows), slice_of(b, 1, columns), block, accumulate, thread);
    }
  });
}

}  // namespace tesseral::cpu
