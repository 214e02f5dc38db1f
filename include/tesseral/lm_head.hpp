#pragma once

#include "tesseral/linear.hpp"

namespace tesseral {

/// The options of a ParallelLMHead.
struct LMHeadOptions {
  /// f32, f64, f16 or bf16.
  DType dtype = DType::f64;
  /// Whether the layer adds b.
  bool bias = true;
  /// Where the features are in x and in the logits.
  int feature_dim = -1;
  /// Whether the logits cover the whole vocabulary, without padding, and not just this rank's part.
  bool gather_output = false;
};

/// How the targets' losses are combined.
enum class LossReduction {
  mean = 0,  ///< Over the targets that are not ignored. With none left it is NaN, as in PyTorch, with zero gradients.
  sum = 1,   ///< Over the targets that are not ignored.
  none = 2,  ///< One loss for each target, and 0 for an ignored one.
};

/// The enumerator's name.
TESSERAL_API const char* name(LossReduction reduction) noexcept;

/// They mean what they do in PyTorch.
struct CrossEntropyOptions {
  /// Targets with this value do not count.
  Index ignore_index = -100;
  /// The share of the target's probability that is spread over the whole vocabulary, from 0 to 1.
  double label_smoothing = 0;
  /// How the targets' losses are combined.
  LossReduction reduction = LossReduction::mean;
};

/// A column layer onto a vocabulary, of which every rank stores ceil(vocabulary / ranks) rows.
/// Padding, in parameters, logits and gradients, is ignored on input and is 0 on output.
///
/// The functions below take logits as forward() writes them, and exchange only a few numbers for each sample. `targets`
/// and `indices` are i64, in the logits' shape without the features. All are collective, give every rank the same
/// result, and on a GPU wait for the stream.
class TESSERAL_API ParallelLMHead : public ParallelLinear {
 public:
  /// A layer from `in_features` onto `vocabulary` tokens. Collective.
  ParallelLMHead(const Group& group, Index in_features, Index vocabulary, const LMHeadOptions& options = {});

  /// The tokens that this rank's logits start with. The rest of them is padding.
  FeatureRun valid_range() const;

  /// The cross entropy of the logits' softmax, in nats. `loss` has the shape {}, or that of the targets if the
  /// reduction is none. A target that is neither a token nor ignored gives Error(invalid_argument).
  void cross_entropy(const ConstView& logits, const ConstView& targets, const View& loss,
                     const CrossEntropyOptions& options = {}, const Execution& execution = {}) const;
  /// The gradient of the logits, in their shape. `loss_gradient` has the loss's shape. Pass {} for ones.
  void cross_entropy_backward(const ConstView& logits, const ConstView& targets, const ConstView& loss_gradient,
                              const View& logits_gradient, const CrossEntropyOptions& options = {},
                              const Execution& execution = {}) const;
  /// The token with the largest logit, or the first of several. A NaN counts as the largest.
  void argmax(const ConstView& logits, const View& indices, const Execution& execution = {}) const;
};

}  // namespace tesseral
