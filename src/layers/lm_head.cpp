// The loss and the argmax of sharded logits. The device reduces each sample's logits to a summary, the ranks exchange
// those, and the host combines them in float64.

#include "tesseral/lm_head.hpp"

#include <cmath>
#include <limits>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "comm/redistribution.hpp"
#include "layers/layer_state.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral {
namespace {

using Layer = ParallelLinear::State;

constexpr Index batch_samples = max_logit_samples;
constexpr Index summary_size = sizeof(LogitSummary) / sizeof(double);
constexpr Index terms_size = sizeof(LogitTerms) / sizeof(double);

/// One sample over the whole vocabulary.
struct Softmax {
  double largest = -std::numeric_limits<double>::infinity();
  Index largest_at = 0;
  double log_sum = 0;  ///< Of exp(logit - largest).
  double sum = 0;
  double of_target = 0;
};

/// Each rank's row of `all`, [ranks, samples, summary], goes to every rank.
auto summary_exchange(const View& all, Index samples, int rank) {
  const View used = all.slice(1, 0, samples);
  return RoutingOf([=](int /*peer*/) { return used.select(0, rank); }, [=](int peer) { return used.select(0, peer); });
}

/// One call on a head's logits.
class LogitCall {
 public:
  LogitCall(Layer& layer, const ConstView& logits, const Execution& execution)
      : layer_(layer),
        buffers_(layer.loss),
        tokens_(layer.design.sections[0]),
        logits_(logits),
        execution_(execution),
        copies_(layer.group, DType::f64, Arrival::copy, execution, {.may_lend = false}) {}

  const Shape& sample_shape() const { return sample_shape_; }

  void prepare(Terms& terms) {
    const LayerDesign& design = layer_.design;
    check_argument(layer_.group, "logits", logits_, design.dtype);
    dim_ = resolve_dim(design.feature_dim, logits_.ndim());
    check_shape("logits", logits_, with_extent(logits_.shape(), dim_, layer_.output_width()));
    for (int dim = 0; dim < logits_.ndim(); ++dim) {
      if (dim != dim_) sample_shape_.push_back(logits_.shape()[dim]);
    }
    terms.add("the samples' shape", sample_shape_);
    terms.add("which layer they call", layer_.identity);
    buffers_.targets.resize(batch_samples);
    buffers_.values.resize(batch_samples);
    buffers_.terms.resize(batch_samples);
    buffers_.summaries.resize(batch_samples * holders());
    const Device device = layer_.group.device();
    if (!buffers_.device_terms.view().present())
      buffers_.device_terms = Tensor({batch_samples, terms_size}, DType::f64, device);
    if (!buffers_.device_summaries.view().present())
      buffers_.device_summaries = Tensor({holders(), batch_samples, summary_size}, DType::f64, device);
    if (!buffers_.device_run.view().present()) buffers_.device_run = Tensor({batch_samples}, DType::f64, device);
    if (holders() > 1) copies_.reserve(summary_exchange(buffers_.device_summaries, batch_samples, layer_.group.rank()));
  }

  /// Checks an argument in `shape`. If it is written, it must not overlap the logits or the targets.
  void check(const Argument& argument, DType dtype, const Shape& shape, bool written) const {
    check_argument(layer_.group, argument.name, argument.view, dtype);
    check_shape(argument.name, argument.view, shape);
    if (!written) return;
    check_writable(argument.name, argument.view);
    check_disjoint(argument.name, argument.view, "logits", logits_);
    check_disjoint(argument.name, argument.view, "targets", targets_);
  }

  /// Returns how many targets count.
  Index prepare_targets(const ConstView& targets, const CrossEntropyOptions& options, Terms& terms) {
    check({"targets", targets}, DType::i64, sample_shape_, false);
    check_enum("reduction", options.reduction);
    if (std::isnan(options.label_smoothing) || options.label_smoothing < 0 || options.label_smoothing > 1) {
      fail(Status::invalid_argument, "label_smoothing is ", options.label_smoothing, "; it must be from 0 to 1");
    }
    targets_ = targets;
    Index counted = 0;
    std::uint64_t hash = 0;
    for_each_batch([&](Range batch) {
      read(targets, batch, buffers_.targets.data());
      for (Index i = 0; i < batch.size(); ++i) {
        const Index target = buffers_.targets[i];
        hash = mix(hash, static_cast<std::uint64_t>(target));
        if (target == options.ignore_index) continue;
        if (target < 0 || target >= layer_.design.out_features) {
          fail(Status::invalid_argument, "target ", batch.begin + i, " is ", target, "; it must be from 0 to ",
               layer_.design.out_features - 1, ", or the ignore_index ", options.ignore_index);
        }
        ++counted;
      }
    });
    terms.add("ignore_index", options.ignore_index);
    terms.add("label_smoothing", options.label_smoothing);
    terms.add("reduction", options.reduction);
    terms.add("the targets, by their hash", hash);
    return counted;
  }

