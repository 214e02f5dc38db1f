#include <numeric>

#include "arrays.hpp"
#include "reference/dense.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "validate/suites.hpp"

namespace tesseral::cli {
namespace {

using Numbers = std::vector<double>;

constexpr Index samples = 50;
// Primes, so that no group of a usual size divides them.
constexpr Index narrow = 97;
constexpr Index wide = 211;

/// Compares layers on the world's ranks with dense ones. Every rank draws the same whole arrays.
class LayerChecks {
 public:
  LayerChecks(const Job& job, Report& report, DType dtype)
      : job_(job), report_(report), group_(job.world()), dtype_(dtype) {}

  void check_layer(const std::string& name, const ParallelLinear& layer, bool local_input, bool local_output) const {
    const reference::DenseLayer dense{layer.in_features(), layer.out_features(),
                                      noise(layer.out_features() * layer.in_features(), 1),
                                      noise(layer.out_features(), 2)};
    const Numbers x = noise(samples * dense.in, 3);
    const Numbers dy = noise(samples * dense.out, 4);
    Parameters parameters = layer.make_parameters();
    layer.load({on_device(dense.weight, {dense.out, dense.in}), on_device(dense.bias, {dense.out})}, parameters);

    const Features inputs = features_of(layer, local_input, dense.in, layer.input_width());
    const Features outputs = features_of(layer, local_output, dense.out, layer.output_width());
    const Tensor own_x = own_part(x, inputs);
    Tensor y({samples, outputs.stored}, dtype_, group_.device());
    Tensor dx(own_x.shape(), dtype_, group_.device());
    Parameters gradients = layer.make_parameters();
    layer.forward(own_x, parameters, y);
    layer.backward(own_x, parameters, own_part(dy, outputs), gradients, dx);
    Parameters whole{Tensor({dense.out, dense.in}, dtype_, group_.device()),
                     Tensor({dense.out}, dtype_, group_.device())};
    layer.gather(gradients, whole);

    const reference::DenseGradients expected = backward(dense, x, dy);
    compare(name + "_output", forward(dense, x), joined(y, outputs));
    compare(name + "_input_gradient", expected.input, joined(dx, inputs));
    compare(name + "_weight_gradient", expected.weight, reals_of(whole.weight));
    compare(name + "_bias_gradient", expected.bias, reals_of(whole.bias));
  }

  void check_loss(const ParallelLMHead& head) const {
    const Numbers logits = noise(samples * head.out_features(), 5);
    std::vector<Index> targets(samples);
    for (Index sample = 0; sample < samples; ++sample)
      targets[sample] = sample % 7 == 3 ? -100 : sample * 37 % head.out_features();
    const CrossEntropyOptions options{.label_smoothing = 0.1, .reduction = LossReduction::none};
    const Features tokens = features_of(head, true, head.out_features(), head.output_width());
    const Tensor own = own_part(logits, tokens);
    const Tensor own_targets = Tensor::copy_of({targets.data(), {samples}}, group_.device());
    Tensor loss({samples}, dtype_, group_.device());
    Tensor gradient(own.shape(), dtype_, group_.device());
    head.cross_entropy(own, own_targets, loss, options);
    head.cross_entropy_backward(own, own_targets, {}, gradient, options);
    const reference::Losses expected = reference::cross_entropy(logits, targets, options.label_smoothing);
    compare("cross_entropy", expected.loss, reals_of(loss));
    compare("cross_entropy_gradient", expected.gradient, joined(gradient, tokens));
  }

 private:
  /// Which of a whole activation's features this rank has.
  struct Features {
    Index whole = 0;
    Index stored = 0;
    std::vector<Index> own;
    Numbers holders;  ///< For each feature, the ranks that hold a replica. Empty when every rank has them all.
  };

  Numbers noise(Index count, std::uint64_t seed) const { return reals_of(random_tensor({count}, dtype_, seed)); }

