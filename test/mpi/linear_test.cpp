#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "mpi/layers.hpp"
#include "support/allocations.hpp"
#include "support/draws.hpp"

using namespace test;

namespace {

enum class Storage { dense, halo, spaced };

/// An activation given as [samples, features], stored with its features along `dim`.
class Activation {
 public:
  Activation(const ts::ParallelLinear& layer, const ts::Shape& samples, int dim, Storage storage, Index width,
             const Numbers& values) {
    ts::Shape shape = samples.concat({width});
    const int position = dim < 0 ? dim + shape.size() : dim;
    for (int i = shape.size() - 1; i > position; --i) std::swap(shape[i], shape[i - 1]);
    ts::Shape outer = storage == Storage::spaced ? shape.concat({2}) : shape;
    for (int i = 0; storage == Storage::halo && i < shape.size(); ++i) outer[i] += 2;
    store_ = filled(test::nan, outer, layer.dtype(), layer.group().device());
    view_ = storage == Storage::spaced ? store_.view().select(-1, 1) : store_.view();
    for (int i = 0; storage == Storage::halo && i < shape.size(); ++i) view_ = view_.slice(i, 1, shape[i]);
    features_last_ = view_;
    for (int i = position; i + 1 < shape.size(); ++i) features_last_ = features_last_.transposed(i, i + 1);
    if (!values.empty()) ts::copy(tensor(values, features_last_.shape(), layer.dtype()), features_last_);
  }

  const ts::View& view() const { return view_; }
  Numbers values() const { return numbers(features_last_); }

