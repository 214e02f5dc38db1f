// The calls of a convolution: its two passes, and their stages one at a time.

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/stage_timer.hpp"
#include "convolution/convolution_state.hpp"
#include "tesseral/detail/convolution_stages.hpp"

namespace tesseral {
namespace {

/// One call. The spectra that its caller does not give lie in the scratch space, after what the mixer needs.
class ConvolutionCall {
 public:
  ConvolutionCall(const SpectralConvolution& convolution, const Execution& execution)
      : state(state_of(convolution)), execution_(execution), scratch_(state_of(state.sphere()).layer_scratch()) {}

  /// Runs `prepare()`, which checks and allocates, and settles its outcome with the other ranks, if it `meets` them.
  template <class Prepare>
  void agree(const char* call, bool meets, const Prepare& prepare) {
    StageTimer timer(state.backend(), execution_);
    const auto prepare_all = [&](Terms& terms) {
      for (const Group* group : {&state.sphere(), &state.mixer.sharers(), &state.mixer.division().group}) {
        if (const auto& transport = state_of(*group).transport) transport->check_health();
      }
      prepare(terms);
      terms.add("the dimensions before the channels", leading_.value());
      terms.add("which convolution they call", state.identity);
    };
    if (meets) {
      agree_on_call(state.group, call, prepare_all);
    } else {
      tesseral::agree(nullptr, call, prepare_all);
    }
    timer.charge(&Profile::check);
  }

  // The first array that is checked gives the leading dimensions.

  void check_fields(const Argument& fields, const ConvolutionEnd& end) {
    check_argument(state.sphere(), fields.name, fields.view, real_of(state.mixer.dtype()));
    const Shape trailing = Shape{end.channels}.concat(end.transform->grid_block.stored);
    if (!leading_) leading_ = check_trailing_shape(fields.name, fields.view, trailing);
    check_shape(fields.name, fields.view, leading_->concat(trailing));
  }

  /// Returns them as the mixer takes them.
  View check_spectra(const Argument& spectra, const ConvolutionEnd& end) {
    check_argument(state.sphere(), spectra.name, spectra.view, state.mixer.dtype());
    const Shape& shape = spectra.view.shape();
    if (!leading_) leading_ = shape.size() < 2 ? Shape() : Shape(std::span(shape.begin() + 1, shape.end() - 1));
    check_shape(spectra.name, spectra.view, Shape{state.mixer.lines()}.concat(*leading_).concat({end.channels}));
    if (shape.elements() > 0 && !suits_blas(spectra.view))
      fail(Status::invalid_argument, spectra.name, " must be row-major without gaps, and aligned to its elements");
    return spectra_at(const_cast<void*>(spectra.view.data()), end);
  }

  /// Refuses an output that cannot be written, or overlaps one of the other arrays.
  static void check_output(const Argument& output, std::initializer_list<Argument> others) {
    check_writable(output.name, output.view);
    for (const Argument& other : others) check_disjoint(output.name, output.view, other.name, other.view);
  }

  /// Allocates the scratch space, and returns spectra in it for each end that wants them.
  std::pair<View, View> reserve_scratch(bool wants_input, bool wants_output) {
    const Index samples = leading_.value().elements();
    const Index input_start = state.mixer.scratch_bytes(samples);
    const Index output_start =
        input_start + (wants_input ? state.mixer.spectra_bytes(samples, state.from.channels) : 0);
    scratch_.reserve(output_start + (wants_output ? state.mixer.spectra_bytes(samples, state.to.channels) : 0), 0, 0);
    return {wants_input ? spectra_at(scratch_.data() + input_start, state.from) : View(),
            wants_output ? spectra_at(scratch_.data() + output_start, state.to) : View()};
  }

  void prepare_products(const MixedArrays& arrays) const { state.mixer.reserve(arrays, scratch_.data(), execution_); }
  void multiply(const MixedArrays& arrays) const {
    scratch_.use_on(execution_.stream);
    state.mixer.run(arrays, scratch_.data(), execution_);
  }