  template <class Visit>
  void for_each_batch(const Visit& visit) const {
    tesseral::for_each_batch(sample_shape_.elements(), batch_samples, visit);
  }

  /// After this, softmax() and the buffers' targets describe the batch.
  void summarize(Range batch) const {
    if (targets_.present()) read(targets_, batch, buffers_.targets.data());
    const auto first_token = static_cast<double>(own_tokens().begin);
    for (Index i = 0; i < batch.size(); ++i)
      buffers_.terms[i].target = targets_.present() ? static_cast<double>(buffers_.targets[i]) - first_token : -1;
    const View own = buffers_.device_summaries.view().select(0, holders() > 1 ? layer_.group.rank() : 0);
    layer_.backend().summarize_logits({rows_of(logits_), batch}, upload_terms(batch),
                                      static_cast<LogitSummary*>(own.data()), execution_.stream);
    if (holders() > 1) copies_.run(summary_exchange(buffers_.device_summaries, batch.size(), layer_.group.rank()));
    const View host(buffers_.summaries.data(), DType::f64, buffers_.device_summaries.shape());
    layer_.backend().copy(buffers_.device_summaries.view().slice(1, 0, batch.size()), host.slice(1, 0, batch.size()),
                          execution_.stream);
    layer_.backend().synchronize(execution_.stream);
  }

  Softmax softmax(Index sample) const {
    const auto summary = [&](int rank) -> const LogitSummary& {
      return buffers_.summaries[rank * batch_samples + sample];
    };
    Softmax all;
    for (int rank = 0; rank < holders(); ++rank) {
      const LogitSummary& part = summary(rank);
      if (!std::isnan(all.largest) && !(part.largest <= all.largest)) {
        all.largest = part.largest;
        all.largest_at = tokens_.features(rank).begin + static_cast<Index>(part.largest_at);
      }
      all.sum += part.sum;
      all.of_target += part.of_target;
    }
    double exponentials = 0;
    for (int rank = 0; rank < holders(); ++rank)
      exponentials += summary(rank).exponentials * std::exp(summary(rank).largest - all.largest);
    all.log_sum = std::log(exponentials);
    return all;
  }

  void write_gradient(Range batch, const View& gradient) const {
    layer_.backend().logit_gradients({rows_of(logits_), batch}, upload_terms(batch), rows_of(gradient),
                                     execution_.stream);
    layer_.backend().synchronize(execution_.stream);
  }

  void zero_padding(const View& gradient) const {
    if (!layer_.design.whole_output) layer_.zero_padding(gradient, dim_, execution_.stream);
  }

  // These copy between some elements of a view and consecutive ones on the host. Strides are resolved on the device, so
  // that one plain copy crosses to the host.
  void read(const ConstView& view, Range elements, void* host) const {
    const View packed = device_run(view.dtype(), elements);
    pack(layer_.backend(), view, elements, static_cast<std::byte*>(packed.data()), execution_.stream);
    layer_.backend().copy(packed, {host, view.dtype(), packed.shape()}, execution_.stream);
    layer_.backend().synchronize(execution_.stream);
  }
  void write(const View& view, Range elements, const void* host) const {
    const View packed = device_run(view.dtype(), elements);
    layer_.backend().copy({host, view.dtype(), packed.shape()}, packed, execution_.stream);
    unpack(layer_.backend(), static_cast<std::byte*>(packed.data()), view, elements, execution_.stream);
    layer_.backend().synchronize(execution_.stream);
  }
  View device_run(DType dtype, Range elements) const {
    return {buffers_.device_run.view().data(), dtype, {elements.size()}, layer_.backend().device()};
  }

  // The same for the buffers' values, which are float64 whatever the view's dtype.
  void write_values(const View& view, Range elements) const {
    with_float_type(view.dtype(), [&]<class T>(T) {
      std::array<T, batch_samples> stored{};
      std::transform(buffers_.values.begin(), buffers_.values.begin() + elements.size(), stored.begin(),
                     [](double value) { return static_cast<T>(value); });
      write(view, elements, stored.data());
    });
  }
  void read_values(const ConstView& view, Range elements) const {
    with_float_type(view.dtype(), [&]<class T>(T) {
      std::array<T, batch_samples> stored{};
      read(view, elements, stored.data());
      std::copy_n(stored.begin(), elements.size(), buffers_.values.begin());
    });
  }

 private:
  /// The ranks among which the logits are divided.
  int holders() const { return layer_.design.whole_output ? 1 : layer_.group.size(); }
  Range own_tokens() const {
    return holders() > 1 ? tokens_.features(layer_.group.rank()) : Range{0, layer_.design.out_features};
  }

  /// Without padding, and with the tokens last.
  template <class AnyView>
  AnyView rows_of(const AnyView& view) const {
    AnyView rows = view.slice(dim_, 0, own_tokens().size());
    for (int dim = dim_; dim + 1 < rows.ndim(); ++dim) rows = rows.transposed(dim, dim + 1);
    return rows;
  }