 private:
  ts::Tensor store_;
  ts::View view_;
  ts::View features_last_;
};

struct Setting {
  DType dtype;
  bool bias;
  int dim;
  ts::Shape samples;
  Storage storage;
  /// All numbers are sixteenths, whose sums do not round. A shard of one cancelled sum has no bound on its relative
  /// error.
  bool is_exact = false;
};

std::vector<Setting> settings() {
  return {{DType::f64, true, -1, {7}, Storage::dense},       {DType::f32, true, -1, {2, 3, 4}, Storage::dense},
          {DType::f64, false, -1, {}, Storage::dense},       {DType::f64, true, 1, {2, 3, 5}, Storage::dense},
          {DType::f32, false, 1, {2, 3, 17}, Storage::halo}, {DType::f64, true, 0, {300}, Storage::spaced},
          {DType::f64, true, -1, {3, 2}, Storage::halo},     {DType::f64, true, 1, {0, 4}, Storage::dense}};
}

enum class Output { local, whole, partial };

Numbers summed(const ts::Group& group, const Numbers& values) {
  ts::Tensor sum = tensor(values, {std::ssize(values)}, DType::f64, group.device());
  all_reduce(group, sum, sum);
  return numbers(sum);
}

/// Forward, backward, and backward again with accumulation, against the dense layer.
void check_layer(const ts::ParallelLinear& layer, const Setting& setting, bool local_input, Output output) {
  CAPTURE(setting.dtype, setting.dim, to_string(setting.samples), setting.storage, output, layer.out_features());
  const double tolerance = setting.is_exact ? 0 : layer_bound(setting.dtype);
  const auto prepared = [&](Numbers values) {
    for (double& value : values) value = setting.is_exact ? std::round(16 * value) / 16 : value;
    return values;
  };
  reference::DenseLayer dense = random_dense(layer);
  for (Numbers* values : {&dense.weight, &dense.bias}) *values = prepared(*values);
  const Index samples = setting.samples.elements();
  const std::vector<Index> inputs = local_input ? shard_indices(layer, layer.input_width()) : all_indices(dense.in);
  const std::vector<Index> outputs =
      output == Output::local ? shard_indices(layer, layer.output_width()) : all_indices(dense.out);
  const auto activation = [&](const std::vector<Index>& features, const Numbers& values) {
    return Activation(layer, setting.samples, setting.dim, setting.storage, std::ssize(features), values);
  };

  const Numbers whole_x = prepared(numbers(noise({samples, dense.in}, setting.dtype, 1)));
  const Activation x = activation(inputs, columns_of(whole_x, dense.in, inputs, test::nan));
  const Activation y = activation(outputs, {});
  ts::Parameters parameters = loaded(layer, dense);
  const Index owned = std::ranges::count_if(outputs, [](Index feature) { return feature >= 0; });
  if (output == Output::local) fill(parameters.weight.view().slice(0, owned, layer.output_width() - owned), test::nan);
  layer.forward(x.view(), parameters, y.view());
  CHECK(relative_error(output == Output::partial ? summed(layer.group(), y.values()) : y.values(),
                       columns_of(forward(dense, whole_x), dense.out, outputs, 0)) <= tolerance);

  // Each rank's local output gets a gradient of its own, and those of replicas add up.
  Numbers whole_dy =
      prepared(numbers(noise({samples, dense.out}, setting.dtype, output == Output::local ? 2 + world_rank() : 2)));
  const Activation dy = activation(outputs, columns_of(whole_dy, dense.out, outputs, test::nan));
  if (output == Output::local) {
    for (Index i = 0; i < std::ssize(whole_dy); ++i)
      whole_dy[i] *= static_cast<double>(std::ranges::count(outputs, i % dense.out));
    whole_dy = summed(layer.group(), whole_dy);
  }
  const reference::DenseGradients expected = backward(dense, whole_x, whole_dy);
  ts::Parameters gradients = layer.make_parameters();
  fill(gradients.weight, test::nan);
  if (layer.has_bias()) fill(gradients.bias, test::nan);
  for (const double times : {1, 2}) {
    const Activation dx = activation(inputs, {});
    layer.backward(x.view(), parameters, dy.view(), gradients, dx.view(), {.accumulate = times == 2});
    CHECK(relative_error(dx.values(), columns_of(expected.input, dense.in, inputs, 0)) <= tolerance);
    reference::DenseLayer scaled{dense.in, dense.out, expected.weight, expected.bias};
    for (Numbers* values : {&scaled.weight, &scaled.bias})
      std::ranges::for_each(*values, [&](double& value) { value *= times; });
    const ts::Parameters shard = loaded(layer, scaled);
    CHECK(relative_error(numbers(gradients.weight), numbers(shard.weight)) <= tolerance);
    if (layer.has_bias()) CHECK(relative_error(numbers(gradients.bias), numbers(shard.bias)) <= tolerance);
    CHECK(relative_error(gathered(layer, gradients), concatenated(scaled.weight, scaled.bias)) <= tolerance);
  }
}

/// A column layer, tanh and a row layer, with the loss sum of y^2 / 2.
struct Network {
  ts::ColumnParallelLinear up;
  ts::RowParallelLinear down;

  struct Result {
    Numbers y;
    Numbers gradient;  ///< Of x, the first weight and bias, and the second, like the argument of run().
  };

  Result run(const Numbers& all, Index samples) const {
    const ts::Device device = up.group().device();
    auto next = all.begin();
    const auto take = [&](Index count) {
      next += count;
      return Numbers(next - count, next);
    };
    const Index width = up.in_features();
    const Index hidden = up.out_features();
    const ts::Tensor x = tensor(take(samples * width), {samples, width}, DType::f64, device);
    const ts::Parameters first = loaded(up, {width, hidden, take(hidden * width), take(hidden)});
    const ts::Parameters second = loaded(down, {hidden, width, take(hidden * width), take(width)});
    ts::Tensor inner({samples, up.output_width()}, DType::f64, device);
    ts::Tensor y(x.shape(), DType::f64, device);
    ts::Tensor dx(x.shape(), DType::f64, device);
    up.forward(x, first, inner);
    Numbers squashed = numbers(inner);
    for (double& value : squashed) value = std::tanh(value);
    const ts::Tensor activated = tensor(squashed, inner.shape(), DType::f64, device);
    down.forward(activated, second, y);
    std::array<ts::Parameters, 2> gradients{up.make_parameters(), down.make_parameters()};
    down.backward(activated, second, y, gradients[1], inner);
    std::ranges::transform(numbers(inner), squashed, squashed.begin(),
                           [](double gradient, double value) { return gradient * (1 - value * value); });
    up.backward(x, first, tensor(squashed, inner.shape(), DType::f64, device), gradients[0], dx);
    const Numbers so_far = concatenated(numbers(dx), gathered(up, gradients[0]));
    return {numbers(y), concatenated(so_far, gathered(down, gradients[1]))};
  }
};

ts::Tensor constant(const ts::Group& group, double value, Index width = 1) {
  return filled(value, {1, width}, DType::f64, group.device());
}

}  // namespace

