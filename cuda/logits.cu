#include <cmath>

#include "elementwise.hpp"
#include "launch.cuh"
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

  __device__ T& operator()(Index sample, Index token) const { return data[rows(first + sample) + token * stride]; }

  T* data;
  Indexer rows;
  Index first;
  Index stride;
  Index tokens;
};

/// Whether a logit takes the lead from an earlier one. A NaN does, and then keeps it.
__device__ bool overtakes(double logit, double largest) { return !std::isnan(largest) && !(logit <= largest); }

template <class T>
struct SummarizeLane {
  __device__ void operator()(Index lane, Index sample, Index /*z*/) const {
    LogitSummary own{-HUGE_VAL, 0, 0, 0, 0};
    for (Index token = lane; token < logits.tokens; token += logit_lanes) {
      const double logit = logits(sample, token);
      own.sum += logit;
      if (static_cast<double>(token) == terms[sample].target) own.of_target = logit;
      if (overtakes(logit, own.largest)) {
        own.largest = logit;
        own.largest_at = static_cast<double>(token);
      }
    }
    for (Index token = lane; token < logits.tokens && own.largest != -HUGE_VAL; token += logit_lanes)
      own.exponentials += std::exp(logits(sample, token) - own.largest);
    partial[sample * logit_lanes + lane] = own;
  }

  Rows<T> logits;
  const LogitTerms* terms;
  LogitSummary* partial;
};

struct JoinLanes {
  __device__ void operator()(Index sample, Index /*y*/, Index /*z*/) const {
    const LogitSummary* lanes = partial + sample * logit_lanes;
    LogitSummary all = lanes[0];
    for (Index lane = 1; lane < logit_lanes; ++lane) {
      const LogitSummary& next = lanes[lane];
      // The lanes interleave, so a tie goes by the token.
      if (overtakes(next.largest, all.largest) ||
          (!overtakes(all.largest, next.largest) && next.largest_at < all.largest_at)) {
        all.largest = next.largest;
        all.largest_at = next.largest_at;
      }
      all.sum += next.sum;
      all.of_target += next.of_target;
    }
    all.exponentials = 0;
    for (Index lane = 0; lane < logit_lanes && all.largest != -HUGE_VAL; ++lane)
      all.exponentials += lanes[lane].exponentials * std::exp(lanes[lane].largest - all.largest);
    summaries[sample] = all;
  }

  const LogitSummary* partial;
  LogitSummary* summaries;
};

template <class T>
struct Differentiate {
  __device__ void operator()(Index token, Index sample, Index /*z*/) const {
    const LogitTerms& of = terms[sample];
    const double probability = std::exp(logits(sample, token) - of.largest - of.log_sum);
    const double excess = probability - of.uniform - (static_cast<double>(token) == of.target ? of.peak : 0);
    gradients(sample, token) = static_cast<T>(of.weight == 0 ? 0 : of.weight * excess);
  }

  Rows<T> logits;
  Rows<T> gradients;
  const LogitTerms* terms;
};

}  // namespace

void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* partial, LogitSummary* summaries,
                      Stream stream) {
  const auto run = [&]<class T>(T) {
    launch(stream, {logit_lanes, logits.samples.size()}, Warp::row,
           SummarizeLane<T>{{logits.view, logits.samples}, terms, partial});
  };
  with_float_type(logits.view.dtype(), run);
  launch(stream, {logits.samples.size()}, Warp::row, JoinLanes{partial, summaries});
}

void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients, Stream stream) {
  const auto run = [&]<class T>(T) {
    launch(stream, {logits.view.shape()[-1], logits.samples.size()}, Warp::row,
           Differentiate<T>{{logits.view, logits.samples}, {gradients, logits.samples}, terms});
  };
  with_float_type(logits.view.dtype(), run);
}

}  // namespace tesseral::cuda
