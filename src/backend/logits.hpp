#pragma once

#include <cstdint>

#include "base/arithmetic.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

inline constexpr Index max_logit_samples = 4096;

/// Up to max_logit_samples samples of one rank's logits. The view is [..., tokens], without padding, and samples are
/// numbered row-major.
struct LogitRows {
  const ConstView& view;
  Range samples;
};

/// What one rank's logits of one sample add to the loss. Tokens count from the rank's first.
struct LogitSummary {
  double largest;       ///< -inf without tokens; NaN if any logit is.
  double largest_at;    ///< The first token that has it.
  double exponentials;  ///< The sum of exp(logit - largest).
  double sum;
  double of_target;  ///< The target's logit, or 0 if the rank does not have it.
};

/// For one sample: gradient = weight (exp(logit - largest - log_sum) - uniform - (at the target: peak)).
/// A sample whose weight is 0 gets zeros, whatever its logits.
struct LogitTerms {
  double target;  ///< Counted from the rank's first token, and possibly not on this rank.
  double largest;
  double log_sum;
  double weight;
  double uniform;
  double peak;
};

}  // namespace tesseral
