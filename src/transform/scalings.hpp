#pragma once

#include "schedule/operations.hpp"
#include "schedule/problem.hpp"
#include "tesseral/transform.hpp"

namespace tesseral {

/// The stored coefficient over the orthonormal one.
long double normalization_factor(Normalization normalization, Index degree);

ByOperation<Scaling> make_scalings(const Problem& problem, const TransformOptions& options);

}  // namespace tesseral
