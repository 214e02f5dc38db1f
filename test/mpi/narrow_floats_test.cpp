// The inputs are whole numbers whose sums float32 holds exactly and a narrow float does not. So the results are known
// to the bit, and any further rounding shows.

#include <cmath>

#include "mpi/layers.hpp"

using namespace test;

namespace {

constexpr std::array narrow_dtypes{DType::f16, DType::bf16};

Numbers whole_numbers(Index count, std::uint64_t seed) {
  Numbers values = numbers(noise({count}, DType::f64, seed));
  for (double& value : values) value = std::round(12 * value);
  return values;
}

Numbers rounded(const Numbers& values, DType dtype) { return numbers(tensor(values, {std::ssize(values)}, dtype)); }

/// A rank's term of bf16 travels in that type, and one of f16 unrounded. Their sum is rounded once.
Numbers exchanged_sum(const ts::Group& group, const Numbers& term, DType dtype) {
  ts::Tensor sum =
      tensor(dtype == DType::f16 ? term : rounded(term, dtype), {std::ssize(term)}, DType::f64, group.device());
  all_reduce(group, sum, sum);
  return rounded(numbers(sum), dtype);
}

Numbers only_columns(const Numbers& matrix, Index width, const std::vector<Index>& columns) {
  Numbers kept(matrix.size());
  for (Index row = 0; row < std::ssize(matrix); row += width) {
    for (const Index column : columns) kept[row + column] = matrix[row + column];
  }
  return kept;
}

/// [2, features, samples] on the device, from and to [2, samples, features]. No one matrix covers it.
class FeaturesFirst {
 public:
  FeaturesFirst(const ts::ParallelLinear& layer, Index samples, Index width, const Numbers& values = {})
      : stored_(filled(test::nan, {2, width, samples}, layer.dtype(), layer.group().device())) {
    if (!values.empty()) ts::copy(tensor(values, {2, samples, width}, layer.dtype()), view().transposed(1, 2));
  }
  ts::View view() { return stored_.view(); }
  Numbers values() { return numbers(view().transposed(1, 2)); }

 private:
  ts::Tensor stored_;
};

void check_exact_passes(const ts::ParallelLinear& layer, Index samples, bool divides_inputs) {
  const DType dtype = layer.dtype();
  const Index in = layer.in_features();
  const Index out = layer.out_features();
  CAPTURE(dtype, in, out, divides_inputs);
  const reference::DenseLayer dense{in, out, whole_numbers(in * out, 1), whole_numbers(out, 2)};
  const Numbers whole_x = whole_numbers(2 * samples * in, 3);
  const Numbers whole_dy = whole_numbers(2 * samples * out, 4);
  const std::vector<Index> own = shard_indices(layer, layer.weight_shape()[divides_inputs ? 1 : 0]);
  const std::vector<Index> inputs = divides_inputs ? own : all_indices(in);
  FeaturesFirst x(layer, samples, std::ssize(inputs), columns_of(whole_x, in, inputs, 0));
  FeaturesFirst dx(layer, samples, std::ssize(inputs));
  FeaturesFirst y(layer, samples, out);
  FeaturesFirst dy(layer, samples, out, whole_dy);
  const ts::Parameters parameters = loaded(layer, dense);
  ts::Parameters gradients = layer.make_parameters();
  layer.forward(x.view(), parameters, y.view());
  layer.backward(x.view(), parameters, dy.view(), gradients, dx.view());

  const reference::DenseGradients expected = backward(dense, whole_x, whole_dy);
  const Numbers exact = concatenated(expected.weight, expected.bias);
  CHECK(rounded(exact, dtype) != exact);
  CHECK(largest_difference(gathered(layer, gradients), rounded(exact, dtype)) == 0);
  if (divides_inputs) {
    const reference::DenseLayer part{in, out, dense.weight, world_rank() == 0 ? dense.bias : Numbers()};
    const Numbers term = forward(part, only_columns(whole_x, in, own));
    CHECK(largest_difference(y.values(), exchanged_sum(layer.group(), term, dtype)) == 0);
    CHECK(largest_difference(dx.values(), rounded(columns_of(expected.input, in, own, 0), dtype)) == 0);
  } else {
    const Numbers term = backward(dense, whole_x, only_columns(whole_dy, out, own)).input;
    CHECK(largest_difference(y.values(), rounded(forward(dense, whole_x), dtype)) == 0);
    CHECK(largest_difference(dx.values(), exchanged_sum(layer.group(), term, dtype)) == 0);
  }
}

}  // namespace

