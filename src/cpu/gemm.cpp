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
auto gemm_of(float /*type*/) { return std::pair(&scipy_cblas_sgemm, &scipy_cblas_cgemm); }
auto gemm_of(double /*type*/) { return std::pair(&scipy_cblas_dgemm, &scipy_cblas_zgemm); }
#else
constexpr bool blas_has_threads = true;
auto gemm_of(float /*type*/) { return std::pair(&cblas_sgemm, &cblas_cgemm); }
auto gemm_of(double /*type*/) { return std::pair(&cblas_dgemm, &cblas_zgemm); }
#endif

/// OpenBLAS has buffers for so many.
constexpr int most_blas_callers = 64;

/// The kernels write rows, so they take such a result as its transpose.
bool is_by_columns(const ConstView& c) {
  return c.shape()[1] > 1 ? c.strides()[1] != 1 : c.shape()[0] > 1 && c.strides()[0] == 1;
}

/// Whether a real result has few rows that are contiguous, or few such columns. Its parts are then thin too.
bool is_thin(const ConstView& c) {
  const bool has_few =
      is_by_columns(c) ? c.strides()[0] == 1 && c.shape()[1] <= max_thin_rows : c.shape()[0] <= max_thin_rows;
  return has_few && real_of(c.dtype()) == c.dtype();
}

/// A side of one entry has a stride of 1 here, unless the other has.
std::array<Index, 2> strides_of(const ConstView& matrix) {
  std::array strides{matrix.strides()[0], matrix.strides()[1]};
  for (const int dim : {0, 1}) {
    if (matrix.shape()[dim] == 1) strides[dim] = strides[1 - dim] == 1 && matrix.shape()[1 - dim] > 1 ? 0 : 1;
  }
  return strides;
}

}  // namespace

void Gemm::prepare() {
  if (!work_) work_ = allocate_host(threads_ * product_work_bytes);
}

bool Gemm::takes_narrow(const ConstView& c, DType dtype) const {
  return is_thin(c) || (dtype == DType::bf16 && kernels_.can_multiply_pairs());
}

void Gemm::call_blas(const Factor& a, const Factor& b, const View& c, bool accumulate) {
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
  if (is_by_columns(c))
    return call_kernel({b.matrix.transposed(0, 1), b.is_conjugate}, {a.matrix.transposed(0, 1), a.is_conjugate},
                       c.transposed(0, 1), accumulate, thread);
  with_float_type(real_of(a.matrix.dtype()), [&]<class T>(T) {
    const ProductJob<T> job{c.shape()[0],         c.shape()[1],
                            a.matrix.shape()[1],  static_cast<const T*>(a.matrix.data()),
                            strides_of(a.matrix), static_cast<const T*>(b.matrix.data()),
                            strides_of(b.matrix), static_cast<Accumulation<T>*>(c.data()),
                            c.strides()[0],       accumulate,
                            a.is_conjugate,       b.is_conjugate};
    auto* const work = reinterpret_cast<Accumulation<T>*>(work_.get() + thread * product_work_bytes);
    if (is_thin(c)) return kernels_.of_layers<T>().multiply_thin(job, work);
    if constexpr (std::is_same_v<T, BFloat16>) {
      kernels_.multiply_pairs(job, work);
    } else if constexpr (!std::is_same_v<T, Float16>) {
      const RealKernels<T>& kernels = kernels_.of<T>();
      (c.dtype() == dtype_of<T>() ? kernels.multiply : kernels.multiply_complex)(job, work);
    }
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
  const bool uses_blas = a.dtype() == c.dtype() && !is_thin(c) && !may_refuse_mappings();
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
