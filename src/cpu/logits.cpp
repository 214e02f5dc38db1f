#include "cpu/logits.hpp"

#include <cmath>
#include <limits>

#include "backend/field_array.hpp"
#include "cpu/parallel.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cpu {
namespace {

/// Calls `body(sample, first logit)` for each sample of the batch, counted from 0.
template <class Body>
void for_each_sample(int threads, const LogitRows& logits, const Body& body) {
  with_float_type(logits.view.dtype(), [&]<class T>(T) {
    const T* first = logits.view.data<T>();
    const Index tokens = logits.view.shape()[-1];
    parallel_for(threads, logits.samples.size(), ceil_div(4096, tokens + 1), [&](Index sample, int) {
      body(sample, tokens == 0 ? first : first + Indexer(logits.view, 1)(logits.samples.begin + sample));
    });
  });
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
  if (terms.weight == 0) return T{};
  const double wanted = terms.uniform + (static_cast<double>(token) == terms.target ? terms.peak : 0);
  return static_cast<T>(terms.weight * (std::exp(logit - terms.largest - terms.log_sum) - wanted));
}

}  // namespace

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