RANKS_CASE("column layers of every layout match the dense layer", "[layers]") {
  const ts::Group group = world();
  const Index kv_heads = world_size() % 2 == 0 ? 2 : 1;
  const std::vector<std::pair<ts::ColumnLayout, Index>> layouts{
      {ts::ColumnLayout::normal(), 10},
      {ts::ColumnLayout::normal(), 3},
      {ts::ColumnLayout::gate_up(), 10},
      {ts::ColumnLayout::merged_qkv(14, 7, 2), 56},
      {ts::ColumnLayout::merged_qkv(2 * kv_heads, kv_heads, 3), 12 * kv_heads},
      {ts::ColumnLayout::kv(1, 4), 4}};
  for (const Setting& setting : settings()) {
    for (const auto& [layout, out] : layouts) {
      for (const bool gather : {false, true}) {
        CAPTURE(layout.kind);
        check_layer(ts::ColumnParallelLinear(group, 6, out, {setting.dtype, setting.bias, setting.dim, gather, layout}),
                    setting, false, gather ? Output::whole : Output::local);
      }
    }
  }
}

RANKS_CASE("row layers and heads match the dense layer", "[layers]") {
  const ts::Group group = world();
  for (const Setting& setting : settings()) {
    for (const bool whole : {true, false}) {
      ts::RowOptions options{setting.dtype, setting.bias, setting.dim, whole};
      const Output output = whole ? Output::whole : Output::partial;
      check_layer(ts::RowParallelLinear(group, 5, 4, options), setting, true, output);
      check_layer(ts::RowParallelLinear::from_local_width(group, 1 + world_rank() % 3, 4, options), setting, true,
                  output);
      options.inputs = ts::Partition::padded(5, world_size());
      check_layer(ts::RowParallelLinear(group, 5, 4, options), setting, true, output);
      check_layer(ts::ParallelLMHead(group, 4, 5, {setting.dtype, setting.bias, setting.dim, whole}), setting, false,
                  whole ? Output::whole : Output::local);
    }
  }
}

