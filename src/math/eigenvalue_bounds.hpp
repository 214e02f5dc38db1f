#pragma once

#include <functional>
#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral {

struct Interval {
  double low = 0;
  double high = 0;
};

/// After how many steps Chebyshev's iteration has cut every error to `tolerance`, if the map's eigenvalues lie in a
/// positive interval. It is not rounded.
double chebyshev_steps(const Interval& eigenvalues, double tolerance);
/// The sizes of those steps, in an order that keeps every residual on the way small.
std::vector<double> chebyshev_step_sizes(const Interval& eigenvalues, double tolerance);

using SymmetricMap = std::function<void(const std::vector<double>& input, std::vector<double>& output)>;

/// An interval that holds all eigenvalues of a symmetric map, by Lanczos's method from a fixed pseudo-random start.
/// An eigenvalue lies outside only if the start all but lacks its vector, which happens once in a million.
/// As soon as the map is known not to be positive with a condition of at most `most_condition`, it returns the
/// interval from 0 to 0.
Interval bound_eigenvalues(Index size, const SymmetricMap& map, double most_condition);

}  // namespace tesseral
