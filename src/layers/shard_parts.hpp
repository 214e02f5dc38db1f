#pragma once

#include <array>

#include "base/boxes.hpp"
#include "layers/layer_state.hpp"

namespace tesseral {

/// A rectangle of a whole parameter that this rank holds. A bias counts as a matrix of one column.
struct ShardPart {
  Range rows;
  Range columns;
  View view;  ///< [rows, columns] of the shard.
};

template <class AnyView>
AnyView as_column(const AnyView& vector) {
  return {vector.data(), vector.dtype(), {vector.shape()[0], 1}, {vector.strides()[0], 1}, vector.device()};
}

template <class Visit>
void for_each_weight_part(const ParallelLinear::State& layer, const View& weight, const Visit& visit) {
  for (const ShardRun& run : layer.runs) {
    const View part = slice_of(weight, layer.divided_dim(), run.stored);
    visit(layer.design.divides_inputs ? ShardPart{{0, layer.design.out_features}, run.features, part}
                                      : ShardPart{run.features, {0, layer.design.in_features}, part});
  }
}

template <class Visit>
void for_each_bias_part(const ParallelLinear::State& layer, const View& bias, const Visit& visit) {
  if (!layer.design.bias) return;
  if (layer.design.divides_inputs) return visit(ShardPart{{0, layer.design.out_features}, {0, 1}, as_column(bias)});
  for (const ShardRun& run : layer.runs)
    visit(ShardPart{run.features, {0, 1}, as_column(slice_of(bias, 0, run.stored))});
}

/// Completes a shard whose parts have been written, on the default stream.
inline void finish_shard(const ParallelLinear::State& layer, const ParameterViews& shard) {
  layer.zero_padding(shard.weight, layer.divided_dim(), nullptr);
  if (!layer.design.divides_inputs) layer.zero_padding(shard.bias, 0, nullptr);
  layer.backend().synchronize(nullptr);
}

}  // namespace tesseral
