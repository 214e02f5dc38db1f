#include "cpu/gemm.hpp"

#include <cblas.h>

#include <limits>

#include "backend/matrix_form.hpp"
#include "base/boxes.hpp"
#include "base/process.hpp"
#include "cpu/aligned_array.hpp"
#include "cpu/rows.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cpu {
namespace {

// The wheel's own OpenBLAS has a prefix to its names, and is loaded without threads.
#ifdef TESSERAL_BUNDLED_BLAS
constexpr bool blas_has_threads = false;
auto gemm_of(float /*type*/) { return std::pair(&scipy_cblas_sgemm, &scipy_cblas_cgemm); }
auto gemm_of(double /*type*/) { return std::pair(&scipy_cblas_dgemm, &scipy_cblas_zgemm); }
auto gemv_of(float /*type*/) { return &scipy_cblas_sgemv; }
auto gemv_of(double /*type*/) { return &scipy_cblas_dgemv; }
#else
constexpr bool blas_has_threads = true;
auto gemm_of(float /*type*/) { return std::pair(&cblas_sgemm, &cblas_cgemm); }
auto gemm_of(double /*type*/) { return std::pair(&cblas_dgemm, &cblas_zgemm); }
auto gemv_of(float /*type*/) { return &cblas_sgemv; }
auto gemv_of(double /*type*/) { return &cblas_dgemv; }
#endif

/// OpenBLAS has buffers for so many.
constexpr int most_blas_callers = 64;

/// c = or += a b for one real row of a, if BLAS can step along it and along c. GEMM would first copy all of b.
bool multiply_row(const ConstView& a, const ConstView& b, const View& c, bool accumulate) {
  const auto is_step = [](Index stride) { return stride > 0 && stride <= std::numeric_limits<int>::max(); };
  if (c.shape()[0] != 1 || real_of(c.dtype()) != c.dtype() || !is_step(a.strides()[1]) || !is_step(c.strides()[1]))
    return false;
  const MatrixForm form = matrix_form(b).value();
  with_precision(c.dtype(), [&]<class T>(T type) {
    // Some versions of OpenBLAS clear c by a product with 0, which would keep a NaN.
    if (!accumulate) zero_row(c.data<T>(), c.strides()[1], c.shape()[1]);
    gemv_of(type)(form.row_major ? CblasRowMajor : CblasColMajor, CblasTrans, static_cast<int>(b.shape()[0]),
                  static_cast<int>(b.shape()[1]), 1, b.data<T>(), form.leading, a.data<T>(),
                  static_cast<int>(a.strides()[1]), 1, c.data<T>(), static_cast<int>(c.strides()[1]));
  });
  return true;
}

}  // namespace

void Gemm::prepare() {
  if (!work_) work_ = allocate_host(threads_ * product_work_bytes);
}

void Gemm::call_blas(const Factor& a, const Factor& b, const View& c, bool accumulate) {
  if (multiply_row(a.matrix, b.matrix, c, accumulate)) return;
  const MatrixForm result = matrix_form(c).value();
  const auto form_of = [&](const Factor& factor) {
    const MatrixForm form = matrix_form(factor.is_conjugate ? factor.matrix.transposed(0, 1) : factor.matrix).value();
    const auto as = form.row_major == result.row_major ? CblasNoTrans : CblasTrans;
    return std::pair(factor.is_conjugate ? CblasConjTrans : as, form.leading);
  };
  const auto left = form_of(a);
  const auto right = form_of(b);
  with_precision(real_of(c.dtype()), [&]<class T>(T type) {
    const auto call = [&](auto gemm, auto one, auto kept) {
      gemm(result.row_major ? CblasRowMajor : CblasColMajor, left.first, right.first, static_cast<int>(c.shape()[0]),
           static_cast<int>(c.shape()[1]), static_cast<int>(a.matrix.shape()[1]), one,
           static_cast<const T*>(a.matrix.data()), left.second, static_cast<const T*>(b.matrix.data()), right.second,
           kept, static_cast<T*>(c.data()), result.leading);
    };
    const std::complex<T> one = 1;
    const std::complex<T> kept = accumulate ? 1 : 0;
    if (c.dtype() == dtype_of<T>()) return call(gemm_of(type).first, one.real(), kept.real());
    call(gemm_of(type).second, &one, &kept);
  });
}

