#pragma once

#include <vector>

#include "tesseral/transform.hpp"

// An analysis can improve on the plain sum A. With the synthesis S and G = A S, it starts from r = A f and x = 0, and
// for each step size s takes
//
//     x += s r,   r -= s G r.
//
// Sizes of 1 are healpy's iterations. The reciprocals of Chebyshev's roots on an interval around G's eigenvalues give
// the weighted least-squares fit to rounding. Either way x is a fixed polynomial in G times A f, so the map is linear,
// its adjoint is exact, and no sum crosses the ranks.

namespace tesseral {

/// The sizes that a transform's options ask for, or none for the plain sum. Refuses a fit that is ill-conditioned.
std::vector<double> step_sizes_for(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
                                   int threads);

}  // namespace tesseral
