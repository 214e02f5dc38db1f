#include "base/boxes.hpp"
#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "comm/stage_timer.hpp"
#include "transform/blocks.hpp"
#include "transform/transform_state.hpp"

namespace tesseral {

Shape Transform::State::check(Direction direction, const Arguments& grid, const Arguments& coefficients) const {
  const Shape field = layouts.grid.block().stored;
  check_argument(mesh.group(), grid[0].name, grid[0].view, options.dtype);
  const Shape leading = check_trailing_shape(grid[0].name, grid[0].view, field);
  const auto check_one = [&](const Argument& argument, DType dtype, const Shape& shape) {
    if (argument.name == nullptr) return;
    check_argument(mesh.group(), argument.name, argument.view, dtype);
    check_shape(argument.name, argument.view, shape);
  };
  check_one(grid[1], options.dtype, grid[0].view.shape());
  for (const Argument& argument : coefficients)
    check_one(argument, complex_of(options.dtype),
              own_leading(layouts.coefficients, leading).concat(layouts.coefficients.block().stored));
  for (const Argument& output : direction == Direction::to_grid ? grid : coefficients) {
    if (output.name == nullptr) continue;
    check_writable(output.name, output.view);
    for (const Argument* other : {&grid[0], &grid[1], &coefficients[0], &coefficients[1]}) {
      if (other != &output && other->name != nullptr)
        check_disjoint(output.name, output.view, other->name, other->view);
    }
  }
  return leading;
}

void Transform::State::run(Operation operation, const Arguments& grid, const Arguments& coefficients,
                           const Execution& execution) {
  constexpr Direction up = Direction::to_coefficients;
  constexpr Direction down = Direction::to_grid;
  constexpr std::array<std::pair<const char*, Direction>, 6> operations{{{"analysis", up},
                                                                         {"adjoint_analysis", down},
                                                                         {"synthesis", down},
                                                                         {"adjoint_synthesis", up},
                                                                         {"horizontal_gradient", down},
                                                                         {"adjoint_horizontal_gradient", up}}};
  const auto scaling = static_cast<int>(operation);
  const Direction direction = operations.at(scaling).second;

  const DefaultFloatMode mode;
  Backend& backend = *state_of(mesh.group()).backend;
  StageTimer timer(backend, execution);
  Shape leading;
  agree_on_call(mesh.group(), operations.at(scaling).first, [&](Terms& terms) {
    leading = check(direction, grid, coefficients);
    terms.add("the leading dimensions", leading);
    terms.add("which transform they call", identity);
    pipeline.reserve(leading.elements());
  });
  timer.charge(&Profile::check);

  const int components = pipeline.problem().components;
  const auto fields_of = [&](const Arguments& side, const Layout& layout) {
    return BlockFields{{side[0].view, side[1].view}, components, field_dims(layout), {0, leading.elements()}};
  };
  pipeline.run({direction, scaling, fields_of(grid, layouts.grid), fields_of(coefficients, layouts.coefficients),
                layouts.coefficients.divides_levels() ? leading[-1] : 0, execution});
  for (int i = 0; i < components && direction == down; ++i)
    zero_padding(backend, writable(grid[i].view), layouts.grid.block(), execution.stream);
}

Transform::Transform(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
                     int components) {
  const DefaultFloatMode mode;
  const char* call = components == 1 ? "RealSHT" : "VectorSHT";
  std::optional<Layouts> layouts;
  Index identity = 0;
  agree(mesh.group(), call, [&](Terms& terms) {
    layouts = check_transform(mesh, grid, spectrum, options, terms);
    identity = static_cast<Index>(terms.hash() >> 1);
  });
  agree(mesh.group(), call, [&](Terms& terms) {
    state_ = std::make_unique<State>(
        mesh, layouts.value(), Problem(grid, spectrum, options.dtype, components, options.mode == AnalysisMode::exact),
        options);
    state_->identity = identity;
    // Message sizes follow from the cut-off, which ranks with different math libraries could place differently.
    std::uint64_t cutoff = 0;
    for (const Index pair : state_->pipeline.problem().first_pair)
      cutoff = mix(cutoff, static_cast<std::uint64_t>(pair));
    terms.add("the polar cut-off", cutoff);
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