RANKS_CASE("layers larger than a tile and a short sum match the dense layer", "[layers]") {
  const ts::Group group = world();
  check_layer(ts::ColumnParallelLinear(group, 260, 270, {.gather_output = true}),
              {DType::f64, true, -1, {33}, Storage::spaced}, false, Output::whole);
  check_layer(ts::RowParallelLinear(group, 3, 2), {DType::f64, true, -1, {33'000}, Storage::dense}, true,
              Output::whole);
}

RANKS_CASE("a column and a row layer with uneven shards match finite differences", "[layers]") {
  const ts::Group group = world();
  for (const Index hidden : {3, 5, 10}) {
    const Network network{{group, 3, hidden}, {group, hidden, 3}};
    const Numbers point = numbers(noise({6 + 7 * hidden + 3}, DType::f64, 1));
    const Numbers gradient = network.run(point, 2).gradient;
    Numbers differences;
    for (std::size_t i = 0; i < point.size(); ++i) {
      const auto loss_at = [&](double step) {
        Numbers moved = point;
        moved[i] += step;
        const Numbers y = network.run(moved, 2).y;
        return dot(y, y) / 2;
      };
      differences.push_back((loss_at(1e-5) - loss_at(-1e-5)) / 2e-5);
    }
    CHECK(relative_error(gradient, differences) <= 1e-8);
  }
}

RANKS_CASE("a column and a row layer match PyTorch", "[layers]") {
  const auto fixture = nlohmann::json::parse(std::ifstream(fixture_path("layers.json")))["network"];
  const ts::Group group = world();
  const Network network{{group, fixture["width"], fixture["hidden"]}, {group, fixture["hidden"], fixture["width"]}};
  const Network::Result result = network.run(fixture["inputs"], fixture["samples"]);
  CHECK(relative_error(result.y, fixture["output"]) <= 1e-12);
  CHECK(relative_error(result.gradient, fixture["gradients"]) <= 1e-12);
}

RANKS_CASE("a gathered output's gradient is sliced, not summed", "[two]") {
  const ts::Group group = world();
  const ts::ColumnParallelLinear layer(group, 1, 2, {.bias = false, .gather_output = true});
  ts::Parameters gradients = layer.make_parameters();
  ts::Tensor dx = constant(group, 0);
  layer.backward(constant(group, 3), loaded(layer, {1, 2, {1, 2}, {}}), constant(group, 1, 2), gradients, dx);
  CHECK(gathered(layer, gradients) == Numbers{3, 3});
  CHECK(numbers(dx) == Numbers{3});
}

RANKS_CASE("replicas of a KV head sum their gradients", "[two]") {
  const ts::Group group = world();
  const ts::ColumnParallelLinear layer(group, 1, 1, {.bias = false, .layout = ts::ColumnLayout::kv(1, 1)});
  const ts::Parameters parameters = loaded(layer, {1, 1, {1}, {}});
  ts::Parameters gradients = layer.make_parameters();
  ts::Tensor dx = constant(group, 0);
  layer.backward(constant(group, 1), parameters, constant(group, 1 + world_rank()), gradients, {});
  layer.backward(constant(group, 1), parameters, constant(group, 1 + world_rank()), {}, dx);
  CHECK(numbers(gradients.weight) == Numbers{3});
  CHECK(numbers(dx) == Numbers{3});
}

RANKS_CASE("fused layouts give each rank matching rows of every section", "[two]") {
  using Runs = std::vector<ts::FeatureRun>;
  const ts::Group group = world();
  const ts::ColumnParallelLinear qkv(group, 1, 24, {.layout = ts::ColumnLayout::merged_qkv(4, 2, 3)});
  CHECK(qkv.shard_features() == (world_rank() == 0 ? Runs{{0, 6}, {12, 3}, {18, 3}} : Runs{{6, 6}, {15, 3}, {21, 3}}));
  const ts::ColumnParallelLinear gate_up(group, 1, 10, {.bias = false, .layout = ts::ColumnLayout::gate_up()});
  CHECK(numbers(loaded(gate_up, {1, 10, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {}}).weight) ==
        (world_rank() == 0 ? Numbers{0, 1, 2, 5, 6, 7} : Numbers{3, 4, 8, 9}));
  const ts::ColumnParallelLinear uneven(group, 1, 12, {.layout = ts::ColumnLayout::merged_qkv(6, 3, 1)});
  CHECK(uneven.shard_features() == (world_rank() == 0 ? Runs{{0, 4}, {6, 2}, {9, 2}} : Runs{{4, 2}, {8, 1}, {11, 1}}));
}

RANKS_CASE("consecutive ranks share a KV head", "[four]") {
  const ts::Group group = world();
  const ts::ColumnParallelLinear layer(group, 1, 2, {.layout = ts::ColumnLayout::kv(2, 1)});
  CHECK(layer.shard_features()[0].offset == std::array{0, 0, 1, 1}.at(world_rank()));
  CHECK_REFUSED_TOGETHER(ts::ColumnParallelLinear(group, 1, 3, {.layout = ts::ColumnLayout::kv(3, 1)}),
                         invalid_argument, "kv_heads is 3", "4 ranks");
}

RANKS_CASE("a row layer's bias counts once, before and after a step", "[four]") {
  const ts::Group group = world();
  const ts::RowParallelLinear layer(group, 4, 1);
  ts::Parameters parameters = loaded(layer, {4, 1, {0, 0, 0, 0}, {1}});
  ts::Parameters gradients = layer.make_parameters();
  ts::Tensor y = constant(group, 0);
  layer.forward(constant(group, 0), parameters, y);
  CHECK(numbers(y) == Numbers{1});
  layer.backward(constant(group, 0), parameters, constant(group, 1), gradients, {});
  fill(parameters.bias, numbers(parameters.bias)[0] - 0.1 * numbers(gradients.bias)[0]);
  layer.forward(constant(group, 0), parameters, y);
  CHECK(numbers(y) == Numbers{0.9});

  const ts::RowParallelLinear unsummed(group, 4, 1, {.reduce_output = false});
  unsummed.forward(constant(group, 0), parameters, y);
  CHECK(numbers(y) == Numbers{world_rank() == 0 ? 0.9 : 0});
  unsummed.backward(constant(group, 0), parameters, constant(group, 5 + world_rank()), gradients, {});
  CHECK(numbers(gradients.bias) == Numbers{5});
}

RANKS_CASE("a seed gives one matrix at any group size, from the whole layer's fans", "[layers]") {
  const auto whole = [](const ts::ParallelLinear& layer, const ts::Init& init) {
    return gathered(layer, layer.make_parameters(init));
  };
  const ts::Group group = world();
  const ts::RowParallelLinear alone(ts::Group::self(), 4096, 64);
  const Numbers xavier = whole(ts::RowParallelLinear(group, 4096, 64), ts::Init::xavier_normal(7));
  CHECK(xavier == whole(alone, ts::Init::xavier_normal(7)));
  CHECK(std::abs(std::sqrt(dot(xavier, xavier) / (4096 * 64)) / 0.02193 - 1) < 0.005);
  CHECK(Numbers(xavier.end() - 64, xavier.end()) == Numbers(64));
  CHECK(std::abs(dot(xavier, whole(alone, ts::Init::xavier_normal(8))) / dot(xavier, xavier)) < 0.01);

  const Numbers kaiming = whole(ts::ColumnParallelLinear(group, 4096, 64, {.layout = ts::ColumnLayout::gate_up()}),
                                ts::Init::kaiming_uniform(7));
  CHECK(kaiming == whole(alone, ts::Init::kaiming_uniform(7)));
  CHECK(largest_difference(kaiming, Numbers(kaiming.size())) < 1.0 / 64);
  CHECK(std::abs(dot(kaiming, kaiming) / (4097 * 64) * 3 * 4096 - 1) < 0.01);
  CHECK(largest_difference({kaiming.end() - 64, kaiming.end()}, Numbers(64)) > 0.9 / 64);
}

RANKS_CASE("a rank holds only its shard, and later passes allocate nothing", "[memory]") {
  const ts::Group group = world();
  const std::size_t bytes = allocated_bytes();
  const ts::ColumnParallelLinear layer(group, 1024, 4096, {.dtype = DType::f32});
  ts::Parameters parameters = layer.make_parameters(ts::Init::kaiming_uniform(1));
  CHECK(static_cast<Index>(allocated_bytes() - bytes) < 4 * 1024 * 4096 / world_size() + 2000000);
  ts::Parameters gradients = layer.make_parameters();
  const ts::Tensor x({8, 1024}, DType::f32);
  ts::Tensor y({8, layer.output_width()}, DType::f32);
  ts::Tensor dx({8, 1024}, DType::f32);
  layer.backward(x, parameters, y, gradients, dx);
  const std::size_t calls = allocation_count();
  layer.forward(x, parameters, y);
  layer.backward(x, parameters, y, gradients, dx);
  const std::size_t later = allocation_count() - calls;
  CHECK(later == 0);
}

RANKS_CASE("a bad layer or pass on one rank fails on all", "[faults]") {
  const ts::Group group = world();
  const bool faulty = world_rank() == 2;
  CHECK_REFUSED_TOGETHER(ts::ColumnParallelLinear(group, 4, faulty ? 9 : 8), ranks_disagree, "out_features",
                         "rank 2 has 9");
  CHECK_REFUSED_TOGETHER(ts::ColumnParallelLinear(group, 4, 9, {.layout = ts::ColumnLayout::gate_up()}),
                         invalid_argument, "halves");
  CHECK_REFUSED_TOGETHER(ts::ColumnParallelLinear(group, 4, 9, {.layout = ts::ColumnLayout::merged_qkv(4, 2, 3)}),
                         invalid_argument, "need 24");
  CHECK_REFUSED_TOGETHER(ts::ColumnParallelLinear(group, 4, 7, {.layout = ts::ColumnLayout::merged_qkv(3, 2, 1)}),
                         invalid_argument, "multiple");
  CHECK_REFUSED_TOGETHER(ts::RowParallelLinear(group, 4, faulty ? 0 : 1), invalid_argument,
                         "rank 2: out_features is 0");
  CHECK_REFUSED_TOGETHER(ts::RowParallelLinear::from_local_width(group, faulty ? -1 : 1, 1), invalid_argument,
                         "input_width is -1");
  const ts::RowParallelLinear layer(group, 8, 2);
  const ts::Parameters parameters = layer.make_parameters();
  ts::Parameters gradients = layer.make_parameters();
  ts::Tensor x = constant(group, 1, 2);
  ts::Tensor y = constant(group, 1, 2);
  ts::Tensor dx = constant(group, 1, 2);
  CHECK_REFUSED_TOGETHER(layer.forward(constant(group, 1, faulty ? 8 : 2), parameters, y), shape_mismatch, "rank 2: x",
                         "[1, 8]", "[1, 2]");
  CHECK_REFUSED_TOGETHER(layer.forward(x, parameters, faulty ? x : y), overlap, "y shares memory with x");
  CHECK_REFUSED_TOGETHER(layer.forward(x, {parameters.weight, faulty ? ts::ConstView() : parameters.bias.view()}, y),
                         invalid_argument, "rank 2: bias");
  CHECK_REFUSED_TOGETHER(layer.backward(x, parameters, y, gradients, faulty ? ts::View() : dx.view()), ranks_disagree,
                         "dx");
  CHECK_REFUSED(layer.load({ts::Tensor({8, 2}, DType::f64), parameters.bias}, gradients), shape_mismatch,
                "whole weight", "[8, 2]", "[2, 8]");
  check_layer(layer, settings()[0], true, Output::whole);
}

RANKS_CASE("random layers match the dense layer", "[properties]") {
  const ts::Group group = world();
  for_each_draw([&](Draw& draw) {
    ts::Shape samples;
    for (Index dim = draw.between(0, 3); dim > 0; --dim) samples.push_back(draw.size(draw.one_in(10) ? 0 : 2, 9));
    Setting setting{draw.among(both_precisions), draw.one_in(2),
                    static_cast<int>(draw.between(-samples.size() - 1, samples.size())), samples,
                    static_cast<Storage>(draw.between(0, 2))};
    setting.is_exact = setting.dtype == DType::f32;
    const Index inputs = draw.size(1, 40);
    const Index outputs = draw.size(1, 40);
    const bool joins = draw.one_in(2);
    const Output output = joins ? Output::whole : Output::local;
    if (draw.one_in(3)) {
      const ts::RowOptions options{setting.dtype, setting.bias, setting.dim, joins,
                                   draw.partition(inputs, group.size())};
      check_layer(ts::RowParallelLinear(group, inputs, outputs, options), setting, true,
                  joins ? Output::whole : Output::partial);
    } else if (draw.one_in(3)) {
      check_layer(ts::ParallelLMHead(group, inputs, outputs, {setting.dtype, setting.bias, setting.dim, joins}),
                  setting, false, output);
    } else {
      const ts::ColumnLayout layout =
          outputs % 2 == 0 && draw.one_in(2) ? ts::ColumnLayout::gate_up() : ts::ColumnLayout::normal();
      check_layer(
          ts::ColumnParallelLinear(group, inputs, outputs, {setting.dtype, setting.bias, setting.dim, joins, layout}),
          setting, false, output);
    }
  });
}
