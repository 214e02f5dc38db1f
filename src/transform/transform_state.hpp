#pragma once

#include <array>

#include "base/view_checks.hpp"
#include "transform/pipeline.hpp"
#include "transform/scalings.hpp"

namespace tesseral {

/// One without a name is a component that the operation does not have.
using Arguments = std::array<Argument, 2>;

struct Transform::State {
  State(const Mesh& mesh, const Layouts& layouts, Problem problem, const TransformOptions& options)
      : mesh(mesh), layouts(layouts), options(options), pipeline(mesh, std::move(problem), layouts, options) {}

  /// Checks the arguments with the other ranks, and runs the pipeline.
  void run(Operation operation, const Arguments& grid, const Arguments& coefficients, const Execution& execution);
  /// Returns the grid's leading dimensions.
  Shape check(Direction direction, const Arguments& grid, const Arguments& coefficients) const;

  Mesh mesh;
  Layouts layouts;
  TransformOptions options;
  Pipeline pipeline;
  Index identity = 0;  ///< A hash of the constructor's arguments.
};

}  // namespace tesseral
