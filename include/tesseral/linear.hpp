#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tesseral/group.hpp"
#include "tesseral/partition.hpp"
#include "tesseral/tensor.hpp"

namespace tesseral {

/// A rank's shard of a layer's weight and bias, or of their gradients, borrowed. Without a bias it is {weight}.
struct ParameterViews {
  View weight{};
  View bias{};
};

struct ConstParameterViews {
  ConstParameterViews(const ConstView& weight, const ConstView& bias = {}) : weight(weight), bias(bias) {}
  ConstParameterViews(const ParameterViews& views) : weight(views.weight), bias(views.bias) {}

  ConstView weight;
  ConstView bias;
};

/// The same, owned. It converts to either kind of views.
struct Parameters {
  Tensor weight;
  Tensor bias;

  operator ParameterViews() { return {weight.view(), bias.view()}; }
  operator ConstParameterViews() const { return {weight.view(), bias.view()}; }
};

/// Initial parameters. A value depends on the seed and its place in the whole matrix, so any group size gives the same
/// matrix. Give each layer a seed of its own.
struct Init {
  enum class Kind { zeros = 0, kaiming_uniform = 1, xavier_normal = 2 };

  static Init zeros() { return {}; }
  /// PyTorch's default, with a = sqrt(5): weight and bias are uniform within 1 / sqrt(in_features).
  static Init kaiming_uniform(std::uint64_t seed) { return {Kind::kaiming_uniform, seed}; }
  /// The weight is normal with variance 2 / (in_features + out_features), and the bias is 0.
  static Init xavier_normal(std::uint64_t seed) { return {Kind::xavier_normal, seed}; }

  Kind kind = Kind::zeros;
  std::uint64_t seed = 0;
};

/// How a whole weight is stored. GPT-2's checkpoints are in_out.
enum class WeightOrder { out_in = 0, in_out = 1 };

TESSERAL_API const char* name(Init::Kind kind) noexcept;
TESSERAL_API const char* name(WeightOrder order) noexcept;

struct BackwardOptions {
  /// Whether the parameters' gradients are added to what is there. The input's gradient is always overwritten.
  bool accumulate = false;
};

/// Consecutive features of the whole layer.
struct FeatureRun {
  Index offset = 0;
  Index count = 0;

  friend bool operator==(const FeatureRun&, const FeatureRun&) = default;
};

/// y = x W^T + b, with the weight W [out, in] divided over a group. It is what the three layers below have in common.
///
/// A layer holds workspace, but no parameters or activations. Activations have any number of dimensions, one of
/// which is the features. Copies refer to the same layer.
class TESSERAL_API ParallelLinear {
 public:
  // Without move operations, no layer is ever left empty.
  ParallelLinear(const ParallelLinear&) = default;
  ParallelLinear& operator=(const ParallelLinear&) = default;
  ~ParallelLinear() = default;

  const Group& group() const noexcept;
  DType dtype() const noexcept;
  bool has_bias() const noexcept;
  /// The whole layer's sizes.
  Index in_features() const noexcept;
  Index out_features() const noexcept;

  /// The features that x and y have on this rank.
  Index input_width() const noexcept;
  Index output_width() const noexcept;
  /// The shapes of this rank's shard.
  Shape weight_shape() const;
  Shape bias_shape() const;
  /// The rows of W that this rank's shard holds, in order. For a row layer they are columns.
  std::vector<FeatureRun> shard_features() const;

  /// This rank's shard. Zeros serve as gradients.
  Parameters make_parameters(const Init& init = {}) const;
  void initialize(const ParameterViews& parameters, const Init& init) const;
  /// Takes this rank's shard from whole tensors, which may be on the host or on the group's device.
  void load(const ConstParameterViews& whole, const ParameterViews& parameters,
            WeightOrder order = WeightOrder::out_in) const;
  /// Joins the shards into whole tensors on the group's device. A rank that does not need them passes {}. Collective.
  void gather(const ConstParameterViews& parameters, const ParameterViews& whole,
              WeightOrder order = WeightOrder::out_in) const;

  /// Collective.
  void forward(const ConstView& x, const ConstParameterViews& parameters, const View& y,
               const Execution& execution = {}) const;
  /// The gradients of the parameters and of x, from the gradient `dy` of y. Pass {} for any that is not needed.
  /// Where all ranks have the same y, they must pass the same dy. Collective.
  void backward(const ConstView& x, const ConstParameterViews& parameters, const ConstView& dy,
                const ParameterViews& gradients, const View& dx, const BackwardOptions& options = {},
                const Execution& execution = {}) const;

  struct State;

 protected:
  explicit ParallelLinear(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

 private:
  friend struct Internals;

  std::shared_ptr<State> state_;
};

/// What a column layer's output features are, which decides how they are divided.
struct ColumnLayout {
  enum class Kind { normal = 0, gate_up = 1, merged_qkv = 2, kv = 3 };

  /// One balanced run.
  static ColumnLayout normal() { return {}; }
  /// Two equal halves, gate then up. A rank gets the same features of each.
  static ColumnLayout gate_up() { return {.kind = Kind::gate_up}; }
  /// Q, K and V, in whole heads. A rank gets some KV heads and the query heads that use them. With more ranks than KV
  /// heads, consecutive ranks hold replicas of one and divide its query heads.
  static ColumnLayout merged_qkv(Index query_heads, Index kv_heads, Index head_size) {
    return {Kind::merged_qkv, query_heads, kv_heads, head_size};
  }
  /// K or V alone, divided or replicated in the same way.
  static ColumnLayout kv(Index kv_heads, Index head_size) { return {Kind::kv, 0, kv_heads, head_size}; }

  Kind kind = Kind::normal;
  Index query_heads = 0;
  Index kv_heads = 0;
  Index head_size = 0;
};

TESSERAL_API const char* name(ColumnLayout::Kind kind) noexcept;

struct ColumnOptions {
  DType dtype = DType::f64;
  bool bias = true;
  /// Where the features are in x and y: -1 for [..., C], and 1 for [B, C, lat, lon].
  int feature_dim = -1;
  /// Whether y has all features, in the whole layer's order, and not just this rank's.
  bool gather_output = false;
  ColumnLayout layout{};
  /// How the normal layout divides the output features. The default is balanced.
  std::optional<Partition> outputs{};
};

/// Divides the output features. Every rank passes the same x, and backward() sums dx over the group.
class TESSERAL_API ColumnParallelLinear : public ParallelLinear {
 public:
  /// Collective.
  ColumnParallelLinear(const Group& group, Index in_features, Index out_features, const ColumnOptions& options = {});
};

struct RowOptions {
  DType dtype = DType::f64;
  bool bias = true;
  int feature_dim = -1;
  /// When false, y is this rank's term of the sum, and only rank 0's has the bias.
  bool reduce_output = true;
  /// How the input features are divided. The default is balanced, like a column layer's output.
  std::optional<Partition> inputs{};
};

/// Divides the input features. Each rank passes its features of x. The bias and its gradient are the same on all ranks.
class TESSERAL_API RowParallelLinear : public ParallelLinear {
 public:
  /// Collective.
  RowParallelLinear(const Group& group, Index in_features, Index out_features, const RowOptions& options = {});
  /// Each rank gives the width of its own x, and in_features is their sum. Collective.
  static RowParallelLinear from_local_width(const Group& group, Index input_width, Index out_features,
                                            RowOptions options = {});
};

}  // namespace tesseral
