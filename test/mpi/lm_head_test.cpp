#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "mpi/layers.hpp"

using namespace test;

namespace {

/// A head's logits and targets on this rank, from whole ones.
struct Batch {
  Batch(const ts::ParallelLMHead& on, const Numbers& whole, const std::vector<Index>& wanted,
        double padding = test::nan)
      : head(on),
        tokens(head.output_width() == head.out_features() && head.valid_range().count == head.out_features()
                   ? all_indices(head.out_features())
                   : shard_indices(head, head.output_width())),
        logits(tensor(columns_of(whole, head.out_features(), tokens, padding),
                      {std::ssize(wanted), head.output_width()}, head.dtype(), device())),
        targets(ts::Tensor::copy_of({wanted.data(), {std::ssize(wanted)}}, device())) {}

  ts::Device device() const { return head.group().device(); }
  ts::Shape loss_shape(const ts::CrossEntropyOptions& options) const {
    return options.reduction == ts::LossReduction::none ? targets.shape() : ts::Shape();
  }

  Numbers loss(const ts::CrossEntropyOptions& options = {}) const {
    ts::Tensor result = filled(test::nan, loss_shape(options), head.dtype(), device());
    head.cross_entropy(logits, targets, result, options);
    return numbers(result);
  }

  Numbers gradient(const ts::CrossEntropyOptions& options = {}, const Numbers& weights = {}) const {
    ts::Tensor result = filled(test::nan, logits.shape(), head.dtype(), device());
    head.cross_entropy_backward(
        logits, targets, weights.empty() ? ts::Tensor() : tensor(weights, loss_shape(options), head.dtype(), device()),
        result, options);
    return numbers(result);
  }

  Numbers argmax() const {
    ts::Tensor result = filled(-1, targets.shape(), DType::i64, device());
    head.argmax(logits, result);
    return numbers(result);
  }

  Numbers own(const Numbers& whole) const { return columns_of(whole, head.out_features(), tokens, 0); }

  ts::ParallelLMHead head;
  std::vector<Index> tokens;
  ts::Tensor logits;
  ts::Tensor targets;
};

}  // namespace

RANKS_CASE("the loss, its gradient and the argmax match dense ones", "[layers]") {
  const ts::Group group = world();
  for (const DType dtype : both_precisions) {
    for (const auto& [samples, vocabulary] : {std::pair<Index, Index>{4200, 5}, {9, 701}}) {
      const Numbers logits = numbers(noise({samples, vocabulary}, dtype, 1));
      const Numbers weights = numbers(noise({samples}, dtype, 2));
      std::vector<Index> targets;
      Numbers largest;
      for (Index sample = 0; sample < samples; ++sample) {
        targets.push_back(sample % 4 == 1 ? -100 : sample * 173 % vocabulary);
        const auto row = logits.begin() + sample * vocabulary;
        largest.push_back(static_cast<double>(std::max_element(row, row + vocabulary) - row));
      }
      reference::Losses expected = reference::cross_entropy(logits, targets, 0.2);
      for (Index i = 0; i < samples * vocabulary; ++i) expected.gradient[i] *= weights[i / vocabulary];
      for (const bool gather : {false, true}) {
        CAPTURE(dtype, vocabulary, gather);
        const Batch batch({group, 1, vocabulary, {.dtype = dtype, .gather_output = gather}}, logits, targets);
        const ts::CrossEntropyOptions each{.label_smoothing = 0.2, .reduction = ts::LossReduction::none};
        CHECK(relative_error(batch.loss(each), expected.loss) <= layer_bound(dtype));
        CHECK(relative_error(batch.gradient(each, weights), batch.own(expected.gradient)) <= layer_bound(dtype));
        CHECK(batch.argmax() == largest);
      }
    }
  }
}

