#pragma once

#include <utility>

#include "transform/pipeline.hpp"
#include "transform/set_checks.hpp"

namespace tesseral {

struct Transform::State {
  State(const Mesh& ranks, Layouts divided, Problem problem, const TransformOptions& given)
      : mesh(ranks),
        layouts(std::move(divided)),
        options(given),
        grid_block(layouts.grid.block()),
        pipeline(mesh, std::move(problem), layouts, options),
        checker(mesh, pipeline.problem(), layouts, options.basis) {}

  /// The one way into the pipeline. It first checks the sets, together with the other ranks.
  void run(const char* call, Operation operation, std::span<const SetArguments> sets, const Execution& execution,
           const detail::OrderVisitor* visitor = nullptr);
  void run(const char* call, Operation operation, const SetArguments& set, const Execution& execution) {
    run(call, operation, {&set, 1}, execution);
  }
  /// The part of that after the checks, for a call that the pipeline has prepared.
  void run_prepared(Operation operation, std::span<const SetArguments> sets, const Execution& execution);

  Mesh mesh;
  Layouts layouts;
  TransformOptions options;
  Block grid_block;
  Pipeline pipeline;
  SetChecker checker;
  std::vector<SetArguments> model_sets;  ///< Kept between ModelSHT's calls, so that they need not allocate.
  Index identity = 0;                    ///< A hash of the constructor's arguments.
};

/// Whether two transforms divide their fields over the same ranks, in the same way.
inline bool are_on_one_mesh(const Mesh& one, const Mesh& other) {
  if (one.group().size() == 1 && other.group().size() == 1) return one.group().device() == other.group().device();
  return &state_of(one.group()) == &state_of(other.group()) && one.axes()[0].size == other.axes()[0].size;
}

}  // namespace tesseral
