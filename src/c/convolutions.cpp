#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

template <class Body>
tesseral_status convolve(const char* name, CallKind kind, const tesseral_convolution* convolution, const Body& body) {
  return guarded([&] {
    const SpectralConvolution& own = required("convolution", convolution).value;
    body(own, Call(name, own.group(), kind));
  });
}

}  // namespace

tesseral_status tesseral_convolution_create(const tesseral_transform* from, const tesseral_transform* to,
                                            int64_t in_channels, int64_t out_channels, const tesseral_mesh* mesh,
                                            const char* channel_axis, const tesseral_options* options,
                                            tesseral_convolution** convolution) {
  return constructing(convolution, [&] {
    const Mesh& ranks = mesh != nullptr ? mesh->value : required("from", from).common().mesh();
    const Call call("SpectralConvolution", ranks.group(), CallKind::setup);
    auto result = call.result("convolution", convolution);
    const RealSHT& source = call.read([&]() -> auto& { return transform_as<RealSHT>(required("from", from)); });
    const RealSHT& target = call.read([&]() -> auto& { return transform_as<RealSHT>(required("to", to)); });
    const ConvolutionOptions read = call.read([&] {
      if ((mesh == nullptr) != (channel_axis == nullptr))
        fail(Status::invalid_argument, "one of mesh and channel_axis is null; give both or neither");
      return convolution_options(settings_of(options));
    });
    result.fill(mesh == nullptr
                    ? SpectralConvolution(source, target, in_channels, out_channels, read)
                    : SpectralConvolution(ranks, channel_axis, source, target, in_channels, out_channels, read));
  });
}

void tesseral_convolution_destroy(tesseral_convolution* convolution) { delete convolution; }

tesseral_status tesseral_convolution_query(const tesseral_convolution* convolution, tesseral_feature_run* inputs,
                                           tesseral_feature_run* outputs, int64_t* saved_lines) {
  return guarded([&] {
    const SpectralConvolution& asked = required("convolution", convolution).value;
    give(inputs, tesseral_feature_run{asked.input_channels().offset, asked.input_channels().count});
    give(outputs, tesseral_feature_run{asked.output_channels().offset, asked.output_channels().count});
    give(saved_lines, asked.saved_shape()[0]);
  });
}

tesseral_status tesseral_convolution_weight_block(const tesseral_convolution* convolution, int64_t capacity,
                                                  int64_t* offsets, int64_t* counts, int64_t* stored) {
  return guarded([&] {
    const Block block = required("convolution", convolution).value.weight_block();
    check_at_least("capacity", capacity, block.count.size());
    for (const auto& [numbers, result] :
         {std::pair(block.offset, offsets), std::pair(block.count, counts), std::pair(block.stored, stored)}) {
      if (result != nullptr) std::ranges::copy(numbers, result);
    }
  });
}

tesseral_status tesseral_convolution_initialize(const tesseral_convolution* convolution, const tesseral_view* weight,
                                                tesseral_init_kind init, uint64_t seed) {
  return convolve("initialize", CallKind::local, convolution, [&](const SpectralConvolution& own, const Call& call) {
    own.initialize(call.view("weight", weight), {static_cast<Init::Kind>(init), seed});
  });
}

tesseral_status tesseral_convolution_forward(const tesseral_convolution* convolution, const tesseral_view* x,
                                             const tesseral_view* weight, const tesseral_view* y,
                                             const tesseral_view* saved, void* stream) {
  return convolve("forward", CallKind::step, convolution, [&](const SpectralConvolution& own, const Call& call) {
    own.forward(call.view("x", x), call.view("weight", weight), call.view("y", y), call.view("saved", saved), {stream});
  });
}

tesseral_status tesseral_convolution_backward(const tesseral_convolution* convolution, const tesseral_view* saved,
                                              const tesseral_view* weight, const tesseral_view* dy,
                                              const tesseral_view* weight_gradient, const tesseral_view* dx,
                                              int accumulate, void* stream) {
  return convolve("backward", CallKind::step, convolution, [&](const SpectralConvolution& own, const Call& call) {
    own.backward(call.view("saved", saved), call.view("weight", weight), call.view("dy", dy),
                 call.view("weight_gradient", weight_gradient), call.view("dx", dx), {accumulate != 0}, {stream});
  });
}
