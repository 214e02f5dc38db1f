#include <cmath>

#include "kernel/launch.cuh"
#include "operations/operations.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

template <class T>
struct Rows {
  Rows(const ConstView& view, Range samples)
      : data(static_cast<T*>(const_cast<void*>(view.data()))),
        rows(view, 1),
        first(samples.begin),
        stride(view.strides()[-1]),
        tokens(view.shape()[-1]) {}

  TESSERAL_DEVICE StridedRow<T> operator[](Index sample) const { return {data + rows(first + sample), stride}; }

  T* data;
  Indexer rows;
  Index first;
  Index stride;
  Index tokens;
};

/// Whether a logit takes the lead from an earlier one. A NaN does, and then keeps it.
TESSERAL_DEVICE bool overtakes(double logit, double largest) { return !std::isnan(largest) && !(logit <= largest); }

/// Joins all threads' values, in an order that depends on the block's size alone. Each thread gets the result.
template <class Value, class Join>
TESSERAL_DEVICE Value join_block(Value value, int shared_offset, const Join& join) {
  for (int mask = 1; mask < warp_lanes; mask *= 2) value = join(value, from_lane_xor(value, mask));
  const auto place = [&](int warp) { return shared_offset + warp * int{sizeof(Value)}; };
  if (thread_index() % warp_lanes == 0) store_shared(place(thread_index() / warp_lanes), value);
  sync_block();
  value = load_shared<Value>(place(0));
  for (int warp = 1; warp < thread_count() / warp_lanes; ++warp) value = join(value, load_shared<Value>(place(warp)));
  return value;
}

/// A block takes one sample. Its second pass over the logits finds them in the cache.
template <class T>
struct SummarizeSample {
  static constexpr int most_threads = 512;
  static constexpr int resident_blocks = 2;
  using Two = Pack<double>;
  static constexpr int join_bytes = most_threads / warp_lanes * sizeof(Two);

  TESSERAL_DEVICE void operator()() const {
    const Index sample = block_index().x;
    const StridedRow<T> row = logits[sample];
    Two leader{{-HUGE_VAL, 0}};
    TESSERAL_UNROLL(4)
    for (Index token = thread_index(); token < logits.tokens; token += thread_count()) {
      const double logit = load(&row[token]);
      if (overtakes(logit, leader[0])) leader = {{logit, static_cast<double>(token)}};
    }
    // The threads interleave, so a tie goes by the token.
    leader = join_block(leader, 0, [](const Two& a, const Two& b) {
      return overtakes(b[0], a[0]) || (!overtakes(a[0], b[0]) && b[1] < a[1]) ? b : a;
    });
    Two sums = {};
    TESSERAL_UNROLL(2)
    for (Index token = thread_index(); token < logits.tokens; token += thread_count()) {
      const double logit = load(&row[token]);
      sums[0] += leader[0] == -HUGE_VAL ? 0 : std::exp(logit - leader[0]);
      sums[1] += logit;
    }
    sums = join_block(sums, join_bytes, [](const Two& a, const Two& b) { return Two{{a[0] + b[0], a[1] + b[1]}}; });
    if (thread_index() > 0) return;
    const double target = load(&terms[sample].target);
    const bool has_target = target >= 0 && target < static_cast<double>(logits.tokens);
    const double of_target = has_target ? static_cast<double>(load(&row[static_cast<Index>(target)])) : 0;
    store(summaries + sample, {leader[0], leader[1], sums[0], sums[1], of_target});
  }

  Rows<T> logits;
  const LogitTerms* terms;
  LogitSummary* summaries;
};

/// A block takes a stretch of one sample's tokens.
template <class T>
struct DifferentiateLogits {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = 4;
  static constexpr int each = 4;

  TESSERAL_DEVICE void operator()() const {
    const Index sample = block_index().y;
    const Index first = Index{block_index().x} * each * thread_count() + thread_index();
    const LogitTerms of = look_up(terms + sample);
    const StridedRow<T> from = logits[sample];
    const StridedRow<T> to = gradients[sample];
    T given[each];
    TESSERAL_UNROLL()
    for (Index i = 0, token = first; i < each && token < logits.tokens; ++i, token += thread_count())
      given[i] = load(&from[token]);
    TESSERAL_UNROLL()
    for (Index i = 0, token = first; i < each && token < logits.tokens; ++i, token += thread_count()) {
      const double probability = std::exp(given[i] - of.largest - of.log_sum);
      const double excess = probability - of.uniform - (static_cast<double>(token) == of.target ? of.peak : 0);
      store(&to[token], static_cast<T>(of.weight == 0 ? 0 : of.weight * excess));
    }
  }

  Rows<T> logits;
  Rows<T> gradients;
  const LogitTerms* terms;
};

/// Whole warps, with about `each` tokens for a thread.
int threads_for(Index tokens, Index each, Index most) {
  return static_cast<int>(std::clamp<Index>(round_up(ceil_div(tokens, each), warp_lanes), warp_lanes, most));
}

}  // namespace

void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries, Stream stream) {
  with_float_type(logits.view.dtype(), [&]<class T>(T) {
    using Kernel = SummarizeSample<T>;
    const int threads = threads_for(logits.view.shape()[-1], 16, Kernel::most_threads);
    launch(stream, {static_cast<unsigned>(logits.samples.size()), threads, 2 * Kernel::join_bytes},
           Kernel{{logits.view, logits.samples}, terms, summaries});
  });
}

void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients, Stream stream) {
  with_float_type(logits.view.dtype(), [&]<class T>(T) {
    using Kernel = DifferentiateLogits<T>;
    const Index tokens = logits.view.shape()[-1];
    const int threads = threads_for(tokens, Kernel::each, Kernel::most_threads);
    const dim3 blocks(static_cast<unsigned>(ceil_div(tokens, Index{Kernel::each} * threads)),
                      static_cast<unsigned>(logits.samples.size()));
    launch(stream, {blocks, threads}, Kernel{{logits.view, logits.samples}, {gradients, logits.samples}, terms});
  });
}

}  // namespace tesseral::cuda