RANKS_CASE("the loss and its gradient match PyTorch, with the features last or first", "[layers]") {
  const auto fixture = nlohmann::json::parse(std::ifstream(fixture_path("layers.json")))["loss"];
  const ts::Group group = world();
  const Batch batch({group, 1, fixture["vocabulary"]}, fixture["logits"], fixture["targets"]);
  for (const ts::LossReduction reduction : {ts::LossReduction::mean, ts::LossReduction::sum, ts::LossReduction::none}) {
    const ts::CrossEntropyOptions options{fixture["ignore_index"], fixture["label_smoothing"], reduction};
    const auto& expected = fixture[name(reduction)];
    CHECK(relative_error(batch.loss(options), expected["loss"]) <= 1e-12);
    CHECK(relative_error(batch.gradient(options), batch.own(expected["gradient"])) <= 1e-12);

    const ts::ParallelLMHead first(group, 1, fixture["vocabulary"], {.feature_dim = 0});
    const ts::Tensor logits = ts::Tensor::copy_of(batch.logits.view().transposed(0, 1), group.device());
    ts::Tensor gradient(logits.shape(), DType::f64, group.device());
    first.cross_entropy_backward(logits, batch.targets, {}, gradient, options);
    CHECK(relative_error(numbers(gradient.view().transposed(0, 1)), batch.own(expected["gradient"])) <= 1e-12);
  }
}

RANKS_CASE("masked, huge, tied and ignored logits behave as in PyTorch", "[layers]") {
  const ts::ParallelLMHead head(world(), 1, 4);
  const Batch batch(head, {-HUGE_VAL, -HUGE_VAL, 5000, 5000, 1, test::nan, 9, test::nan}, {3, -100});
  CHECK(largest_difference(batch.loss(), {std::log(2)}) <= 1e-15);
  CHECK(largest_difference(batch.gradient(), batch.own({0, 0, 0.5, -0.5, 0, 0, 0, 0})) <= 1e-15);
  CHECK(batch.argmax() == Numbers{2, 1});
  const Batch ignored(head, {1, 2, 3, 4}, {-100});
  CHECK(std::isnan(ignored.loss()[0]));
  CHECK(ignored.gradient() == ignored.own({0, 0, 0, 0}));
}

RANKS_CASE("padding never acts as vocabulary", "[four]") {
  const ts::ParallelLMHead head(world(), 1, 5);
  CHECK(head.output_width() == 2);
  CHECK(head.valid_range().count == std::array{2, 2, 1, 0}.at(world_rank()));
  CHECK(largest_difference(Batch(head, Numbers(5, 0), {4}, 0).loss(), {std::log(5)}) <= 1e-12);
  CHECK(Batch(head, Numbers(5, -1), {4}, 0).argmax() == Numbers{0});
}

RANKS_CASE("label smoothing spreads over the whole vocabulary", "[two]") {
  const Batch batch({world(), 1, 4}, {0, 0, 0, std::log(5)}, {3});
  CHECK(largest_difference(batch.loss(), {0.470004}) <= 5e-7);
  CHECK(largest_difference(batch.loss({.label_smoothing = 0.1}), {0.590711}) <= 5e-7);
}

RANKS_CASE("bad targets on one rank fail on all", "[faults]") {
  const ts::ParallelLMHead head(world(), 1, 5);
  const bool faulty = world_rank() == 2;
  CHECK_REFUSED_TOGETHER(Batch(head, Numbers(5), {faulty ? 5 : 4}).loss(), invalid_argument, "rank 2: target 0 is 5",
                         "0 to 4");
  CHECK_REFUSED_TOGETHER(Batch(head, Numbers(5), {faulty ? 3 : 4}).gradient(), ranks_disagree, "targets");
  CHECK_REFUSED_TOGETHER(Batch(head, Numbers(5), {4}).loss({.label_smoothing = 2}), invalid_argument,
                         "label_smoothing is 2");
  CHECK(largest_difference(Batch(head, Numbers(5), {4}).loss(), {std::log(5)}) <= 1e-12);
}
