#include "tesseral/real_sht.hpp"

#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "comm/stage_timer.hpp"
#include "transform/blocks.hpp"
#include "transform/pipeline.hpp"
#include "transform/scalings.hpp"
#include "transform/setup.hpp"

namespace tesseral {

struct RealSHT::State {
  State(const Mesh& mesh, const Layouts& layouts, const Grid& grid, const Spectrum& spectrum,
        const TransformOptions& options)
      : mesh(mesh),
        layouts(layouts),
        pipeline(mesh.group(), Problem(grid, spectrum, options.dtype), layouts.grid, layouts.coefficients, options) {}

  void run(const char* call, Direction direction, int scaling, const ConstView& grid, const ConstView& coefficients,
           const Execution& execution) {
    const DefaultFloatMode mode;
    const Group& group = mesh.group();
    StageTimer timer(*group.state().backend, execution);
    Index fields = 0;
    agree_on_call(group, call, [&](Terms& terms) {
      check_argument(group, "grid", grid, pipeline.problem().dtype);
      check_argument(group, "coefficients", coefficients, complex_of(pipeline.problem().dtype));
      const Shape leading = check_trailing_shape("grid", grid, layouts.grid.block().stored);
      check_shape("coefficients", coefficients, leading.concat(layouts.coefficients.block().stored));
      if (direction == Direction::to_grid) check_writable("grid", grid);
      if (direction == Direction::to_coefficients) check_writable("coefficients", coefficients);
      check_disjoint("coefficients", coefficients, "grid", grid);
      terms.add("the leading dimensions", leading);
      terms.add("which transform they call", identity);
      fields = leading.elements();
      pipeline.reserve(fields);
    });
    timer.charge(&Profile::check);
    pipeline.run({direction, scaling, grid, coefficients, fields, execution});
  }

  void run_to_grid(const char* call, int scaling, const ConstView& coefficients, const View& grid,
                   const Execution& execution) {
    run(call, Direction::to_grid, scaling, grid, coefficients, execution);
    zero_padding(*mesh.group().state().backend, grid, layouts.grid.block(), execution.stream);
  }

  Mesh mesh;
  Layouts layouts;
  Pipeline pipeline;
  Index identity = 0;  ///< A hash of the constructor's arguments.
};

RealSHT::RealSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options) {
  const DefaultFloatMode mode;
  std::optional<Layouts> layouts;
  Index identity = 0;
  agree(mesh.group(), "RealSHT", [&](Terms& terms) {
    layouts = check_transform(mesh, grid, spectrum, options, terms);
    identity = static_cast<Index>(terms.hash() >> 1);
  });
  agree(mesh.group(), "RealSHT", [&](Terms& terms) {
    state_ = std::make_unique<State>(mesh, layouts.value(), grid, spectrum, options);
    state_->identity = identity;
    // Message sizes follow from the cut-off, which ranks with different math libraries could place differently.
    std::uint64_t cutoff = 0;
    for (const Index pair : state_->pipeline.problem().first_pair)
      cutoff = mix(cutoff, static_cast<std::uint64_t>(pair));
    terms.add("the polar cut-off", cutoff);
  });
  state_->pipeline.fit_chunks(options.workspace_limit);
}

RealSHT::RealSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : RealSHT(Mesh(Group::self(), {{"h", 1}, {"w", 1}}), grid, spectrum, options) {}

RealSHT::RealSHT(RealSHT&& other) noexcept = default;
RealSHT& RealSHT::operator=(RealSHT&& other) noexcept = default;
RealSHT::~RealSHT() = default;

RealSHT::State& RealSHT::state() const {
  if (!state_) fail(Status::invalid_argument, "the transform was moved from");
  return *state_;
}

void RealSHT::analysis(const ConstView& grid, const View& coefficients, const Execution& execution) {
  state().run("analysis", Direction::to_coefficients, analysis_scaling, grid, coefficients, execution);
}

void RealSHT::synthesis(const ConstView& coefficients, const View& grid, const Execution& execution) {
  state().run_to_grid("synthesis", synthesis_scaling, coefficients, grid, execution);
}

void RealSHT::adjoint_analysis(const ConstView& coefficients, const View& grid, const Execution& execution) {
  state().run_to_grid("adjoint_analysis", analysis_scaling, coefficients, grid, execution);
}

void RealSHT::adjoint_synthesis(const ConstView& grid, const View& coefficients, const Execution& execution) {
  state().run("adjoint_synthesis", Direction::to_coefficients, synthesis_scaling, grid, coefficients, execution);
}

Tensor RealSHT::make_grid(const Shape& leading) const {
  return {leading.concat(grid_layout().block().stored), dtype(), mesh().group().device()};
}

Tensor RealSHT::make_coefficients(const Shape& leading) const {
  return {leading.concat(coefficient_layout().block().stored), complex_of(dtype()), mesh().group().device()};
}

const Mesh& RealSHT::mesh() const { return state().mesh; }
const Grid& RealSHT::grid() const { return state().pipeline.problem().grid; }
const Spectrum& RealSHT::spectrum() const { return state().pipeline.problem().spectrum; }
DType RealSHT::dtype() const { return state().pipeline.problem().dtype; }
const Layout& RealSHT::grid_layout() const { return state().layouts.grid; }
const Layout& RealSHT::coefficient_layout() const { return state().layouts.coefficients; }

MemoryUse RealSHT::memory_use(Index fields) const {
  check_at_least("fields", fields, 0);
  return state().pipeline.memory_use(fields);
}

}  // namespace tesseral
