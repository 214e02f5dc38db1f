#include "cpu/gemm.hpp"

#include <cblas.h>
#include <sys/mman.h>

#include <atomic>
#include <vector>

#include "backend/matrix_form.hpp"
#include "base/boxes.hpp"
#include "base/fail.hpp"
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

// OpenBLAS maps a buffer in its first large product and keeps it. If it gets none, it tries again for ever.
void reserve_gemm_memory() {
  static std::atomic<bool> is_reserved = false;
  if (is_reserved) return;
  // Smaller products bypass the buffer.
  constexpr Index side = 128;
  std::vector<float> numbers(2 * side * side);
  constexpr std::size_t buffer_bytes = std::size_t{132} << 20;
  void* trial = mmap(nullptr, buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) fail(Status::out_of_memory, "cannot map the ", buffer_bytes, " bytes that BLAS works in");
  munmap(trial, buffer_bytes);
  const View matrices(numbers.data(), {2, side, side});
  gemm(1, matrices.select(0, 0), matrices.select(0, 0), matrices.select(0, 1), false);
  is_reserved = true;
}

void gemm(int threads, const ConstView& a, const ConstView& b, const View& c, bool accumulate) {
  if (blas_has_threads) return call_blas(a, b, c, accumulate);
  // OpenBLAS has buffers for 64 callers, and a thread should get a million multiply-adds.
  const Index height = c.shape()[0];
  const Index width = c.shape()[1];
  const Index parts = std::clamp<Index>(height * width / ceil_div(1 << 20, a.shape()[1]), 1, std::min(threads, 64));
  // Each thread packs its rows of a and its columns of b, which are fewest for square blocks.
  Index across = 1;
  for (Index tried = 2; tried <= parts; ++tried) {
    if (parts % tried == 0 && height * tried + width * parts / tried < height * across + width * parts / across)
      across = tried;
  }
  parallel_for(threads, parts, 1, [&](Index part, int) {
    const Range rows = Range{0, height}.share(part / across, parts / across);
    const Range columns = Range{0, width}.share(part % across, across);
    if (rows.empty() || columns.empty()) return;
    call_blas(slice_of(a, 0, rows), slice_of(b, 1, columns), slice_of(slice_of(c, 0, rows), 1, columns), accumulate);
  });
}

}  // namespace tesseral::cpu