void Gemm::call_kernel(const Factor& a, const Factor& b, const View& c, bool accumulate, int thread) const {
  if (c.shape()[1] > 1 && c.strides()[1] != 1)
    return call_kernel({b.matrix.transposed(0, 1)}, {a.matrix.transposed(0, 1)}, c.transposed(0, 1), accumulate,
                       thread);
  with_precision(real_of(c.dtype()), [&]<class T>(T) {
    const auto strides = [](const ConstView& view) { return std::array{view.strides()[0], view.strides()[1]}; };
    const RealKernels<T>& kernels = kernels_.of<T>();
    (c.dtype() == dtype_of<T>() ? kernels.multiply : kernels.multiply_complex)(
        {c.shape()[0], c.shape()[1], a.matrix.shape()[1], static_cast<const T*>(a.matrix.data()), strides(a.matrix),
         static_cast<const T*>(b.matrix.data()), strides(b.matrix), static_cast<T*>(c.data()), c.strides()[0],
         accumulate, a.is_conjugate, b.is_conjugate},
        reinterpret_cast<T*>(work_.get() + thread * product_work_bytes));
  });
}

void Gemm::run(std::span<const BatchedProduct> products) const {
  // A BLAS with threads of its own would divide each small product, while the library's threads wait and spin.
  const bool uses_blas = !may_refuse_mappings() && (threads_ == 1 || !blas_has_threads);
  const int threads = uses_blas ? std::min(threads_, most_blas_callers) : threads_;
  constexpr Index fewest_columns = 32;
  const Shape& shape = products.front().c.shape();
  const Index groups = shape[1];
  const Index matrices = std::ssize(products) * groups;
  const Index parts = std::min(ceil_div(2 * Index{threads} - 1, matrices), ceil_div(shape[3], fewest_columns));
  parallel_for(threads, matrices * parts, 1, [&](Index index, int thread) {
    // The last products are the largest.
    const BatchedProduct& product = products[products.size() - 1 - index / parts / groups];
    const Range columns = Range{0, shape[3]}.share(index % parts, parts);
    for (Index degree = 0; degree < product.c.shape()[0]; ++degree) {
      const auto matrix_of = [&](const auto& all) { return all.select(0, degree).select(0, index / parts % groups); };
      const auto factor = [&](const ConstView& all, bool is_adjoint) {
        return is_adjoint ? matrix_of(all).transposed(0, 1) : matrix_of(all);
      };
      const Factor a{factor(product.a, product.a_is_adjoint), product.a_is_adjoint};
      const Factor b{slice_of(factor(product.b, product.b_is_adjoint), 1, columns), product.b_is_adjoint};
      const View c = slice_of(matrix_of(product.c), 1, columns);
      if (uses_blas) {
        call_blas(a, b, c, product.accumulates);
      } else {
        call_kernel(a, b, c, product.accumulates, thread);
      }
    }
  });
}

void Gemm::run(const ConstView& a, const ConstView& b, const View& c, bool accumulate) const {
  const bool uses_blas = !may_refuse_mappings();
  if (uses_blas && blas_has_threads) return call_blas({a}, {b}, c, accumulate);
  // A thread should get a million multiply-adds.
  const Index height = c.shape()[0];
  const Index width = c.shape()[1];
  const Index parts =
      std::clamp<Index>(height * width / ceil_div(1 << 20, a.shape()[1]), 1, std::min(threads_, most_blas_callers));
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
      call_blas({slice_of(a, 0, rows)}, {slice_of(b, 1, columns)}, block, accumulate);
    } else {
      call_kernel({slice_of(a, 0, rows)}, {slice_of(b, 1, columns)}, block, accumulate, thread);
    }
  });
}

}  // namespace tesseral::cpu
