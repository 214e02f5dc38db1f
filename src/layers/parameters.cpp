// Initializing shards, and moving between shards and whole tensors in memory.

#include <cmath>
#include <numbers>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "layers/gathered_features.hpp"
#include "layers/shard_parts.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral {
namespace {

using Layer = ParallelLinear::State;

/// A counter-based generator: SplitMix64's output at any position of a stream, without the positions before it.
class Noise {
 public:
  Noise(std::uint64_t seed, std::uint64_t stream) : key_(mix(mix(0, seed), stream)) {}

  /// In (0, 1).
  double uniform(Index position) const {
    const std::uint64_t bits = mix(0, key_ + static_cast<std::uint64_t>(position) * 0x9e3779b97f4a7c15ULL);
    return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
  }
  /// By Box and Muller's method.
  double normal(Index position) const {
    return std::sqrt(-2 * std::log(uniform(2 * position))) * std::cos(2 * std::numbers::pi * uniform(2 * position + 1));
  }

 private:
  std::uint64_t key_;
};

/// Writes `value(row, column)` of the whole matrix, through a small buffer on the host.
template <class T, class Value>
void generate(Backend& backend, const ShardPart& part, const Value& value) {
  constexpr Index batch = Index{1} << 16;
  const Index elements = part.view.shape().elements();
  std::vector<T> values(std::min(batch, elements));
  Index next = 0;
  for_each_batch(elements, batch, [&](Range some) {
    for_each_box(part.view, some, [&](const View& box) {
      for (Index i = 0; i < box.shape().elements(); ++i, ++next) {
        values[i] = static_cast<T>(
            value(part.rows.begin + next / part.columns.size(), part.columns.begin + next % part.columns.size()));
      }
      backend.copy(ConstView(values.data(), box.shape()), box, nullptr);
      backend.synchronize(nullptr);
    });
  });
}

/// Checks whole tensors, and returns the weight as [out, in].
template <class Views>
auto check_whole(const Layer& layer, const Views& whole, WeightOrder order, const ConstParameterViews& shard,
                 bool may_be_on_host) {
  const LayerDesign& design = layer.design;
  const auto check = [&](const char* argument, const ConstView& view, const Shape& shape) {
    if (!view.present()) fail(Status::invalid_argument, argument, " is an empty view; it must have shape ", shape);
    check_view(argument, view);
    check_dtype(argument, view, design.dtype);
    if (!may_be_on_host || !view.device().is_cpu()) layer.backend().check_location(argument, view);
    check_shape(argument, view, shape);
    check_disjoint(argument, view, "weight", shard.weight);
    check_disjoint(argument, view, "bias", shard.bias);
  };
  check_enum("order", order);
  const bool transposed = order == WeightOrder::in_out;
  check("the whole weight", whole.weight, layer.whole_weight_shape(order));
  if (design.bias) check("the whole bias", whole.bias, {design.out_features});
  if (!design.bias && whole.bias.present())
    fail(Status::invalid_argument, "the whole bias is given, and the layer has no bias; leave it out");
  return transposed ? whole.weight.transposed(0, 1) : whole.weight;
}

}  // namespace

const char* name(Init::Kind kind) noexcept { return enum_name(kind, {"zeros", "kaiming_uniform", "xavier_normal"}); }
const char* name(WeightOrder order) noexcept { return enum_name(order, {"out_in", "in_out"}); }

Parameters ParallelLinear::make_parameters(const Init& init) const {
  Parameters parameters{Tensor(weight_shape(), dtype(), group().device()),
                        has_bias() ? Tensor(bias_shape(), dtype(), group().device()) : Tensor()};
  if (init.kind != Init::Kind::zeros) initialize(parameters, init);
  return parameters;
}

