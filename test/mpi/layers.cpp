#include "mpi/layers.hpp"

#include <numeric>

namespace test {

std::vector<Index> shard_indices(const ts::ParallelLinear& layer, Index stored) {
  std::vector<Index> indices;
  for (const ts::FeatureRun run : layer.shard_features()) {
    for (Index i = 0; i < run.count; ++i) indices.push_back(run.offset + i);
  }
  indices.resize(stored, -1);
  return indices;
}

std::vector<Index> all_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Numbers columns_of(const Numbers& matrix, Index width, const std::vector<Index>& columns, double padding) {
  Numbers chosen;
  for (Index row = 0; row < std::ssize(matrix); row += width) {
    for (const Index column : columns) chosen.push_back(column < 0 ? padding : matrix[row + column]);
  }
  return chosen;
}

reference::DenseLayer random_dense(const ts::ParallelLinear& layer) {
  return {layer.in_features(), layer.out_features(),
          numbers(noise({layer.out_features(), layer.in_features()}, layer.dtype(), 11)),
          numbers(noise({layer.has_bias() ? layer.out_features() : 0}, layer.dtype(), 12))};
}

ts::Parameters loaded(const ts::ParallelLinear& layer, const reference::DenseLayer& dense) {
  ts::Parameters shard = layer.make_parameters();
  layer.load({tensor(dense.weight, {dense.out, dense.in}, layer.dtype()),
              layer.has_bias() ? tensor(dense.bias, {dense.out}, layer.dtype()) : ts::Tensor()},
             shard);
  return shard;
}

Numbers gathered(const ts::ParallelLinear& layer, const ts::ConstParameterViews& shard) {
  const ts::Device device = layer.group().device();
  ts::Parameters whole{
      filled(test::nan, {layer.out_features(), layer.in_features()}, layer.dtype(), device),
      layer.has_bias() ? filled(test::nan, {layer.out_features()}, layer.dtype(), device) : ts::Tensor()};
  layer.gather(shard, whole);
  return concatenated(numbers(whole.weight), layer.has_bias() ? numbers(whole.bias) : Numbers());
}

Numbers concatenated(Numbers first, const Numbers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace test
