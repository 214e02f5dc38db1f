#include "cpu/dense.hpp"

#include <cblas.h>
#include <sys/mman.h>

#include <atomic>
#include <cmath>
#include <limits>
#include <vector>

#include "backend/field_array.hpp"
#include "backend/matrix_form.hpp"
#include "cpu/rows.hpp"

namespace tesseral::cpu {
namespace {

/// Calls `body(sample, first logit)` for each sample of the batch, counted from 0.
template <class Body>
void for_each_sample(int threads, const LogitRows& logits, const Body& body) {
  const auto run = [&]<class T>(const T* first) {
    const Index tokens = logits.view.shape()[-1];
    parallel_for(threads, logits.samples.size(), ceil_div(4096, tokens + 1), [&](Index sample, int) {
      body(sample, tokens == 0 ? first : first + Indexer(logits.view, 1)(logits.samples.begin + sample));
    });
  };
  logits.view.dtype() == DType::f32 ? run(logits.view.data<float>()) : run(logits.view.data<double>());
}

template <class T>
LogitSummary summarize_row(const T* row, Index stride, Index tokens, double target) {
  LogitSummary summary{-std::numeric_limits<double>::infinity(), 0, 0, 0, 0};
  for (Index token = 0; token < tokens; ++token) {
    const double logit = row[token * stride];
    summary.sum += logit;
    if (logit <= summary.largest || std::isnan(summary.largest)) continue;
    summary.largest = logit;
    summary.largest_at = static_cast<double>(token);
  }
  if (target >= 0 && target < static_cast<double>(tokens)) summary.of_target = row[static_cast<Index>(target) * stride];
  // A rank whose tokens are all masked adds nothing.
  if (summary.largest == -std::numeric_limits<double>::infinity()) return summary;
  for (Index token = 0; token < tokens; ++token)
    summary.exponentials += std::exp(row[token * stride] - summary.largest);
  return summary;
}

template <class T>
T logit_gradient(T logit, Index token, const LogitTerms& terms) {
  if (terms.weight == 0) return 0;
  const double wanted = terms.uniform + (static_cast<double>(token) == terms.target ? terms.peak : 0);
  return static_cast<T>(terms.weight * (std::exp(logit - terms.largest - terms.log_sum) - wanted));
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
  gemm(matrices.select(0, 0), matrices.select(0, 0), matrices.select(0, 1), false);
  is_reserved = true;
}

// BLAS runs on its own threads, so this is never called from inside an OpenMP region.
void gemm(const ConstView& a, const ConstView& b, const View& c, bool accumulate) {
  const MatrixForm left = matrix_form(a).value();
  const MatrixForm right = matrix_form(b).value();
  const MatrixForm result = matrix_form(c).value();
  const auto as = [&](const MatrixForm& form) {
    return form.row_major == result.row_major ? CblasNoTrans : CblasTrans;
  };
  const auto call = [&]<class T>(auto function, T* target) {
    function(result.row_major ? CblasRowMajor : CblasColMajor, as(left), as(right), static_cast<int>(c.shape()[0]),
             static_cast<int>(c.shape()[1]), static_cast<int>(a.shape()[1]), 1, a.data<T>(), left.leading, b.data<T>(),
             right.leading, accumulate ? 1 : 0, target, result.leading);
  };
  c.dtype() == DType::f32 ? call(cblas_sgemm, c.data<float>()) : call(cblas_dgemm, c.data<double>());
}

void summarize_logits(int threads, const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries) {
  for_each_sample(threads, logits, [&](Index sample, const auto* row) {
    summaries[sample] = summarize_row(row, logits.view.strides()[-1], logits.view.shape()[-1], terms[sample].target);
  });
}

void logit_gradients(int threads, const LogitRows& logits, const LogitTerms* terms, const View& gradients) {
  const Index tokens = logits.view.shape()[-1];
  if (tokens == 0) return;
  for_each_sample(threads, logits, [&]<class T>(Index sample, const T* row) {
    T* target = static_cast<T*>(gradients.data()) + Indexer(gradients, 1)(logits.samples.begin + sample);
    for (Index token = 0; token < tokens; ++token) {
      target[token * gradients.strides()[-1]] =
          logit_gradient(row[token * logits.view.strides()[-1]], token, terms[sample]);
    }
  });
}

}  // namespace tesseral::cpu
