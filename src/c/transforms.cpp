#include <algorithm>
#include <array>

#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

template <class Kind>
tesseral_status create(const char* name, const tesseral_mesh* mesh, const tesseral_grid* grid, Index truncation,
                       tesseral_dtype dtype, const tesseral_options* options, tesseral_transform** transform) {
  return constructing(transform, [&] {
    const Mesh& ranks = required("mesh", mesh).value;
    const Call call(name, ranks.group(), CallKind::setup);
    auto result = call.result("transform", transform);
    const TransformSettings read = call.read([&] {
      required("grid", grid);
      return transform_settings(truncation, static_cast<DType>(dtype), settings_of(options));
    });
    result.fill(Kind(ranks, grid->value, read.spectrum, read.options));
  });
}

const Layout& layout_of(const Transform& transform, tesseral_space space) {
  const bool of_grid = choice<Layout::Space>("space", space, 2) == Layout::Space::grid;
  return of_grid ? transform.grid_layout() : transform.coefficient_layout();
}

int rank_of(const Transform& transform, int rank) {
  return rank == TESSERAL_THIS_RANK ? transform.mesh().group().rank() : rank;
}

struct Named {
  const char* argument;
  const tesseral_view* view;
};

/// Calls an operation of one kind of transform with the views in order.
template <class Kind, class... Parameters, class... Arguments>
tesseral_status run(const char* name, void (Kind::*operation)(Parameters...), tesseral_transform* transform,
                    void* stream, const Arguments&... arguments) {
  return guarded([&] {
    const Call call(name, required("the transform", transform).common().mesh().group(), CallKind::step);
    Kind& typed = call.read([&]() -> Kind& { return transform_as<Kind>(*transform); });
    (typed.*operation)(call.view(arguments.argument, arguments.view)..., Execution{stream});
  });
}

}  // namespace

tesseral_status tesseral_real_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid, int64_t truncation,
                                         tesseral_dtype dtype, const tesseral_options* options,
                                         tesseral_transform** transform) {
  return create<RealSHT>("RealSHT", mesh, grid, truncation, dtype, options, transform);
}

tesseral_status tesseral_vector_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid, int64_t truncation,
                                           tesseral_dtype dtype, const tesseral_options* options,
                                           tesseral_transform** transform) {
  return create<VectorSHT>("VectorSHT", mesh, grid, truncation, dtype, options, transform);
}

tesseral_status tesseral_model_sht_create(const tesseral_mesh* mesh, const tesseral_grid* grid, int64_t truncation,
                                          tesseral_dtype dtype, const tesseral_options* options,
                                          tesseral_transform** transform) {
  return create<ModelSHT>("ModelSHT", mesh, grid, truncation, dtype, options, transform);
}

void tesseral_transform_destroy(tesseral_transform* transform) { delete transform; }

tesseral_status tesseral_transform_block(const tesseral_transform* transform, tesseral_space space, int rank,
                                         tesseral_block* block) {
  return guarded([&] {
    const Transform& asked = required("transform", transform).common();
    const Layout& layout = layout_of(asked, space);
    const Block own = layout.block(rank_of(asked, rank));
    required("block", block) = {own.count.size(), {}, {}, {}, {}};
    std::ranges::copy(own.offset, block->offset);
    std::ranges::copy(own.count, block->count);
    std::ranges::copy(own.stored, block->stored);
    std::ranges::copy(layout.global_shape(), block->global_shape);
  });
}

tesseral_status tesseral_transform_orders(const tesseral_transform* transform, int rank, int64_t capacity,
                                          tesseral_order_run* runs, int64_t* count) {
  return guarded([&] {
    const Transform& asked = required("transform", transform).common();
    const std::vector<OrderRun> own = asked.coefficient_layout().orders(rank_of(asked, rank));
    give(count, own.size());
    if (runs == nullptr) return;
    check_at_least("capacity", capacity, std::ssize(own));
    for (const OrderRun& order : own) *runs++ = {order.order, order.offset, order.count};
  });
}

tesseral_status tesseral_transform_segments(const tesseral_transform* transform, int rank, int64_t capacity,
                                            tesseral_segment* segments, int64_t* count) {
  return guarded([&] {
    const Transform& asked = required("transform", transform).common();
    const std::vector<Segment> own = asked.grid_layout().segments(rank_of(asked, rank));
    give(count, own.size());
    if (segments == nullptr) return;
    check_at_least("capacity", capacity, std::ssize(own));
    for (const Segment& segment : own) *segments++ = {segment.ring, segment.first, segment.count};
  });
}

tesseral_status tesseral_transform_levels(const tesseral_transform* transform, int64_t levels, int rank,
                                          int64_t* offset, int64_t* count) {
  return guarded([&] {
    const Transform& asked = required("transform", transform).common();
    const Block own = asked.coefficient_layout().levels(levels, rank_of(asked, rank));
    give(offset, own.offset[0]);
    give(count, own.count[0]);
  });
}

