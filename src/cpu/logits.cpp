#include "cpu/logits.hpp"

#include "backend/field_array.hpp"
#include "cpu/rows.hpp"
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

}  // namespace

void summarize_logits(int threads, const Kernels& kernels, const LogitRows& logits, const LogitTerms* terms,
                      LogitSummary* summaries) {
  const Index stride = logits.view.strides()[-1];
  const Index tokens = logits.view.shape()[-1];
  for_each_sample(threads, logits, [&]<class T>(Index sample, const T* row) {
    summaries[sample] = kernels.of_layers<T>().summarize({row, stride, tokens});
    const double target = terms[sample].target;
    if (target >= 0 && target < static_cast<double>(tokens))
      summaries[sample].of_target = row[static_cast<Index>(target) * stride];
  });
}

void logit_gradients(int threads, const Kernels& kernels, const LogitRows& logits, const LogitTerms* terms,
                     const View& gradients) {
  const Index tokens = logits.view.shape()[-1];
  if (tokens == 0) return;
  for_each_sample(threads, logits, [&]<class T>(Index sample, const T* row) {
    T* target = static_cast<T*>(gradients.data()) + Indexer(gradients, 1)(logits.samples.begin + sample);
    if (terms[sample].weight == 0) return zero_row(target, gradients.strides()[-1], tokens);
    kernels.of_layers<T>().find_gradients({row, logits.view.strides()[-1], tokens}, terms[sample], target,
                                          gradients.strides()[-1]);
  });
}

}  // namespace tesseral::cpu
