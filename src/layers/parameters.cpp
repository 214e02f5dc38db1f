// Initializing shards, and moving between shards and whole tensors in memory.

#include "backend/initial_values.hpp"
#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "layers/gathered_features.hpp"
#include "layers/shard_parts.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral {
namespace {

using Layer = ParallelLinear::State;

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
  const auto filler = [&](bool is_bias) {
    return [&, is_bias](const ShardPart& part) {
      const InitialValues values(init, in_features(), out_features(), is_bias);
      const auto value = [&](Index number) {
        const Index row = part.rows.begin + number / part.columns.size();
        return values(is_bias ? row : row * in_features() + part.columns.begin + number % part.columns.size());
      };
      with_float_type(dtype(), [&]<class T>(T) { generate<T>(layer.backend(), part.view, value); });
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
