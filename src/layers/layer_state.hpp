#pragma once

#include <array>
#include <vector>

#include "backend/logits.hpp"
#include "comm/agreement.hpp"
#include "layers/matrix_products.hpp"
#include "tesseral/linear.hpp"

namespace tesseral {

/// Consecutive features of the divided dimension, of which each rank holds one run.
struct Section {
  Index first = 0;
  Partition runs;    ///< One part for each set of replicas.
  int replicas = 1;  ///< Consecutive ranks that hold the same run.

  Range features(int rank) const {
    return {first + runs.offset(rank / replicas), first + runs.offset(rank / replicas) + runs.count(rank / replicas)};
  }
  Range holders(int rank) const { return {round_down(rank, replicas), round_down(rank, replicas) + replicas}; }
  /// One replica speaks for all wherever a value must count once.
  bool leads(int rank) const { return rank % replicas == 0; }
};

/// Q, K and V.
inline constexpr std::size_t max_sections = 3;

/// What tells the layers apart.
struct LayerDesign {
  const char* name = "";
  DType dtype = DType::f64;
  bool bias = true;
  int feature_dim = -1;
  Index in_features = 0;
  Index out_features = 0;
  bool divides_inputs = false;
  /// Whether y is the whole layer's: gathered for a column layer, and summed for a row layer.
  bool whole_output = false;
  std::vector<Section> sections{};
};

/// One section's run on this rank.
struct ShardRun {
  const Section* section;
  Range features;  ///< In the whole layer.
  Range stored;    ///< In the shard.
};

/// The buffers of a head's loss, on the host and on the device.
struct LossBuffers {
  std::vector<std::int64_t> targets;
  std::vector<LogitTerms> terms;
  std::vector<LogitSummary> summaries;
  std::vector<double> values;
  Tensor device_terms;
  Tensor device_summaries;
  Tensor device_run;  ///< One batch of targets, values or indices.
};

struct ParallelLinear::State {
  State(const Group& group, LayerDesign design);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() = default;

  Backend& backend() const { return *state_of(group).backend; }
  /// The dimension of the weight that is divided.
  int divided_dim() const { return design.divides_inputs ? 1 : 0; }
  Shape weight_shape() const {
    return design.divides_inputs ? Shape{design.out_features, stored} : Shape{stored, design.in_features};
  }
  Shape whole_weight_shape(WeightOrder order) const {
    return order == WeightOrder::in_out ? Shape{design.in_features, design.out_features}
                                        : Shape{design.out_features, design.in_features};
  }
  Shape bias_shape() const { return {design.divides_inputs ? design.out_features : stored}; }
  Index input_width() const { return design.divides_inputs ? stored : design.in_features; }
  Index output_width() const { return design.divides_inputs || design.whole_output ? design.out_features : stored; }

  /// Checks a shard's views. With `optional`, either may be absent.
  void check_shard(const char* weight_name, const char* bias_name, const ConstParameterViews& shard,
                   bool optional = false) const;
  /// The same, and that they can be written.
  void check_writable_shard(const char* weight_name, const char* bias_name, const ParameterViews& shard,
                            bool optional = false) const;
  /// Zeros what lies past the rank's own features along `dim`, unless the view is absent.
  void zero_padding(const View& view, int dim, Stream stream) const;

  Group group;
  LayerDesign design;
  Index identity = 0;  ///< A hash of the constructor's arguments.
  std::vector<ShardRun> runs;
  Index owned = 0;   ///< The features of the divided dimension that this rank holds.
  Index stored = 0;  ///< The same, with padding.
  MatrixProducts products;
  /// For gradients that are exchanged before they are accumulated.
  Parameters exchanged;
  LossBuffers loss;
};

}  // namespace tesseral
