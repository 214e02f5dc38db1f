// The forward and backward passes of all layers.

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/replication.hpp"
#include "comm/sharded.hpp"
#include "comm/stage_timer.hpp"
#include "layers/gathered_features.hpp"
#include "layers/summed_result.hpp"

namespace tesseral {
namespace {

using Layer = ParallelLinear::State;

template <class AnyView>
AnyView rows_of(const AnyView& view, Range rows) {
  return view.present() ? slice_of(view, 0, rows) : view;
}

/// What the two passes share.
class Pass {
 protected:
  Pass(Layer& layer, const ConstView& x, const ConstParameterViews& parameters, const Execution& execution)
      : layer_(layer),
        design_(layer.design),
        group_(layer.group),
        x_(x),
        parameters_(parameters),
        execution_(execution) {}

  /// Checks x, the parameters, and an array in the shape of y.
  void check_inputs(const Argument& y, Terms& terms) {
    check_argument(group_, "x", x_, design_.dtype);
    check_argument(group_, y.name, y.view, design_.dtype);
    if (design_.feature_dim >= x_.ndim() || design_.feature_dim < -x_.ndim()) {
      fail(Status::shape_mismatch, "x has shape ", x_.shape(), "; it needs a dimension ", design_.feature_dim,
           " for the features");
    }
    dim_ = resolve_dim(design_.feature_dim, x_.ndim());
    check_shape("x", x_, with_extent(x_.shape(), dim_, layer_.input_width()));
    check_shape(y.name, y.view, with_extent(x_.shape(), dim_, layer_.output_width()));
    layer_.check_shard("weight", "bias", parameters_);
    terms.add("the shape of the whole x", with_extent(x_.shape(), dim_, design_.in_features));
    terms.add("which layer they call", layer_.identity);
  }

  void check_output(const Argument& output) const {
    check_writable(output.name, output.view);
    for (const Argument& input :
         {Argument{"x", x_}, Argument{"weight", parameters_.weight}, Argument{"bias", parameters_.bias}}) {
      check_disjoint(output.name, output.view, input.name, input.view);
    }
  }

  /// Runs `work`, and charges it to the profile as arithmetic.
  template <class Work>
  void compute(const Work& work) const {
    StageTimer timer(layer_.backend(), execution_);
    work();
    timer.charge(&Profile::gemm);
  }

  Range all_ranks() const { return {0, group_.size()}; }
  Range owned() const { return {0, layer_.owned}; }
  /// Where a run of the shard lies among the features of y.
  Range in_output(const ShardRun& run) const { return design_.whole_output ? run.features : run.stored; }

  Layer& layer_;
  const LayerDesign& design_;
  const Group& group_;
  const ConstView& x_;
  const ConstParameterViews& parameters_;
  const Execution& execution_;
  int dim_ = 0;
};

class Forward : Pass {
 public:
  Forward(Layer& layer, const ConstView& x, const ConstParameterViews& parameters, const View& y,
          const Execution& execution)
      : Pass(layer, x, parameters, execution), y_(y), copies_(layer.group, design_.dtype, Arrival::copy, execution) {}

  void prepare(Terms& terms) {
    check_inputs({"y", y_}, terms);
    check_output({"y", y_});
    if (!design_.whole_output) return;
    if (design_.divides_inputs) return sum().reserve();
    for (const ShardRun& run : layer_.runs) copies_.reserve(gathered(run));
  }

  void run() const {
    if (design_.divides_inputs) {
      // Rank 0's term carries the one bias.
      affine(slice_of(x_, dim_, owned()), slice_of(parameters_.weight, 1, owned()),
             group_.rank() == 0 ? parameters_.bias : ConstView(), design_.whole_output ? sum().term() : y_);
      if (design_.whole_output) sum().run();
    } else if (design_.whole_output) {
      for (const ShardRun& run : layer_.runs) {
        if (run.section->leads(group_.rank())) project(run.stored, run.features);
      }
      for (const ShardRun& run : layer_.runs) copies_.run(gathered(run));
    } else {
      project(owned(), owned());
      layer_.zero_padding(y_, dim_, execution_.stream);
    }
  }

