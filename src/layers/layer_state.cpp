#include "layers/layer_state.hpp"

#include "base/boxes.hpp"
#include "base/view_checks.hpp"

namespace tesseral {

ParallelLinear::State::State(const Group& group, LayerDesign layer_design)
    : group(group),
      design(std::move(layer_design)),
      products(state_of(group).backend, design.dtype, state_of(group).options.allow_tf32) {
  Index replicated = 0;
  backend().prepare_layers();
  for (const Section& section : design.sections) {
    const Range features = section.features(group.rank());
    runs.push_back({&section, features, {owned, owned + features.size()}});
    owned += features.size();
    stored += section.runs.stored(group.rank() / section.replicas);
    if (section.replicas > 1) replicated = features.size();
  }
  if (replicated > 0) exchanged.weight = Tensor({replicated, design.in_features}, design.dtype, group.device());
  exchanged.bias = Tensor({design.divides_inputs ? design.out_features : replicated}, design.dtype, group.device());
}

void ParallelLinear::State::check_shard(const char* weight_name, const char* bias_name,
                                        const ConstParameterViews& shard, bool optional) const {
  const auto check = [&](const char* argument, const ConstView& view, const Shape& shape) {
    if (optional && !view.present()) return;
    check_argument(group, argument, view, design.dtype);
    check_shape(argument, view, shape);
  };
  check(weight_name, shard.weight, weight_shape());
  if (design.bias) check(bias_name, shard.bias, bias_shape());
  if (!design.bias && shard.bias.present())
    fail(Status::invalid_argument, bias_name, " is given, and the layer has no bias; leave it out");
}

void ParallelLinear::State::check_writable_shard(const char* weight_name, const char* bias_name,
                                                 const ParameterViews& shard, bool optional) const {
  check_shard(weight_name, bias_name, shard, optional);
  check_writable(weight_name, shard.weight);
  check_writable(bias_name, shard.bias);
  check_disjoint(bias_name, shard.bias, weight_name, shard.weight);
}

void ParallelLinear::State::zero_padding(const View& view, int dim, Stream stream) const {
  if (view.present() && stored > owned) backend().zero(slice_of(view, dim, {owned, stored}), stream);
}

}  // namespace tesseral
