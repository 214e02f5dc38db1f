#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "comm/stage_timer.hpp"
#include "transform/blocks.hpp"
#include "transform/iteration.hpp"
#include "transform/transform_state.hpp"

namespace tesseral {

void Transform::State::run(const char* call, Operation operation, std::span<const SetArguments> sets,
                           const Execution& execution, const detail::OrderVisitor* visitor) {
  const DefaultFloatMode mode;
  StageTimer timer(*state_of(mesh.group()).backend, execution);
  agree_on_call(mesh.group(), call, [&](Terms& terms) {
    const Index workspace_bytes = pipeline.plan_call(checker.check(operation, sets, terms));
    if (execution.workspace != nullptr) checker.check_workspace(execution, workspace_bytes);
    pipeline.prepare(static_cast<std::byte*>(execution.workspace));
    if (visitor != nullptr) pipeline.prepare_visits(*visitor, sets);
    terms.add("which transform they call", identity);
  });
  timer.charge(&Profile::check);
  run_prepared(operation, sets, execution);
}

void Transform::State::run_prepared(Operation operation, std::span<const SetArguments> sets,
                                    const Execution& execution) {
  Backend& backend = *state_of(mesh.group()).backend;
  pipeline.run(operation, sets, execution);
  if (direction_of(operation) != Direction::to_grid || grid_block.stored == grid_block.count) return;
  for (const SetArguments& set : sets) {
    set.for_each_grid_array([&](const CallArray& array) {
      if (!set.blocked) zero_padding(backend, *array.writable, grid_block, execution.stream);
    });
  }
}

Transform::Transform(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
                     Kind kind) {
  const DefaultFloatMode mode;
  const Families families{.scalar = kind != Kind::winds, .wind = kind != Kind::scalars};
  const char* call = "ModelSHT";
  if (kind != Kind::model) call = kind == Kind::scalars ? "RealSHT" : "VectorSHT";
  Index identity = 0;
  Layouts layouts = agree_on_layouts(call, mesh, grid, spectrum, options, identity);
  agree(mesh.group(), call, [&](Terms& terms) {
    const std::vector<double> step_sizes = step_sizes_for(grid, spectrum, options, mesh.group().threads());
    state_ = std::make_shared<State>(mesh, std::move(layouts), Problem(grid, spectrum, options, families, step_sizes),
                                     options);
    state_->identity = identity;
    // Message sizes follow from these, which ranks with different math libraries could compute differently.
    std::uint64_t cutoff = 0;
    for (const Index pair : state_->pipeline.problem().first_pair)
      cutoff = mix(cutoff, static_cast<std::uint64_t>(pair));
    terms.add("the polar cut-off", cutoff);
    terms.add("the steps of the least-squares fit", step_sizes.size());
    terms.add("the size of its last step", step_sizes.empty() ? 0 : double{static_cast<float>(step_sizes.back())});
    terms.add("the ranks' segments, by their hash", state_of(state_->layouts.grid).owners().fingerprint());
  });
  state_->pipeline.fit_chunks(options.workspace_limit);
}

Transform::Transform(Transform&& other) noexcept = default;
Transform& Transform::operator=(Transform&& other) noexcept = default;
Transform::~Transform() = default;

Mesh Transform::serial_mesh() { return {Group::self(), {{"h", 1}, {"w", 1}}}; }

Transform::State& Transform::state() const {
  if (!state_) fail(Status::invalid_argument, "the transform was moved from");
  return *state_;
}

Tensor Transform::make_grid(const Shape& leading) const {
  return {leading.concat(grid_layout().block().stored), dtype(), mesh().group().device()};
}

Tensor Transform::make_coefficients(const Shape& leading) const {
  return {own_leading(coefficient_layout(), leading).concat(coefficient_layout().block().stored), complex_of(dtype()),
          mesh().group().device()};
}

const Mesh& Transform::mesh() const { return state().mesh; }
const Grid& Transform::grid() const { return state().pipeline.problem().grid; }
const Spectrum& Transform::spectrum() const { return state().pipeline.problem().spectrum; }
DType Transform::dtype() const { return state().options.dtype; }
const TransformOptions& Transform::options() const { return state().options; }
const Layout& Transform::grid_layout() const { return state().layouts.grid; }
const Layout& Transform::coefficient_layout() const { return state().layouts.coefficients; }

MemoryUse Transform::memory_use(Index fields) const {
  check_at_least("fields", fields, 0);
  return state().pipeline.memory_use(fields);
}

}  // namespace tesseral
