// Each layer's constructor turns its options into a LayerDesign.

#include "base/enum_names.hpp"
#include "base/view_checks.hpp"
#include "layers/layer_state.hpp"
#include "layout/partitions.hpp"
#include "tesseral/detail/bindings.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "tesseral/lm_head.hpp"

namespace tesseral {
namespace {

constexpr Index max_features = (Index{1} << 31) - 1;

/// A balanced partition of `units` runs of `size` features.
Partition in_units(Index units, Index size, int parts) {
  std::vector<Index> counts(parts);
  for (int part = 0; part < parts; ++part) counts[part] = Range{0, units}.share(part, parts).size() * size;
  return Partition::from_counts(counts);
}

std::vector<Section> head_sections(const ColumnLayout& layout, Index out_features, int ranks) {
  const bool merged = layout.kind == ColumnLayout::Kind::merged_qkv;
  check_between("kv_heads", layout.kv_heads, 1, max_features);
  check_between("head_size", layout.head_size, 1, max_features);
  check_between("query_heads", layout.query_heads, merged ? 1 : 0, merged ? max_features : 0);
  if (layout.query_heads % layout.kv_heads != 0) {
    fail(Status::invalid_argument, "query_heads is ", layout.query_heads, "; it must be a multiple of the ",
         layout.kv_heads, " KV heads");
  }
  const Index heads = layout.query_heads + (merged ? 2 : 1) * layout.kv_heads;
  if (checked_product(heads, layout.head_size) != out_features) {
    fail(Status::invalid_argument, "out_features is ", out_features, "; ", heads, " heads of size ", layout.head_size,
         " need ", heads * layout.head_size);
  }
  if (ranks > layout.kv_heads && ranks % layout.kv_heads != 0) {
    fail(Status::invalid_argument, "kv_heads is ", layout.kv_heads, ", and the group has ", ranks,
         " ranks; with more ranks than KV heads, the ranks must be a multiple of the heads");
  }
  const auto replicas = static_cast<int>(std::max<Index>(1, ranks / layout.kv_heads));
  const Partition kv = in_units(layout.kv_heads, layout.head_size, ranks / replicas);
  if (!merged) return {{0, kv, replicas}};

  // Query heads follow their KV head, or attention on a rank would need a head that lies on another.
  std::vector<Index> counts(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    const Index served = kv.count(rank / replicas) / layout.head_size * (layout.query_heads / layout.kv_heads);
    counts[rank] = Range{0, served}.share(rank % replicas, replicas).size() * layout.head_size;
  }
  const Index queries = layout.query_heads * layout.head_size;
  return {{0, Partition::from_counts(counts), 1}, {queries, kv, replicas}, {queries + kv.extent(), kv, replicas}};
}

std::vector<Section> column_sections(const ColumnOptions& options, Index out_features, int ranks) {
  const ColumnLayout& layout = options.layout;
  check_enum("layout", layout.kind);
  if (layout.kind == ColumnLayout::Kind::normal) {
    const Partition outputs = options.outputs.value_or(Partition::balanced(out_features, ranks));
    check_partition("outputs", outputs, out_features, ranks);
    return {{0, outputs, 1}};
  }
  if (options.outputs) fail(Status::invalid_argument, "outputs is given, and the layout ", layout.kind, " has its own");
  if (layout.kind != ColumnLayout::Kind::gate_up) return head_sections(layout, out_features, ranks);
  if (out_features % 2 != 0)
    fail(Status::invalid_argument, "out_features is ", out_features, "; gate_up needs two equal halves");
  const Partition half = Partition::balanced(out_features / 2, ranks);
  return {{0, half, 1}, {out_features / 2, half, 1}};
}

/// `divide(terms)` returns the sections, once the sizes are known to be sound.
template <class Divide>
std::shared_ptr<ParallelLinear::State> make_layer(const Group& group, LayerDesign design, const Divide& divide) {
  std::shared_ptr<ParallelLinear::State> state;
  agree(group, design.name, [&](Terms& terms) {
    if (const DType wide = accumulation_of(design.dtype); wide != DType::f32 && wide != DType::f64)
      fail(Status::dtype_mismatch, "dtype is ", design.dtype, "; it must be f32 or f64, or f16 or bf16");
    check_between("in_features", design.in_features, 1, max_features, Status::limit_exceeded);
    check_between("out_features", design.out_features, 1, max_features, Status::limit_exceeded);
    check_between("feature_dim", design.feature_dim, -Shape::max_size, Shape::max_size - 1);
    terms.add("in_features", design.in_features);
    terms.add("out_features", design.out_features);
    terms.add("dtype", design.dtype);
    terms.add("bias", design.bias);
    terms.add("feature_dim", design.feature_dim);
    terms.add(design.divides_inputs ? "reduce_output" : "gather_output", design.whole_output);
    design.sections = divide(terms);
    state = std::make_shared<ParallelLinear::State>(group, std::move(design));
    state->identity = static_cast<Index>(terms.hash() >> 1);
  });
  return state;
}

}  // namespace

const char* name(ColumnLayout::Kind kind) noexcept {
  return enum_name(kind, {"normal", "gate_up", "merged_qkv", "kv"});
}

ColumnParallelLinear::ColumnParallelLinear(const Group& group, Index in_features, Index out_features,
                                           const ColumnOptions& options)
    : ParallelLinear(make_layer(group,
                                {"ColumnParallelLinear", options.dtype, options.bias, options.feature_dim, in_features,
                                 out_features, false, options.gather_output},
                                [&](Terms& terms) {
                                  const ColumnLayout& layout = options.layout;
                                  terms.add("layout", layout.kind);
                                  terms.add("the query heads, KV heads and head size",
                                            Shape{layout.query_heads, layout.kv_heads, layout.head_size});
                                  terms.add("outputs", options.outputs ? describe_counts(*options.outputs) : "");
                                  return column_sections(options, out_features, group.size());
                                })) {}

RowParallelLinear::RowParallelLinear(const Group& group, Index in_features, Index out_features,
                                     const RowOptions& options)
    : ParallelLinear(make_layer(group,
                                {"RowParallelLinear", options.dtype, options.bias, options.feature_dim, in_features,
                                 out_features, true, options.reduce_output},
                                [&](Terms& terms) {
                                  const Partition inputs =
                                      options.inputs.value_or(Partition::balanced(in_features, group.size()));
                                  check_partition("inputs", inputs, in_features, group.size());
                                  terms.add("inputs", describe_counts(inputs));
                                  return std::vector<Section>{{0, inputs, 1}};
                                })) {}

RowParallelLinear RowParallelLinear::from_local_width(const Group& group, Index input_width, Index out_features,
                                                      RowOptions options) {
  agree(group, "from_local_width", [&](Terms&) {
    check_between("input_width", input_width, 0, max_features, Status::limit_exceeded);
    if (options.inputs) fail(Status::invalid_argument, "inputs is given; leave it out, since the widths decide it");
  });
  const std::vector<Shape> shapes = detail::gather_shapes(group, {input_width});
  agree(group, "from_local_width", [&](Terms&) {
    std::vector<Index> widths;
    widths.reserve(shapes.size());
    for (const Shape& shape : shapes) widths.push_back(shape[0]);
    options.inputs = Partition::from_counts(widths);
  });
  return {group, options.inputs->extent(), out_features, options};
}

ParallelLMHead::ParallelLMHead(const Group& group, Index in_features, Index vocabulary, const LMHeadOptions& options)
    : ParallelLinear(make_layer(
          group,
          {"ParallelLMHead", options.dtype, options.bias, options.feature_dim, in_features, vocabulary, false,
           options.gather_output},
          [&](Terms&) { return std::vector<Section>{{0, Partition::padded(vocabulary, group.size()), 1}}; })) {}

const Group& ParallelLinear::group() const noexcept { return state_->group; }
DType ParallelLinear::dtype() const noexcept { return state_->design.dtype; }
bool ParallelLinear::has_bias() const noexcept { return state_->design.bias; }
Index ParallelLinear::in_features() const noexcept { return state_->design.in_features; }
Index ParallelLinear::out_features() const noexcept { return state_->design.out_features; }
Index ParallelLinear::input_width() const noexcept { return state_->input_width(); }
Index ParallelLinear::output_width() const noexcept { return state_->output_width(); }
Shape ParallelLinear::weight_shape() const { return state_->weight_shape(); }
Shape ParallelLinear::bias_shape() const { return state_->bias_shape(); }

std::vector<FeatureRun> ParallelLinear::shard_features() const {
  std::vector<FeatureRun> features;
  features.reserve(state_->runs.size());
  for (const ShardRun& run : state_->runs) features.push_back({run.features.begin, run.features.size()});
  return features;
}

}  // namespace tesseral