tesseral_status tesseral_transform_memory_use(const tesseral_transform* transform, int64_t fields, int64_t* tables,
                                              int64_t* workspace) {
  return guarded([&] {
    const MemoryUse use = required("transform", transform).common().memory_use(fields);
    give(tables, use.tables);
    give(workspace, use.workspace);
  });
}

tesseral_status tesseral_scatter(const tesseral_transform* transform, tesseral_space space, const tesseral_view* whole,
                                 const tesseral_view* block, int root, void* stream) {
  return guarded([&] {
    const Transform& owner = required("transform", transform).common();
    const Call call("scatter", owner.mesh().group(), CallKind::step);
    const Layout& layout = call.read([&]() -> const Layout& { return layout_of(owner, space); });
    scatter(owner.mesh(), layout, call.view("whole", whole), call.view("block", block), root, {stream});
  });
}

tesseral_status tesseral_gather(const tesseral_transform* transform, tesseral_space space, const tesseral_view* block,
                                const tesseral_view* whole, int root, void* stream) {
  return guarded([&] {
    const Transform& owner = required("transform", transform).common();
    const Call call("gather", owner.mesh().group(), CallKind::step);
    const Layout& layout = call.read([&]() -> const Layout& { return layout_of(owner, space); });
    gather(owner.mesh(), layout, call.view("block", block), call.view("whole", whole), root, {stream});
  });
}

tesseral_status tesseral_analysis(tesseral_transform* sht, const tesseral_view* grid, const tesseral_view* coefficients,
                                  void* stream) {
  return run("analysis", &RealSHT::analysis, sht, stream, Named{"grid", grid}, Named{"coefficients", coefficients});
}

tesseral_status tesseral_synthesis(tesseral_transform* sht, const tesseral_view* coefficients,
                                   const tesseral_view* grid, void* stream) {
  return run("synthesis", &RealSHT::synthesis, sht, stream, Named{"coefficients", coefficients}, Named{"grid", grid});
}

tesseral_status tesseral_adjoint_analysis(tesseral_transform* sht, const tesseral_view* coefficients,
                                          const tesseral_view* grid, void* stream) {
  return run("adjoint_analysis", &RealSHT::adjoint_analysis, sht, stream, Named{"coefficients", coefficients},
             Named{"grid", grid});
}

tesseral_status tesseral_adjoint_synthesis(tesseral_transform* sht, const tesseral_view* grid,
                                           const tesseral_view* coefficients, void* stream) {
  return run("adjoint_synthesis", &RealSHT::adjoint_synthesis, sht, stream, Named{"grid", grid},
             Named{"coefficients", coefficients});
}

tesseral_status tesseral_vector_analysis(tesseral_transform* wind, const tesseral_view* u, const tesseral_view* v,
                                         const tesseral_view* vorticity, const tesseral_view* divergence,
                                         void* stream) {
  return run("analysis", &VectorSHT::analysis, wind, stream, Named{"u", u}, Named{"v", v},
             Named{"vorticity", vorticity}, Named{"divergence", divergence});
}

tesseral_status tesseral_vector_synthesis(tesseral_transform* wind, const tesseral_view* vorticity,
                                          const tesseral_view* divergence, const tesseral_view* u,
                                          const tesseral_view* v, void* stream) {
  return run("synthesis", &VectorSHT::synthesis, wind, stream, Named{"vorticity", vorticity},
             Named{"divergence", divergence}, Named{"u", u}, Named{"v", v});
}

tesseral_status tesseral_vector_adjoint_analysis(tesseral_transform* wind, const tesseral_view* vorticity,
                                                 const tesseral_view* divergence, const tesseral_view* u,
                                                 const tesseral_view* v, void* stream) {
  return run("adjoint_analysis", &VectorSHT::adjoint_analysis, wind, stream, Named{"vorticity", vorticity},
             Named{"divergence", divergence}, Named{"u", u}, Named{"v", v});
}

tesseral_status tesseral_vector_adjoint_synthesis(tesseral_transform* wind, const tesseral_view* u,
                                                  const tesseral_view* v, const tesseral_view* vorticity,
                                                  const tesseral_view* divergence, void* stream) {
  return run("adjoint_synthesis", &VectorSHT::adjoint_synthesis, wind, stream, Named{"u", u}, Named{"v", v},
             Named{"vorticity", vorticity}, Named{"divergence", divergence});
}

tesseral_status tesseral_horizontal_gradient(tesseral_transform* wind, const tesseral_view* coefficients,
                                             const tesseral_view* eastward, const tesseral_view* northward,
                                             void* stream) {
  return run("horizontal_gradient", &VectorSHT::horizontal_gradient, wind, stream, Named{"coefficients", coefficients},
             Named{"eastward", eastward}, Named{"northward", northward});
}

tesseral_status tesseral_adjoint_horizontal_gradient(tesseral_transform* wind, const tesseral_view* eastward,
                                                     const tesseral_view* northward, const tesseral_view* coefficients,
                                                     void* stream) {
  return run("adjoint_horizontal_gradient", &VectorSHT::adjoint_horizontal_gradient, wind, stream,
             Named{"eastward", eastward}, Named{"northward", northward}, Named{"coefficients", coefficients});
}