 private:
  SummedResult sum() const { return {group_, all_ranks(), y_, execution_}; }
  GatheredFeatures gathered(const ShardRun& run) const {
    return {group_, *run.section, slice_of(y_, dim_, run.features), y_, dim_};
  }

  void project(Range rows, Range features) const {
    affine(x_, rows_of(parameters_.weight, rows), rows_of(parameters_.bias, rows), slice_of(y_, dim_, features));
  }

  void affine(const ConstView& x, const ConstView& weight, const ConstView& bias, const View& y) const {
    compute([&] {
      if (bias.present()) {
        Shape repeating;
        for (int dim = 0; dim < y.ndim(); ++dim) repeating.push_back(dim == dim_ ? bias.strides()[0] : 0);
        layer_.products.move({bias.data(), bias.dtype(), y.shape(), repeating, bias.device()}, y, execution_.stream);
      }
      layer_.products.apply(x, weight.transposed(0, 1), y, dim_, bias.present(), execution_);
    });
  }

  const View& y_;
  Redistribution copies_;
};

class Backward : Pass {
 public:
  Backward(Layer& layer, const ConstView& x, const ConstParameterViews& parameters, const ConstView& dy,
           const ParameterViews& gradients, const View& dx, bool accumulate, const Execution& execution)
      : Pass(layer, x, parameters, execution), dy_(dy), gradients_(gradients), dx_(dx), accumulate_(accumulate) {}

  void prepare(Terms& terms) {
    check_inputs({"dy", dy_}, terms);
    layer_.check_writable_shard("the weight's gradient", "the bias's gradient", gradients_, true);
    if (dx_.present()) {
      check_argument(group_, "dx", dx_, design_.dtype);
      check_shape("dx", dx_, x_.shape());
    }
    for (const Argument& output :
         {Argument{"the weight's gradient", gradients_.weight}, Argument{"the bias's gradient", gradients_.bias}}) {
      check_output(output);
      check_disjoint(output.name, output.view, "dy", dy_);
      check_disjoint(output.name, output.view, "dx", dx_);
    }
    check_output({"dx", dx_});
    check_disjoint("dx", dx_, "dy", dy_);
    terms.add("whether the weight's gradient is wanted", gradients_.weight.present());
    terms.add("whether the bias's gradient is wanted", gradients_.bias.present());
    terms.add("whether dx is wanted", dx_.present());
    terms.add("accumulate", accumulate_);

    if (design_.divides_inputs) return bias_from_root().reserve();
    input_sum().reserve();
    for (const ShardRun& run : layer_.runs) {
      if (!is_summed(run)) continue;
      replica_sum(run, layer_.exchanged.weight).reserve();
      replica_sum(run, layer_.exchanged.bias).reserve();
    }
  }

  void run() const { design_.divides_inputs ? run_row() : run_column(); }

 private:
  SummedResult input_sum() const { return {group_, all_ranks(), dx_, execution_}; }
  SummedResult replica_sum(const ShardRun& run, const View& gradient) const {
    return {group_, run.section->holders(group_.rank()), gradient, execution_};
  }
  Broadcast bias_from_root() const { return {group_, layer_.exchanged.bias, layer_.exchanged.bias, 0, execution_}; }

  /// Replicas of a local output each see a part of the gradient. With a gathered output they each see all of it.
  bool is_summed(const ShardRun& run) const { return run.section->replicas > 1 && !design_.whole_output; }

  void parameter_gradients(const ConstView& x, const ConstView& dy, const ParameterViews& into, bool accumulate) const {
    compute([&] {
      if (into.weight.present()) layer_.products.correlate(dy, x, into.weight, dim_, accumulate, execution_);
      if (into.bias.present()) layer_.products.sum_samples(dy, into.bias, dim_, accumulate, execution_);
    });
  }

  void deliver(const ConstView& exchanged, const View& gradient) const {
    if (accumulate_) return layer_.backend().add(exchanged, gradient, execution_.stream);
    layer_.backend().copy(exchanged, gradient, execution_.stream);
  }