  Tensor on_device(const Numbers& values, const Shape& shape) const {
    Tensor host(shape, dtype_);
    assign_reals(host, 0, values);
    return Tensor::copy_of(host, group_.device());
  }

  Numbers summed(const Numbers& values) const {
    Tensor sum = Tensor::copy_of({values.data(), {std::ssize(values)}}, group_.device());
    all_reduce(group_, sum, sum);
    return reals_of(sum);
  }

  Features features_of(const ParallelLinear& layer, bool local, Index whole, Index stored) const {
    Features features{whole, stored, {}, Numbers(local ? whole : 0)};
    for (const FeatureRun run : local ? layer.shard_features() : std::vector<FeatureRun>{{0, whole}}) {
      for (Index feature = run.offset; feature < run.offset + run.count; ++feature) features.own.push_back(feature);
    }
    if (!local) return features;
    for (const Index feature : features.own) features.holders[feature] = 1;
    features.holders = summed(features.holders);
    return features;
  }

  /// Replicas share a feature's value equally, which is right for the gradient of an output.
  Tensor own_part(const Numbers& whole, const Features& features) const {
    Numbers own(samples * features.stored);
    for (Index i = 0; i < samples * std::ssize(features.own); ++i) {
      const Index sample = i / std::ssize(features.own);
      const Index at = i % std::ssize(features.own);
      own[sample * features.stored + at] = whole[sample * features.whole + features.own[at]] /
                                           (features.holders.empty() ? 1 : features.holders[features.own[at]]);
    }
    return on_device(own, {samples, features.stored});
  }

  /// The mean over the ranks that hold each feature, so that a wrong value on any of them shows.
  Numbers joined(const Tensor& part, const Features& features) const {
    const Numbers own = reals_of(part);
    Numbers whole(samples * features.whole);
    for (Index sample = 0; sample < samples; ++sample) {
      for (Index at = 0; at < std::ssize(features.own); ++at) {
        const double holders = features.holders.empty() ? group_.size() : features.holders[features.own[at]];
        whole[sample * features.whole + features.own[at]] = own[sample * features.stored + at] / holders;
      }
    }
    return summed(whole);
  }

  void compare(const std::string& name, const Numbers& expected, const Numbers& actual) const {
    if (job_.is_root()) report_.compare(name, expected, actual, by_precision(dtype_, 1e-5, 1e-12));
  }

  const Job& job_;
  Report& report_;
  const Group& group_;
  DType dtype_;
};

}  // namespace

void check_layers(const Job& job, Report& report) {
  const Group& group = job.world();
  const DType dtype = job.options().dtype.value_or(DType::f32);
  report.section(formatted("Linear layers of %s on %d rank%s, against dense ones in long double", name(dtype),
                           group.size(), group.size() == 1 ? "" : "s"),
                 "dense", "distributed");
  const LayerChecks checks(job, report, dtype);
  checks.check_layer("column", ColumnParallelLinear(group, narrow, wide, {.dtype = dtype}), false, true);
  checks.check_layer("gathered", ColumnParallelLinear(group, narrow, wide, {.dtype = dtype, .gather_output = true}),
                     false, false);
  checks.check_layer("gate_up",
                     ColumnParallelLinear(group, narrow, 2 * wide, {.dtype = dtype, .layout = ColumnLayout::gate_up()}),
                     false, true);
  // Two KV heads where the ranks allow it, so that larger groups hold replicas.
  const Index kv_heads = std::gcd(group.size(), 2);
  const ColumnLayout qkv = ColumnLayout::merged_qkv(6 * kv_heads, kv_heads, 8);
  checks.check_layer("merged_qkv", ColumnParallelLinear(group, narrow, 64 * kv_heads, {.dtype = dtype, .layout = qkv}),
                     false, true);
  checks.check_layer("row", RowParallelLinear(group, wide, narrow, {.dtype = dtype}), true, false);
  const ParallelLMHead head(group, narrow, wide, {.dtype = dtype});
  checks.check_layer("lm_head", head, false, true);
  checks.check_loss(head);
}

}  // namespace tesseral::cli
