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
  View weight{};  ///< In the shape ParallelLinear::weight_shape().
  View bias{};    ///< In the shape ParallelLinear::bias_shape(), or left out.
};

/// A weight and a bias that are only read.
struct ConstParameterViews {
  /// A layer without a bias leaves it out.
  ConstParameterViews(const ConstView& weight, const ConstView& bias = {}) : weight(weight), bias(bias) {}
  /// The same arrays.
  ConstParameterViews(const ParameterViews& views) : weight(views.weight), bias(views.bias) {}

  ConstView weight;  ///< As in ParameterViews.
  ConstView bias;    ///< As in ParameterViews.
};

/// A weight and a bias that own their memory.
struct Parameters {
  Tensor weight;  ///< As in ParameterViews.
  Tensor bias;    ///< As in ParameterViews.

  /// Borrows both, to be written.
  operator ParameterViews() { return {weight.view(), bias.view()}; }
  /// Borrows both, to be read.
  operator ConstParameterViews() const { return {weight.view(), bias.view()}; }
};

/// Initial parameters. A value depends on the seed and its place in the whole matrix, so any group size gives the same
/// matrix. Give each layer a seed of its own.
struct Init {
  /// The distributions, which the functions below describe.
  enum class Kind { zeros = 0, kaiming_uniform = 1, xavier_normal = 2 };

  /// Weight and bias are 0.
  static Init zeros() { return {}; }
  /// PyTorch's default, with a = sqrt(5): weight and bias are uniform within 1 / sqrt(in_features).
  static Init kaiming_uniform(std::uint64_t seed) { return {Kind::kaiming_uniform, seed}; }
  /// The weight is normal with variance 2 / (in_features + out_features), and the bias is 0.
  static Init xavier_normal(std::uint64_t seed) { return {Kind::xavier_normal, seed}; }

  Kind kind = Kind::zeros;  ///< The distribution.
  std::uint64_t seed = 0;   ///< The same on all ranks.
};

/// How a whole weight is stored. GPT-2's checkpoints are in_out.
enum class WeightOrder { out_in = 0, in_out = 1 };

/// The enumerator's name.
TESSERAL_API const char* name(Init::Kind kind) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(WeightOrder order) noexcept;

/// How a backward pass writes its gradients.
struct BackwardOptions {
  /// Whether the parameters' gradients are added to what is there. The input's gradient is always overwritten.
  bool accumulate = false;
};

/// Consecutive features of the whole layer.
struct FeatureRun {
  Index offset = 0;  ///< The first one, from 0.
  Index count = 0;   ///< How many they are.

  friend bool operator==(const FeatureRun&, const FeatureRun&) = default;
};

/// y = x W^T + b, with the weight W [out, in] divided over a group. It is what the three layers below have in common.
///
/// A layer holds workspace, but no parameters or activations. Activations have any number of dimensions, one of which
/// is the features. Copies refer to the same layer.
///
/// All arrays have the layer's dtype. Only the calls that say so are collective. Feature counts are from 1 to 2^31 - 1.
class TESSERAL_API ParallelLinear {
 public:
  // Without move operations, no layer is ever left empty.
  ParallelLinear(const ParallelLinear&) = default;
  ParallelLinear& operator=(const ParallelLinear&) = default;
  ~ParallelLinear() = default;

  /// The ranks that share the weight.
  const Group& group() const noexcept;
  /// The type of parameters, activations and gradients.
  DType dtype() const noexcept;
  /// Whether the layer adds b.
  bool has_bias() const noexcept;
  /// The inputs of the whole layer.
  Index in_features() const noexcept;
  /// The outputs of the whole layer.
  Index out_features() const noexcept;

  /// The features that x has on this rank.
  Index input_width() const noexcept;
  /// The features that y has on this rank.
  Index output_width() const noexcept;
  /// The [rows, columns] of this rank's shard of W.
  Shape weight_shape() const;
  /// The [rows] of this rank's shard of b.
  Shape bias_shape() const;
  /// The rows of W that this rank's shard holds, in order. For a row layer they are columns.
  std::vector<FeatureRun> shard_features() const;

  /// Allocates and initializes this rank's shard, on the group's device. Zeros serve as gradients.
  Parameters make_parameters(const Init& init = {}) const;
  /// Overwrites this rank's shard with initial values.
  void initialize(const ParameterViews& parameters, const Init& init) const;
  /// Takes this rank's shard from a whole weight and bias [out], which may be on the host or on the group's device.
  void load(const ConstParameterViews& whole, const ParameterViews& parameters,
            WeightOrder order = WeightOrder::out_in) const;
  /// Joins the shards into whole tensors on the group's device. A rank that does not need them passes {}. Collective.
  void gather(const ConstParameterViews& parameters, const ParameterViews& whole,
              WeightOrder order = WeightOrder::out_in) const;

  /// Computes y. Along the features, x has input_width() entries and y has output_width(). Their other dimensions are
  /// equal. Collective.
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
  /// The arrangements, which the functions below describe.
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

  Kind kind = Kind::normal;  ///< The arrangement. Other languages call this option `layout`.
  Index query_heads = 0;     ///< A multiple of kv_heads, for merged_qkv.
  Index kv_heads = 0;        ///< For merged_qkv and kv. More ranks than heads must be a multiple of them.
  Index head_size = 0;       ///< The features of one head.
};

/// The enumerator's name.
TESSERAL_API const char* name(ColumnLayout::Kind kind) noexcept;

/// The options of a ColumnParallelLinear.
struct ColumnOptions {
  /// f32, f64, f16 or bf16.
  DType dtype = DType::f64;
  /// Whether the layer adds b.
  bool bias = true;
  /// Where the features are in x and y: -1 for [..., C], and 1 for [B, C, lat, lon].
  int feature_dim = -1;
  /// Whether y has all features, in the whole layer's order, and not just this rank's.
  bool gather_output = false;
  /// What the output features are.
  ColumnLayout layout{};
  /// How the normal layout divides the output features. The default is balanced.
  std::optional<Partition> outputs{};
};

/// Divides the output features. Every rank passes the same x, and backward() sums dx over the group.
class TESSERAL_API ColumnParallelLinear : public ParallelLinear {
 public:
  /// The sizes are the whole layer's. Throws Error(invalid_argument) if they do not fit the layout. Collective.
  ColumnParallelLinear(const Group& group, Index in_features, Index out_features, const ColumnOptions& options = {});
};

/// The options of a RowParallelLinear.
struct RowOptions {
  /// f32, f64, f16 or bf16.
  DType dtype = DType::f64;
  /// Whether the layer adds b.
  bool bias = true;
  /// Where the features are in x and y: -1 for [..., C], and 1 for [B, C, lat, lon].
  int feature_dim = -1;
  /// Whether y is summed over the ranks. If not, it is this rank's term of the sum, and only rank 0's has the bias.
  bool reduce_output = true;
  /// How the input features are divided. The default is balanced, like a column layer's output.
  std::optional<Partition> inputs{};
};

/// Divides the input features. Each rank passes its features of x. The bias and its gradient are the same on all ranks.
class TESSERAL_API RowParallelLinear : public ParallelLinear {
 public:
  /// The sizes are the whole layer's. Collective.
  RowParallelLinear(const Group& group, Index in_features, Index out_features, const RowOptions& options = {});
  /// Each rank gives the width of its own x, and in_features is their sum. Collective.
  static RowParallelLinear from_local_width(const Group& group, Index input_width, Index out_features,
                                            RowOptions options = {});
};

}  // namespace tesseral
