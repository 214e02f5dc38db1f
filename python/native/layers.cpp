#include "module.hpp"

namespace tesseral::python {
namespace {

using Pair = std::pair<Array, Array>;
using Entries = std::vector<std::tuple<std::string, ParallelLinear, Pair, WeightOrder>>;

ParameterViews views(const Pair& pair) { return {pair.first.view, pair.second.view}; }

std::vector<CheckpointEntry<ParameterViews>> entries_of(const Entries& given) {
  std::vector<CheckpointEntry<ParameterViews>> entries;
  for (const auto& [name, layer, parameters, order] : given) entries.push_back({name, layer, views(parameters), order});
  return entries;
}

template <class Layer, class Options>
nb::class_<Layer, ParallelLinear> bind_layer(nb::module_& module, const char* title, const char* options_title,
                                             Options (*read)(DType, const Settings&)) {
  nb::class_<Options>(module, options_title).def_static("read", read);
  return nb::class_<Layer, ParallelLinear>(module, title)
      .def_static(
          "create",
          [](const Group& group, Index inputs, Index outputs, const Options& options) {
            return Layer(group, inputs, outputs, options);
          },
          in_library);
}

void bind_linear(nb::module_& module) {
  using Layer = ParallelLinear;
  nb::class_<Layer>(module, "ParallelLinear")
      .def_prop_ro("has_bias", &Layer::has_bias)
      .def_prop_ro("in_features", &Layer::in_features)
      .def_prop_ro("input_width", &Layer::input_width)
      .def_prop_ro("output_width", &Layer::output_width)
      .def("weight_shape", [](const Layer& layer) { return extents(layer.weight_shape()); })
      .def("shard_features",
           [](const Layer& layer) {
             std::vector<std::pair<Index, Index>> runs;
             for (const FeatureRun& run : layer.shard_features()) runs.emplace_back(run.offset, run.count);
             return runs;
           })
      .def(
          "initialize",
          [](const Layer& layer, const Pair& parameters, Init::Kind kind, std::uint64_t seed) {
            layer.initialize(views(parameters), {kind, seed});
          },
          in_library)
      .def(
          "load",
          [](const Layer& layer, const Pair& whole, const Pair& parameters, WeightOrder order) {
            layer.load(views(whole), views(parameters), order);
          },
          in_library)
      .def(
          "gather",
          [](const Layer& layer, const Pair& parameters, const Pair& whole, WeightOrder order) {
            layer.gather(views(parameters), views(whole), order);
          },
          in_library)
      .def(
          "forward",
          [](const Layer& layer, const Array& x, const Pair& parameters, const Array& y, Stream stream,
             bool allow_tf32) { layer.forward(x.view, views(parameters), y.view, on(stream, allow_tf32)); },
          in_library)
      .def(
          "backward",
          [](const Layer& layer, const Array& x, const Pair& parameters, const Array& dy, const Pair& gradients,
             const Array& dx, bool accumulate, Stream stream, bool allow_tf32) {
            layer.backward(x.view, views(parameters), dy.view, views(gradients), dx.view, {accumulate},
                           on(stream, allow_tf32));
          },
          in_library);
}

void bind_head(nb::module_& module) {
  using Head = ParallelLMHead;
  nb::class_<CrossEntropyOptions>(module, "CrossEntropyOptions").def_static("read", bindings::cross_entropy_options);
  bind_layer<Head>(module, "ParallelLMHead", "LMHeadOptions", bindings::head_options)
      .def("valid_range",
           [](const Head& head) { return std::pair(head.valid_range().offset, head.valid_range().count); })
      .def(
          "cross_entropy",
          [](const Head& head, const Array& logits, const Array& targets, const Array& loss,
             const CrossEntropyOptions& options,
             Stream stream) { head.cross_entropy(logits.view, targets.view, loss.view, options, on(stream)); },
          in_library)
      .def(
          "cross_entropy_backward",
          [](const Head& head, const Array& logits, const Array& targets, const Array& loss_gradient,
             const Array& gradient, const CrossEntropyOptions& options, Stream stream) {
            head.cross_entropy_backward(logits.view, targets.view, loss_gradient.view, gradient.view, options,
                                        on(stream));
          },
          in_library)
      .def(
          "argmax",
          [](const Head& head, const Array& logits, const Array& indices, Stream stream) {
            head.argmax(logits.view, indices.view, on(stream));
          },
          in_library);
}

}  // namespace

void bind_layers(nb::module_& module) {
  nb::enum_<Init::Kind>(module, "Init")
      .value("zeros", Init::Kind::zeros)
      .value("kaiming_uniform", Init::Kind::kaiming_uniform)
      .value("xavier_normal", Init::Kind::xavier_normal);
  nb::enum_<WeightOrder>(module, "WeightOrder")
      .value("out_in", WeightOrder::out_in)
      .value("in_out", WeightOrder::in_out);
  nb::enum_<StoredType>(module, "StoredType")
      .value("f64", StoredType::f64)
      .value("f32", StoredType::f32)
      .value("f16", StoredType::f16)
      .value("bf16", StoredType::bf16);
  bind_linear(module);
  bind_layer<ColumnParallelLinear>(module, "ColumnParallelLinear", "ColumnOptions", bindings::column_options);
  bind_layer<RowParallelLinear>(module, "RowParallelLinear", "RowOptions", bindings::row_options)
      .def_static("from_local_width", &RowParallelLinear::from_local_width, in_library);
  bind_head(module);
  module.def("load_safetensors", [](const Group& group, const nb::bytes& path, const Entries& entries) {
    const std::string file(path.c_str(), path.size());
    const InLibrary guard;
    load_safetensors(group, file, entries_of(entries));
  });
  module.def(
      "save_safetensors",
      [](const Group& group, const nb::bytes& path, const Entries& entries, std::optional<StoredType> type) {
        const std::string file(path.c_str(), path.size());
        const InLibrary guard;
        save_safetensors(group, file, entries_of(entries), {type});
      },
      nb::arg("group"), nb::arg("path"), nb::arg("entries"), nb::arg("stored_type").none());
}

}  // namespace tesseral::python
