#include "math/quadrature.hpp"

#include <cmath>
#include <numbers>

#include "base/arithmetic.hpp"

namespace tesseral {
namespace {

using Real = long double;
constexpr Real pi = std::numbers::pi_v<Real>;

/// P_n(cos theta) and its derivative in theta.
class LegendrePolynomial {
 public:
  struct Value {
    Real value;
    Real slope;
  };

  explicit LegendrePolynomial(Index degree) : ratios_(degree) {
    for (Index k = 0; k < degree; ++k) ratios_[k] = static_cast<Real>(k) / static_cast<Real>(k + 1);
  }

  // The recurrence runs on differences and on 1 - cos theta, which keep their precision near the pole.
  Value operator()(Real theta) const {
    const Real half_sine = std::sin(theta / 2);
    const Real versine = 2 * half_sine * half_sine;
    Real value = 1;
    Real difference = 0;
    for (const Real ratio : ratios_) {
      difference = ratio * difference - (1 + ratio) * versine * value;
      value += difference;
    }
    return {value, static_cast<Real>(ratios_.size()) * (difference - versine * value) / std::sin(theta)};
  }

 private:
  std::vector<Real> ratios_;
};

/// Newton's method. `step(theta)` returns the correction, and is last called within rounding of the root.
template <class Step>
Real refine(Real theta, Index degree, const Step& step) {
  constexpr int max_iterations = 12;
  for (int i = 0; i < max_iterations; ++i) {
    const Real correction = step(theta);
    theta -= correction;
    if (std::abs(correction) < 1e-17L * theta + 1e-17L / static_cast<Real>(degree)) break;
  }
  return theta;
}

RingPair ring_at(Real theta, Real weight, bool equator) {
  return equator ? RingPair{0, 1, weight} : RingPair{std::cos(theta), std::sin(theta), weight};
}

/// The weights of equally spaced rings at theta = pi (first + 2j) / (2 intervals): the series of |sin theta|, cut off.
std::vector<RingPair> regular_rule(Index n, Index intervals, Index first) {
  std::vector<Real> cosines(2 * intervals);
  for (Index i = 0; i < 2 * intervals; ++i)
    cosines[i] = std::cos(pi * static_cast<Real>(i) / static_cast<Real>(intervals));
  std::vector<Real> series(intervals / 2 + 1);
  for (Index k = 1; k <= intervals / 2; ++k)
    series[k] = (2 * k == intervals ? 1 : 2) / static_cast<Real>(4 * k * k - 1);

  std::vector<RingPair> pairs(ceil_div(n, 2));
  for (Index j = 0; j < std::ssize(pairs); ++j) {
    const Index position = first + 2 * j;
    Real sum = 1;
    Index angle = 0;
    for (Index k = 1; k <= intervals / 2; ++k) {
      angle += position;
      if (angle >= 2 * intervals) angle -= 2 * intervals;
      sum -= series[k] * cosines[angle];
    }
    pairs[j] = ring_at(pi * static_cast<Real>(position) / static_cast<Real>(2 * intervals),
                       (position == 0 ? 1 : 2) * sum / static_cast<Real>(intervals), 2 * j + 1 == n);
  }
  return pairs;
}

}  // namespace

std::vector<RingPair> gauss_rule(Index n) {
  const LegendrePolynomial polynomial(n);
  const Real frequency = static_cast<Real>(n) + 0.5L;
  std::vector<RingPair> pairs(ceil_div(n, 2));
  for (Index j = 0; j < std::ssize(pairs); ++j) {
    const Real guess = pi * (static_cast<Real>(j) + 0.75L) / frequency;
    Real slope = 0;
    const Real theta = refine(guess + 1 / (8 * frequency * frequency * std::tan(guess)), n, [&](Real at) {
      const auto p = polynomial(at);
      slope = p.slope;
      return p.value / p.slope;
    });
    pairs[j] = ring_at(theta, 2 / (slope * slope), 2 * j + 1 == n);
  }
  return pairs;
}

std::vector<RingPair> lobatto_rule(Index n) {
  const LegendrePolynomial polynomial(n - 1);
  const auto eigenvalue = static_cast<Real>(n * (n - 1));
  const Real frequency = static_cast<Real>(n) - 0.5L;
  std::vector<RingPair> pairs(ceil_div(n, 2));
  pairs[0] = {1, 0, 2 / eigenvalue};
  for (Index j = 1; j < std::ssize(pairs); ++j) {
    const Real guess = pi * (static_cast<Real>(j) + 0.25L) / frequency;
    Real value = 0;
    const Real theta = refine(guess - 3 / (8 * frequency * frequency * std::tan(guess)), n, [&](Real at) {
      const auto p = polynomial(at);
      value = p.value;
      // The nodes are the extrema, and Legendre's equation gives the second derivative.
      return -p.slope / (p.slope / std::tan(at) + eigenvalue * p.value);
    });
    pairs[j] = ring_at(theta, 2 / (eigenvalue * value * value), 2 * j + 1 == n);
  }
  return pairs;
}

std::vector<RingPair> clenshaw_curtis_rule(Index n) { return regular_rule(n, n - 1, 0); }

std::vector<RingPair> fejer_rule(Index n) { return regular_rule(n, n, 1); }

}  // namespace tesseral