  const LogitTerms* upload_terms(Range batch) const {
    const View device = buffers_.device_terms.view().slice(0, 0, batch.size());
    layer_.backend().copy({buffers_.terms.data(), DType::f64, device.shape()}, device, execution_.stream);
    return static_cast<const LogitTerms*>(device.data());
  }

  Layer& layer_;
  LossBuffers& buffers_;
  const Section& tokens_;
  const ConstView& logits_;
  const Execution& execution_;
  Redistribution copies_;
  ConstView targets_;
  Shape sample_shape_;
  int dim_ = 0;
};

}  // namespace

const char* name(LossReduction reduction) noexcept { return enum_name(reduction, {"mean", "sum", "none"}); }

FeatureRun ParallelLMHead::valid_range() const {
  return state_of(*this).design.whole_output ? FeatureRun{0, out_features()} : shard_features().front();
}

void ParallelLMHead::cross_entropy(const ConstView& logits, const ConstView& targets, const View& loss,
                                   const CrossEntropyOptions& options, const Execution& execution) const {
  const DefaultFloatMode mode;
  const bool each = options.reduction == LossReduction::none;
  LogitCall call(state_of(*this), logits, execution);
  Index counted = 0;
  agree_on_call(group(), "cross_entropy", [&](Terms& terms) {
    call.prepare(terms);
    counted = call.prepare_targets(targets, options, terms);
    call.check({"loss", loss}, dtype(), each ? call.sample_shape() : Shape(), true);
  });
  LossBuffers& buffers = state_of(*this).loss;
  const double smoothing = options.label_smoothing;
  double total = 0;
  call.for_each_batch([&](Range batch) {
    call.summarize(batch);
    for (Index i = 0; i < batch.size(); ++i) {
      double& value = buffers.values[i] = 0;
      if (buffers.targets[i] == options.ignore_index) continue;
      // A term without weight is left out, since a masked logit makes it infinite.
      const Softmax all = call.softmax(i);
      if (smoothing < 1) value += (1 - smoothing) * (all.log_sum + (all.largest - all.of_target));
      if (smoothing > 0)
        value += smoothing * (all.log_sum + (all.largest - all.sum / static_cast<double>(out_features())));
      total += value;
    }
    if (each) call.write_values(loss, batch);
  });
  if (each) return;
  buffers.values[0] = options.reduction == LossReduction::mean ? total / static_cast<double>(counted) : total;
  call.write_values(loss, {0, 1});
}

void ParallelLMHead::cross_entropy_backward(const ConstView& logits, const ConstView& targets,
                                            const ConstView& loss_gradient, const View& logits_gradient,
                                            const CrossEntropyOptions& options, const Execution& execution) const {
  const DefaultFloatMode mode;
  const bool each = options.reduction == LossReduction::none;
  LogitCall call(state_of(*this), logits, execution);
  Index counted = 0;
  agree_on_call(group(), "cross_entropy_backward", [&](Terms& terms) {
    call.prepare(terms);
    counted = call.prepare_targets(targets, options, terms);
    if (loss_gradient.present())
      call.check({"loss_gradient", loss_gradient}, dtype(), each ? call.sample_shape() : Shape(), false);
    call.check({"logits_gradient", logits_gradient}, dtype(), logits.shape(), true);
    check_disjoint("logits_gradient", logits_gradient, "loss_gradient", loss_gradient);
  });
  LossBuffers& buffers = state_of(*this).loss;
  const double share = options.reduction == LossReduction::mean ? 1 / static_cast<double>(counted) : 1;
  call.for_each_batch([&](Range batch) {
    call.summarize(batch);
    if (loss_gradient.present()) call.read_values(loss_gradient, each ? batch : Range{0, 1});
    for (Index i = 0; i < batch.size(); ++i) {
      const Softmax all = call.softmax(i);
      const double weight = share * (loss_gradient.present() ? buffers.values[each ? i : 0] : 1);
      buffers.terms[i] = {buffers.terms[i].target,
                          all.largest,
                          all.log_sum,
                          buffers.targets[i] == options.ignore_index ? 0 : weight,
                          options.label_smoothing / static_cast<double>(out_features()),
                          1 - options.label_smoothing};
    }
    call.write_gradient(batch, logits_gradient);
  });
  call.zero_padding(logits_gradient);
}

void ParallelLMHead::argmax(const ConstView& logits, const View& indices, const Execution& execution) const {
  const DefaultFloatMode mode;
  LogitCall call(state_of(*this), logits, execution);
  agree_on_call(group(), "argmax", [&](Terms& terms) {
    call.prepare(terms);
    call.check({"indices", indices}, DType::i64, call.sample_shape(), true);
  });
  std::vector<std::int64_t>& found = state_of(*this).loss.targets;
  call.for_each_batch([&](Range batch) {
    call.summarize(batch);
    for (Index i = 0; i < batch.size(); ++i) found[i] = call.softmax(i).largest_at;
    call.write(indices, batch, found.data());
  });
}

}  // namespace tesseral