void ParallelLinear::initialize(const ParameterViews& parameters, const Init& init) const {
  const DefaultFloatMode mode;
  const Layer& layer = state_of(*this);
  check_alone("initialize", [&] {
    check_enum("init", init.kind);
    layer.check_writable_shard("weight", "bias", parameters);
  });
  const double bound = 1 / std::sqrt(static_cast<double>(in_features()));
  const double deviation = std::sqrt(2 / static_cast<double>(in_features() + out_features()));
  const auto filler = [&](bool is_bias) {
    return [&, is_bias](const ShardPart& part) {
      const Noise noise(init.seed, is_bias ? 1 : 0);
      const auto value = [&](Index row, Index column) {
        const Index position = is_bias ? row : row * in_features() + column;
        if (init.kind == Init::Kind::kaiming_uniform) return bound * (2 * noise.uniform(position) - 1);
        return init.kind == Init::Kind::xavier_normal && !is_bias ? deviation * noise.normal(position) : 0.0;
      };
      with_float_type(dtype(), [&]<class T>(T) { generate<T>(layer.backend(), part, value); });
    };
  };
  for_each_weight_part(layer, parameters.weight, filler(false));
  for_each_bias_part(layer, parameters.bias, filler(true));
  finish_shard(layer, parameters);
}

void ParallelLinear::load(const ConstParameterViews& whole, const ParameterViews& parameters, WeightOrder order) const {
  const DefaultFloatMode mode;
  const Layer& layer = state_of(*this);
  ConstView weight;
  check_alone("load", [&] {
    layer.check_writable_shard("weight", "bias", parameters);
    weight = check_whole(layer, whole, order, parameters, true);
  });
  const auto take = [&](const ConstView& matrix, const ShardPart& part) {
    layer.backend().copy(slice_of(slice_of(matrix, 0, part.rows), 1, part.columns), part.view, nullptr);
  };
  for_each_weight_part(layer, parameters.weight, [&](const ShardPart& part) { take(weight, part); });
  for_each_bias_part(layer, parameters.bias, [&](const ShardPart& part) { take(as_column(whole.bias), part); });
  finish_shard(layer, parameters);
}

void ParallelLinear::gather(const ConstParameterViews& parameters, const ParameterViews& whole,
                            WeightOrder order) const {
  const DefaultFloatMode mode;
  const Layer& layer = state_of(*this);
  const bool wants = whole.weight.present() || whole.bias.present();
  View weight;
  std::string wanted_by;
  agree(group(), "gather", [&](Terms& terms) {
    wanted_by.reserve(group().size());
    layer.check_shard("weight", "bias", parameters);
    terms.add("which layer they call", layer.identity);
    if (!wants) return;
    weight = check_whole(layer, whole, order, parameters, false);
    check_writable("the whole weight", whole.weight);
    check_writable("the whole bias", whole.bias);
    check_disjoint("the whole bias", whole.bias, "the whole weight", whole.weight);
  });
  for (const std::string& flag : gather_texts(group(), "gather", wants ? "1" : "0")) wanted_by += flag;

  const Redistribution copies(group(), dtype(), Arrival::copy, {});
  const auto for_each_routing = [&](const auto& visit) {
    for (const ShardRun& run : layer.runs) {
      const int dim = layer.divided_dim();
      visit(GatheredFeatures(group(), *run.section, slice_of(parameters.weight, dim, run.stored), weight, dim,
                             wanted_by));
      if (has_bias() && dim == 0)
        visit(GatheredFeatures(group(), *run.section, slice_of(parameters.bias, 0, run.stored), whole.bias, 0,
                               wanted_by));
    }
  };
  agree(group(), "gather", [&](Terms&) { for_each_routing([&](const Routing& routing) { copies.reserve(routing); }); });
  for_each_routing([&](const Routing& routing) { copies.run(routing); });
  if (wants && has_bias() && layer.design.divides_inputs) layer.backend().copy(parameters.bias, whole.bias, nullptr);
  layer.backend().synchronize(nullptr);
}

}  // namespace tesseral
