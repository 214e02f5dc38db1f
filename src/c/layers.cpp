#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

template <class Layer, class Options>
tesseral_status create(const char* name, Options (*read_options)(DType, const Settings&), const tesseral_group* group,
                       Index in_features, Index out_features, tesseral_dtype dtype, const tesseral_options* options,
                       tesseral_linear** layer) {
  return constructing(layer, [&] {
    const Group& ranks = required("group", group).value;
    const Call call(name, ranks, CallKind::setup);
    auto result = call.result("layer", layer);
    const Options read = call.read([&] { return read_options(static_cast<DType>(dtype), settings_of(options)); });
    result.fill(Layer(ranks, in_features, out_features, read));
  });
}

template <class Body>
tesseral_status run(const char* name, CallKind kind, const tesseral_linear* layer, const Body& body) {
  return guarded([&] {
    const ParallelLinear& own = required("layer", layer).value;
    body(own, Call(name, own.group(), kind));
  });
}

ParameterViews pair_of(const Call& call, const tesseral_view* weight, const tesseral_view* bias) {
  return {call.view("a weight", weight), call.view("a bias", bias)};
}

}  // namespace

tesseral_status tesseral_column_linear_create(const tesseral_group* group, int64_t in_features, int64_t out_features,
                                              tesseral_dtype dtype, const tesseral_options* options,
                                              tesseral_linear** layer) {
  return create<ColumnParallelLinear>("ColumnParallelLinear", column_options, group, in_features, out_features, dtype,
                                      options, layer);
}

tesseral_status tesseral_row_linear_create(const tesseral_group* group, int64_t in_features, int64_t out_features,
                                           tesseral_dtype dtype, const tesseral_options* options,
                                           tesseral_linear** layer) {
  return create<RowParallelLinear>("RowParallelLinear", row_options, group, in_features, out_features, dtype, options,
                                   layer);
}

void tesseral_linear_destroy(tesseral_linear* layer) { delete layer; }

tesseral_status tesseral_linear_query(const tesseral_linear* layer, int64_t* input_width, int64_t* output_width,
                                      int64_t* rows, int64_t* columns) {
  return guarded([&] {
    const ParallelLinear& asked = required("layer", layer).value;
    give(input_width, asked.input_width());
    give(output_width, asked.output_width());
    give(rows, asked.weight_shape()[0]);
    give(columns, asked.weight_shape()[1]);
  });
}

tesseral_status tesseral_linear_shard_features(const tesseral_linear* layer, int64_t capacity,
                                               tesseral_feature_run* runs, int64_t* count) {
  return guarded([&] {
    const std::vector<FeatureRun> own = required("layer", layer).value.shard_features();
    give(count, own.size());
    if (runs == nullptr) return;
    check_at_least("capacity", capacity, std::ssize(own));
    for (const FeatureRun& features : own) *runs++ = {features.offset, features.count};
  });
}

tesseral_status tesseral_linear_initialize(const tesseral_linear* layer, const tesseral_view* weight,
                                           const tesseral_view* bias, tesseral_init_kind init, uint64_t seed) {
  return run("initialize", CallKind::local, layer, [&](const ParallelLinear& own, const Call& call) {
    own.initialize(pair_of(call, weight, bias), {static_cast<Init::Kind>(init), seed});
  });
}

tesseral_status tesseral_linear_load(const tesseral_linear* layer, const tesseral_view* whole_weight,
                                     const tesseral_view* whole_bias, const tesseral_view* weight,
                                     const tesseral_view* bias, tesseral_weight_order order) {
  return run("load", CallKind::local, layer, [&](const ParallelLinear& own, const Call& call) {
    own.load(pair_of(call, whole_weight, whole_bias), pair_of(call, weight, bias), static_cast<WeightOrder>(order));
  });
}

tesseral_status tesseral_linear_gather(const tesseral_linear* layer, const tesseral_view* weight,
                                       const tesseral_view* bias, const tesseral_view* whole_weight,
                                       const tesseral_view* whole_bias, tesseral_weight_order order) {
  return run("gather", CallKind::setup, layer, [&](const ParallelLinear& own, const Call& call) {
    own.gather(pair_of(call, weight, bias), pair_of(call, whole_weight, whole_bias), static_cast<WeightOrder>(order));
  });
}

tesseral_status tesseral_linear_forward(const tesseral_linear* layer, const tesseral_view* x,
                                        const tesseral_view* weight, const tesseral_view* bias, const tesseral_view* y,
                                        void* stream) {
  return run("forward", CallKind::step, layer, [&](const ParallelLinear& own, const Call& call) {
    own.forward(call.view("x", x), pair_of(call, weight, bias), call.view("y", y), {stream});
  });
}

tesseral_status tesseral_linear_backward(const tesseral_linear* layer, const tesseral_view* x,
                                         const tesseral_view* weight, const tesseral_view* bias,
                                         const tesseral_view* dy, const tesseral_view* weight_gradient,
                                         const tesseral_view* bias_gradient, const tesseral_view* dx, int accumulate,
                                         void* stream) {
  return run("backward", CallKind::step, layer, [&](const ParallelLinear& own, const Call& call) {
    own.backward(call.view("x", x), pair_of(call, weight, bias), call.view("dy", dy),
                 pair_of(call, weight_gradient, bias_gradient), call.view("dx", dx), {accumulate != 0}, {stream});
  });
}
