#include "math/eigenvalue_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/hash.hpp"

namespace tesseral {
namespace {

/// The recurrence of the polynomials p_j that are orthonormal for the start vector's weights on the eigenvalues.
struct LanczosRecurrence {
  /// Whether x lies above (side 1) or below (side -1) all roots, and the sum of p_j(x)^2 reaches `threshold`. The
  /// weight of an eigenvalue there or further out is at most the reciprocal of that sum.
  bool is_beyond(double x, double side, double threshold) const {
    double ratio = 1;
    double value = 1;
    double sum = 1;
    for (std::size_t j = 0; j < diagonal.size(); ++j) {
      ratio = (side * (x - diagonal[j]) - (j == 0 ? 0 : beside[j - 1] / ratio)) / beside[j];
      if (!(ratio > 0)) return false;
      value *= ratio;
      sum += value * value;
    }
    return sum >= threshold;
  }

  /// Where that begins, on both sides. With a threshold of 0, these are the outermost roots.
  Interval edges(double threshold) const {
    const auto edge = [&](double side) {
      double near = 0;
      double far = 1e12 * (std::abs(diagonal[0]) + beside[0]);
      for (int halving = 0; halving < 96; ++halving) {
        const double middle = (near + far) / 2;
        (is_beyond(diagonal[0] + side * middle, side, threshold) ? far : near) = middle;
      }
      return diagonal[0] + side * far;
    };
    return {edge(-1), edge(1)};
  }

  std::vector<double> diagonal;
  std::vector<double> beside;
};

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

double chebyshev_steps(const Interval& eigenvalues, double tolerance) {
  const auto [low, high] = eigenvalues;
  return high > low ? std::acosh(1 / tolerance) / std::acosh((high + low) / (high - low)) : 0;
}

std::vector<double> chebyshev_step_sizes(const Interval& eigenvalues, double tolerance) {
  const auto [low, high] = eigenvalues;
  const double count = std::max(1.0, std::ceil(chebyshev_steps(eigenvalues, tolerance)));
  std::vector<double> sizes(static_cast<std::size_t>(count));
  for (std::size_t k = 0; k < sizes.size(); ++k)
    sizes[k] = 2 / (high + low + (high - low) * std::cos(std::numbers::pi * (static_cast<double>(k) + 0.5) / count));
  // Leja's order: each step removes the eigenvalue at which the residual is largest so far. Roots come in pairs that
  // tie, so a later one must win clearly, or rounding would decide.
  for (auto next = sizes.begin(); next != sizes.end(); ++next) {
    const auto residual = [&](double size) {
      return std::accumulate(sizes.begin(), next, 1.0,
                             [&](double left, double taken) { return left * std::abs(1 - taken / size); });
    };
    auto best = next;
    for (auto other = next; other != sizes.end(); ++other) {
      if (residual(*other) > 1.001 * residual(*best)) best = other;
    }
    std::iter_swap(next, best);
  }
  return sizes;
}

Interval bound_eigenvalues(Index size, const SymmetricMap& map, double most_condition) {
  constexpr double chance = 1e-6;
  constexpr std::size_t most_steps = 400;
  std::vector<double> current(size);
  std::vector<double> previous(size);
  std::vector<double> next(size);
  for (Index i = 0; i < size; ++i)
    current[i] = static_cast<double>(mix(0, static_cast<std::uint64_t>(i)) >> 11) * 0x1p-53 - 0.5;
  double length = std::sqrt(dot_product(current, current));
  LanczosRecurrence recurrence;
  while (true) {
    for (double& entry : current) entry /= length;
    map(current, next);
    const double along = dot_product(current, next);
    for (Index i = 0; i < size; ++i) next[i] -= along * current[i] + length * previous[i];
    length = std::sqrt(dot_product(next, next));
    recurrence.diagonal.push_back(along);
    recurrence.beside.push_back(length);
    const Interval inner = recurrence.edges(0);
    const bool well_conditioned = inner.low > 0 && inner.high <= most_condition * inner.low;  // false for a NaN
    if (!well_conditioned) return {};
    if (length == 0) return inner;
    const Interval outer = recurrence.edges(static_cast<double>(size) / (chance * chance));
    // A tighter interval would save an iteration next to nothing.
    constexpr double tolerance = 1e-13;
    const bool is_tight =
        outer.low > 0 && chebyshev_steps(outer, tolerance) <= std::ceil(1.03 * chebyshev_steps(inner, tolerance));
    if (is_tight || recurrence.diagonal.size() == most_steps) return outer;
    previous.swap(current);
    current.swap(next);
  }
}

}  // namespace tesseral