  void run_row() const {
    const Stream stream = execution_.stream;
    if (dx_.present())
      compute([&] {
        layer_.products.apply(dy_, slice_of(parameters_.weight, 1, owned()), slice_of(dx_, dim_, owned()), dim_, false,
                              execution_);
      });
    // Unsummed outputs may get different gradients, and only rank 0's met the bias.
    const bool from_root = !design_.whole_output && gradients_.bias.present();
    const View weight = gradients_.weight.present() ? slice_of(gradients_.weight, 1, owned()) : View();
    parameter_gradients(slice_of(x_, dim_, owned()), dy_, {weight, from_root ? View() : gradients_.bias}, accumulate_);
    if (from_root) {
      if (group_.rank() == 0) parameter_gradients(x_, dy_, {{}, layer_.exchanged.bias}, false);
      bias_from_root().run();
      deliver(layer_.exchanged.bias, gradients_.bias);
    }
    layer_.zero_padding(dx_, dim_, stream);
    layer_.zero_padding(gradients_.weight, 1, stream);
  }

  void run_column() const {
    if (dx_.present()) compute([&] { own_input_gradient(); });
    // Each of the sum's two exchanges travels during one half of the weight's gradient.
    const AllReduce sum = input_sum().sum();
    const int halves = group_.size() > 2 && dx_.present() ? 2 : 1;
    sum.start();
    for (int half = 0; half < halves; ++half) {
      for (const ShardRun& run : layer_.runs) {
        if (is_summed(run)) continue;
        const Range rows = run.stored.share(half, halves);
        parameter_gradients(x_, slice_of(dy_, dim_, in_output(run).share(half, halves)),
                            {rows_of(gradients_.weight, rows), rows_of(gradients_.bias, rows)}, accumulate_);
      }
      if (half == 0) sum.turn();
    }
    sum.finish();
    input_sum().deliver();
    for (const ShardRun& run : layer_.runs) {
      if (is_summed(run)) replica_gradients(run);
    }
    layer_.zero_padding(gradients_.weight, 0, execution_.stream);
    layer_.zero_padding(gradients_.bias, 0, execution_.stream);
  }

  void own_input_gradient() const {
    std::array<MatrixProducts::Pairing, max_sections> pairings{};
    if (!design_.whole_output) pairings[0] = {owned(), owned()};
    for (std::size_t i = 0; design_.whole_output && i < layer_.runs.size(); ++i) {
      const ShardRun& run = layer_.runs[i];
      if (run.section->leads(group_.rank())) pairings[i] = {run.features, run.stored};
    }
    layer_.products.apply(dy_, parameters_.weight, pairings, input_sum().term(), dim_, false, execution_);
  }

  void replica_gradients(const ShardRun& run) const {
    const ParameterViews sums = layer_.exchanged;
    for (const auto member : {&ParameterViews::weight, &ParameterViews::bias}) {
      if (!(gradients_.*member).present()) continue;
      const SummedResult sum = replica_sum(run, sums.*member);
      ParameterViews terms;
      terms.*member = sum.term();
      parameter_gradients(x_, slice_of(dy_, dim_, run.stored), terms, false);
      sum.run();
      deliver(sums.*member, rows_of(gradients_.*member, run.stored));
    }
  }

  const ConstView& dy_;
  const ParameterViews& gradients_;
  const View& dx_;
  bool accumulate_;
};

template <class AnyPass>
void check_and_run(const Layer& layer, const char* call, AnyPass pass, const Execution& execution) {
  const DefaultFloatMode mode;
  StageTimer timer(layer.backend(), execution);
  agree_on_call(layer.group, call, [&](Terms& terms) { pass.prepare(terms); });
  timer.charge(&Profile::check);
  pass.run();
}

}  // namespace

void ParallelLinear::forward(const ConstView& x, const ConstParameterViews& parameters, const View& y,
                             const Execution& execution) const {
  check_and_run(state_of(*this), "forward", Forward(state_of(*this), x, parameters, y, execution), execution);
}

void ParallelLinear::backward(const ConstView& x, const ConstParameterViews& parameters, const ConstView& dy,
                              const ParameterViews& gradients, const View& dx, const BackwardOptions& options,
                              const Execution& execution) const {
  check_and_run(state_of(*this), "backward",
                Backward(state_of(*this), x, parameters, dy, gradients, dx, options.accumulate, execution), execution);
}

}  // namespace tesseral
