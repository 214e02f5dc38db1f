#pragma once

#include <vector>

#include "backend/transform_stages.hpp"
#include "tesseral/transform.hpp"

namespace tesseral {

/// These index the result of make_scalings(). Scalar transforms have no gradient.
enum class Operation : int {
  analysis,
  adjoint_analysis,
  synthesis,
  adjoint_synthesis,
  horizontal_gradient,
  adjoint_horizontal_gradient
};

/// The stored coefficient over the orthonormal one.
long double normalization_factor(Normalization normalization, Index degree);

std::vector<Scaling> make_scalings(const Problem& problem, const TransformOptions& options);

}  // namespace tesseral