RANKS_CASE("narrow layers sum in float32, over tiles, sections and batches", "[layers]") {
  const ts::Group group = world();
  for (const DType dtype : narrow_dtypes) {
    for (const auto& [in, out, samples] : {std::array<Index, 3>{520, 22, 40}, {7, 1040, 40}, {5, 14, 530}}) {
      const ts::ColumnOptions fused{dtype, true, 1, true, ts::ColumnLayout::gate_up()};
      check_exact_passes(ts::ColumnParallelLinear(group, in, out, fused), samples, false);
      check_exact_passes(ts::RowParallelLinear(group, in, out, {dtype, true, 1}), samples, true);
    }
  }
}

RANKS_CASE("a float16 sum is right where a rank's term of it overflows", "[two][four]") {
  const ts::Group group = world();
  const Index ranks = world_size();
  // The first two ranks' terms are 90,000 and -89,700.
  Numbers factors(ranks);
  factors[0] = 300;
  factors[1] = -299;
  const auto on_device = [&](double value) { return filled(value, {1, 1}, DType::f16, group.device()); };
  ts::Tensor result = on_device(0);

  const ts::RowParallelLinear row(group, ranks, 1, {.dtype = DType::f16});
  row.forward(on_device(300), loaded(row, {ranks, 1, factors, {0}}), result);
  CHECK(numbers(result) == Numbers{300});

  const ts::ColumnParallelLinear column(group, 1, ranks, {.dtype = DType::f16});
  column.backward(on_device(1), loaded(column, {1, ranks, factors, Numbers(ranks)}), on_device(300), {}, result);
  CHECK(numbers(result) == Numbers{300});

  const ts::ColumnParallelLinear head(group, 1, 1, {.dtype = DType::f16, .layout = ts::ColumnLayout::kv(1, 1)});
  head.backward(on_device(300), head.make_parameters(), on_device(factors[world_rank()]), {result}, {});
  CHECK(numbers(result) == Numbers{300});
}

RANKS_CASE("narrow sums over the ranks are rounded once", "[collectives]") {
  const ts::Group group = world();
  // Rank 0's term is so large that each of the others alone would be lost.
  const auto term = [](int rank, Index i) { return static_cast<double>(rank == 0 ? 4096 : (i + rank) % 3); };
  for (const DType dtype : narrow_dtypes) {
    for (const Index size : {3, 1001, 12'000, 40'000 * std::min(world_size(), 4)}) {
      CAPTURE(dtype, size);
      std::array<double, 3> sums{};
      for (int i = 0; i < 3 * world_size(); ++i) sums[i % 3] += term(i / 3, i % 3);
      Numbers own(size);
      Numbers exact(size);
      for (Index i = 0; i < size; ++i) {
        own[i] = term(world_rank(), i);
        exact[i] = sums[i % 3];
      }
      const ts::Tensor expected = tensor(exact, {size}, dtype);
      ts::Tensor values = tensor(own, {size}, dtype, group.device());
      const ts::Sharding along{0, ts::Partition::balanced(size, world_size())};
      ts::Tensor part({along.partition.count(world_rank())}, dtype, group.device());
      reduce_scatter(group, values, part, along);
      CHECK(same_bits(part, expected.view().slice(0, along.partition.offset(world_rank()), part.shape()[0])));
      all_reduce(group, values, values);
      CHECK(same_bits(values, expected));
    }
  }
}

RANKS_CASE("a narrow head starts from the rounded float64 matrix, and rounds its loss once", "[layers]") {
  const ts::Group group = world();
  const ts::ParallelLMHead wide(group, 3, 11);
  const Numbers start = gathered(wide, wide.make_parameters(ts::Init::kaiming_uniform(5)));
  for (const DType dtype : narrow_dtypes) {
    const ts::ParallelLMHead head(group, 3, 11, {.dtype = dtype});
    CHECK(gathered(head, head.make_parameters(ts::Init::kaiming_uniform(5))) == rounded(start, dtype));
    const Numbers whole = numbers(noise({2, 11}, dtype, 6));
    const reference::Losses expected = reference::cross_entropy(whole, {10, 4}, 0);
    const std::vector<Index> own = shard_indices(head, head.output_width());
    const ts::Tensor logits =
        tensor(columns_of(whole, 11, own, test::nan), {2, std::ssize(own)}, dtype, group.device());
    const ts::Tensor targets = tensor({10, 4}, {2}, DType::i64, group.device());
    ts::Tensor loss({2}, dtype, group.device());
    ts::Tensor gradient(logits.shape(), dtype, group.device());
    head.cross_entropy(logits, targets, loss, {.reduction = ts::LossReduction::none});
    head.cross_entropy_backward(logits, targets, filled(1, {2}, dtype, group.device()), gradient,
                                {.reduction = ts::LossReduction::none});
    CHECK(numbers(loss) == rounded(expected.loss, dtype));
    CHECK(numbers(gradient) == rounded(columns_of(expected.gradient, 11, own, 0), dtype));
  }
}
