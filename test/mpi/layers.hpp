#pragma once

#include "mpi/world.hpp"
#include "reference/dense.hpp"

namespace test {

constexpr double layer_bound(DType dtype) { return dtype == DType::f32 ? 1e-5 : 1e-12; }

/// The whole layer's feature at each place of this rank's shard, or -1 for padding.
std::vector<Index> shard_indices(const ts::ParallelLinear& layer, Index stored);
std::vector<Index> all_indices(Index count);
/// Some columns of a row-major matrix, with `padding` for an index of -1.
Numbers columns_of(const Numbers& matrix, Index width, const std::vector<Index>& columns, double padding);

/// Noise that the layer's dtype holds exactly.
reference::DenseLayer random_dense(const ts::ParallelLinear& layer);
ts::Parameters loaded(const ts::ParallelLinear& layer, const reference::DenseLayer& dense);
/// The whole weight and then the bias.
Numbers gathered(const ts::ParallelLinear& layer, const ts::ConstParameterViews& shard);
Numbers concatenated(Numbers first, const Numbers& second);

}  // namespace test