  void prepare_transform(const ConvolutionEnd& end) {
    size_ = {.per_field = {.scalars = 1}, .fields = leading_.value().elements() * end.channels};
    end.transform->pipeline.plan_call({&size_, 1});
    end.transform->pipeline.prepare(nullptr);
  }

  template <class GridView>
  void transform(const ConvolutionEnd& end, Operation operation, const GridView& fields, const ConstView& spectra) {
    // The two ends may share a pipeline, which holds one plan. The second time, nothing is allocated.
    prepare_transform(end);
    const DegreeMajorArray array{spectra, state.mixer.order().rows(),
                                 reinterpret_cast<const std::int32_t*>(end.places.get())};
    const SetArguments set{.kind = SetArguments::Kind::scalars,
                           .spectra = {},
                           .values = {CallArray("fields", fields)},
                           .by_degree = &array};
    end.transform->run_prepared(operation, {&set, 1}, execution_);
  }

  const SpectralConvolution::State& state;

 private:
  View spectra_at(void* data, const ConvolutionEnd& end) const {
    return {data,
            state.mixer.dtype(),
            {state.mixer.lines(), leading_.value().elements(), end.channels},
            state.backend().device()};
  }

  const DefaultFloatMode mode_;
  const Execution& execution_;
  Staging& scratch_;
  std::optional<Shape> leading_;
  SetSize size_;
};

void check_gradients(const SpectralConvolution::State& state, const ConstView& weight, const Argument& input,
                     const Argument& given, const View& weight_gradient, const Argument& input_gradient, Terms& terms) {
  state.check_weight("weight", weight);
  if (weight_gradient.present()) state.check_weight("weight_gradient", weight_gradient);
  ConvolutionCall::check_output({"weight_gradient", weight_gradient},
                                {{"weight", weight}, input, given, input_gradient});
  ConvolutionCall::check_output(input_gradient, {{"weight", weight}, input, given});
  terms.add("whether the weight's gradient is wanted", weight_gradient.present());
  terms.add("whether the input's gradient is wanted", input_gradient.view.present());
}

}  // namespace

void SpectralConvolution::forward(const ConstView& x, const ConstView& weight, const View& y, const View& saved,
                                  const Execution& execution) const {
  ConvolutionCall call(*this, execution);
  MixedArrays arrays{.weight = weight};
  call.agree("forward", true, [&](Terms&) {
    call.check_fields({"x", x}, state_->from);
    call.check_fields({"y", y}, state_->to);
    state_->check_weight("weight", weight);
    if (saved.present()) arrays.input = call.check_spectra({"saved", saved}, state_->from);
    ConvolutionCall::check_output({"y", y}, {{"weight", weight}, {"saved", saved}});
    ConvolutionCall::check_output({"saved", saved}, {{"weight", weight}, {"x", x}});
    const auto [input, output] = call.reserve_scratch(!saved.present(), true);
    if (!saved.present()) arrays.input = input;
    arrays.output = output;
    call.prepare_transform(state_->from);
    call.prepare_products(arrays);
    call.prepare_transform(state_->to);
  });
  call.transform(state_->from, Operation::analysis, x, arrays.input);
  call.multiply(arrays);
  call.transform(state_->to, Operation::synthesis, y, arrays.output);
}

void SpectralConvolution::backward(const ConstView& saved, const ConstView& weight, const ConstView& dy,
                                   const View& weight_gradient, const View& dx, const BackwardOptions& options,
                                   const Execution& execution) const {
  ConvolutionCall call(*this, execution);
  MixedArrays arrays{.weight = weight, .weight_gradient = weight_gradient, .accumulates = options.accumulate};
  call.agree("backward", true, [&](Terms& terms) {
    call.check_fields({"dy", dy}, state_->to);
    if (dx.present()) call.check_fields({"dx", dx}, state_->from);
    if (weight_gradient.present()) arrays.input = call.check_spectra({"saved", saved}, state_->from);
    check_gradients(*state_, weight, {"saved", weight_gradient.present() ? saved : ConstView()}, {"dy", dy},
                    weight_gradient, {"dx", dx}, terms);
    terms.add("accumulate", options.accumulate);
    std::tie(arrays.input_gradient, arrays.output_gradient) = call.reserve_scratch(dx.present(), true);
    call.prepare_transform(state_->to);
    call.prepare_products(arrays);
    if (dx.present()) call.prepare_transform(state_->from);
  });
  call.transform(state_->to, Operation::adjoint_synthesis, dy, arrays.output_gradient);
  call.multiply(arrays);
  if (dx.present()) call.transform(state_->from, Operation::adjoint_analysis, dx, arrays.input_gradient);
}

namespace detail {

void transform_spectra(const SpectralConvolution& convolution, ConvolutionTransform which, const ConstView& input,
                       const View& output, const Execution& execution) {
  constexpr std::array operations{Operation::analysis, Operation::adjoint_analysis, Operation::synthesis,
                                  Operation::adjoint_synthesis};
  const Operation operation = operations.at(static_cast<std::size_t>(which));
  const bool to_grid = direction_of(operation) == Direction::to_grid;
  const Argument given{"the input", input};
  const Argument result{"the output", output};
  ConvolutionCall call(convolution, execution);
  const ConvolutionEnd& end = which < ConvolutionTransform::synthesis ? call.state.from : call.state.to;
  View spectra;
  call.agree("SpectralConv", true, [&](Terms& terms) {
    call.check_fields(to_grid ? result : given, end);
    spectra = call.check_spectra(to_grid ? given : result, end);
    ConvolutionCall::check_output(result, {given});
    call.prepare_transform(end);
    terms.add("the stage", static_cast<int>(which));
  });
  if (to_grid) return call.transform(end, operation, output, spectra);
  call.transform(end, operation, input, spectra);
}

void mix_spectra(const SpectralConvolution& convolution, const ConstView& input, const ConstView& weight,
                 const View& output, const Execution& execution) {
  ConvolutionCall call(convolution, execution);
  MixedArrays arrays{.weight = weight};
  call.agree("SpectralConv", call.state.mixer.division().is_exchanged(), [&](Terms&) {
    arrays.input = call.check_spectra({"the input", input}, call.state.from);
    arrays.output = call.check_spectra({"the output", output}, call.state.to);
    call.state.check_weight("weight", weight);
    ConvolutionCall::check_output({"the output", output}, {{"the input", input}, {"weight", weight}});
    call.reserve_scratch(false, false);
    call.prepare_products(arrays);
  });
  call.multiply(arrays);
}

void mix_spectra_backward(const SpectralConvolution& convolution, const ConstView& input, const ConstView& weight,
                          const ConstView& output_gradient, const View& weight_gradient, const View& input_gradient,
                          bool sums, const Execution& execution) {
  ConvolutionCall call(convolution, execution);
  MixedArrays arrays{.weight = weight, .weight_gradient = weight_gradient, .sums = sums};
  call.agree("SpectralConv's backward", true, [&](Terms& terms) {
    const Argument given{"the output's gradient", output_gradient};
    const Argument result{"the input's gradient", input_gradient};
    arrays.output_gradient = call.check_spectra(given, call.state.to);
    arrays.input = call.check_spectra({"the input", input}, call.state.from);
    if (input_gradient.present()) arrays.input_gradient = call.check_spectra(result, call.state.from);
    check_gradients(call.state, weight, {"the input", input}, given, weight_gradient, result, terms);
    terms.add("whether the weight's gradient is summed", sums);
    call.reserve_scratch(false, false);
    call.prepare_products(arrays);
  });
  call.multiply(arrays);
}

}  // namespace detail
}  // namespace tesseral
