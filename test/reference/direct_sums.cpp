#include "direct_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <utility>

namespace reference {
namespace {

using std::int64_t;
constexpr Real pi = std::numbers::pi_v<Real>;

/// P_n(x) and P_(n-1)(x), by Bonnet's formula.
std::pair<Real, Real> bonnet(int64_t n, Real x) {
  Real high = 1;
  Real low = 0;
  for (int64_t degree = 1; degree <= n; ++degree) {
    const auto k = static_cast<Real>(degree);
    low = std::exchange(high, ((2 * k - 1) * x * high - (k - 1) * low) / k);
  }
  return {high, low};
}

struct Node {
  Real x;
  Real weight;
};

constexpr int newton_steps = 8;

Node gauss_node(int64_t rings, int64_t j) {
  const auto n = static_cast<Real>(rings);
  Real x = std::cos(pi * static_cast<Real>(4 * j + 3) / (4 * n + 2));
  Real derivative = 0;
  for (int step = 0; step < newton_steps; ++step) {
    const auto [high, low] = bonnet(rings, x);
    derivative = n * (low - x * high) / ((1 - x) * (1 + x));
    x -= high / derivative;
  }
  return {x, 2 / ((1 - x) * (1 + x) * derivative * derivative)};
}

// The nodes are the roots of x P_(n-1) - P_(n-2), whose derivative is n P_(n-1).
Node lobatto_node(int64_t rings, int64_t j) {
  const auto n = static_cast<Real>(rings);
  Real x = std::cos(pi * static_cast<Real>(j) / (n - 1));
  Real value = 0;
  for (int step = 0; step < newton_steps; ++step) {
    const auto [high, low] = bonnet(rings - 1, x);
    value = high;
    x -= (x * high - low) / (n * high);
  }
  return {x, 2 / (n * (n - 1) * value * value)};
}

// The weight is the integral of the cosine series that is 1 on this ring and 0 on the others.
Node regular_node(int64_t rings, int64_t j, bool poles) {
  const auto intervals = static_cast<Real>(poles ? rings - 1 : rings);
  const Real theta = pi * (static_cast<Real>(j) + (poles ? 0 : 0.5L)) / intervals;
  Real integral = 0;
  for (int64_t frequency = 0; frequency < rings; frequency += 2) {
    const auto k = static_cast<Real>(frequency);
    const bool end_term = frequency == 0 || (poles && frequency == rings - 1);
    integral += (end_term ? 1 : 2) * std::cos(k * theta) * 2 / (1 - k * k);
  }
  return {std::cos(theta), integral / intervals / (poles && (j == 0 || j == rings - 1) ? 2 : 1)};
}

Node node_of(const Setup& setup, int64_t j) {
  if (setup.kind == "gauss") return gauss_node(setup.nlat, j);
  if (setup.kind == "lobatto") return lobatto_node(setup.nlat, j);
  if (setup.kind == "equiangular" || setup.kind == "cell_centered")
    return regular_node(setup.nlat, j, setup.kind == "equiangular");
  throw std::invalid_argument("the reference has no grid " + setup.kind);
}

}  // namespace

DirectSums::DirectSums(Setup setup) : setup_(std::move(setup)) {
  for (int64_t j = 0; j < setup_.nlat; ++j) {
    const Node node = node_of(setup_, setup_.south_first ? setup_.nlat - 1 - j : j);
    nodes_.push_back(node.x);
    weights_.push_back(node.weight);
  }
  for (int64_t k = 0; k < setup_.nlon; ++k)
    circle_.push_back(std::polar<Real>(1, 2 * pi * static_cast<Real>(k) / static_cast<Real>(setup_.nlon)));
}

std::vector<Real> DirectSums::kernel(Operator which, int64_t m, int64_t j) const {
  std::vector<Real> values(setup_.truncation + 1);
  const Real x = nodes_[j];
  const Real sine = std::sqrt(std::max<Real>(0, (1 - x) * (1 + x)));
  const auto order = static_cast<Real>(m);
  Real value = 1 / std::sqrt(4 * pi);
  for (int64_t i = 1; i <= m; ++i) value *= (setup_.phase ? -sine : sine) * std::sqrt(1 + 0.5L / static_cast<Real>(i));

  const Real quadrature = 2 * pi * weights_[j] / static_cast<Real>(setup_.nlon);
  const Real multiplicity = m == 0 || 2 * m == setup_.nlon ? 1 : 2;
  const bool ortho = setup_.normalization == "ortho";
  const bool schmidt = setup_.normalization == "schmidt";
  Real lower = 0;
  for (int64_t degree = m; degree <= setup_.truncation; ++degree) {
    const auto l = static_cast<Real>(degree);
    const Real norm = ortho ? 1 : std::sqrt((schmidt ? 2 * l + 1 : 1) / (4 * pi));
    values[degree] = which == Operator::analysis ? value * quadrature * norm : value * multiplicity / norm;
    const Real up = std::sqrt((2 * l + 1) * (2 * l + 3) / ((l + 1 - order) * (l + 1 + order)));
    lower = std::exchange(value, up * (x * value - lower)) / up;
  }
  return values;
}

std::vector<std::complex<Real>> DirectSums::wave(int64_t m) const {
  const std::complex<Real> start = std::polar<Real>(1, static_cast<Real>(m) * setup_.first_longitude * pi / 180);
  std::vector<std::complex<Real>> values(setup_.nlon);
  for (int64_t k = 0; k < setup_.nlon; ++k) values[k] = start * circle_[m * k % setup_.nlon];
  return values;
}

std::vector<Complex> DirectSums::order(Operator which, std::span<const double> field, int64_t m) const {
  std::vector<std::complex<Real>> sums(setup_.truncation + 1);
  const auto phases = wave(m);
  for (int64_t j = 0; j < setup_.nlat; ++j) {
    std::complex<Real> along_ring = 0;
    for (int64_t k = 0; k < setup_.nlon; ++k) along_ring += std::conj(phases[k]) * Real{field[j * setup_.nlon + k]};
    const std::vector<Real> factors = kernel(which, m, j);
    for (int64_t l = m; l <= setup_.truncation; ++l) sums[l] += factors[l] * along_ring;
  }
  return {sums.begin(), sums.end()};
}

std::vector<double> DirectSums::ring(Operator which, std::span<const Complex> coefficients, int64_t j) const {
  std::vector<Real> sums(setup_.nlon);
  for (int64_t m = 0; m <= std::min(setup_.max_order, setup_.truncation); ++m) {
    const std::vector<Real> factors = kernel(which, m, j);
    std::complex<Real> amplitude = 0;
    for (int64_t l = m; l <= setup_.truncation; ++l) {
      const Complex a = coefficients[l * (setup_.max_order + 1) + m];
      amplitude += factors[l] * std::complex<Real>(a.real(), m == 0 ? 0 : a.imag());
    }
    const auto phases = wave(m);
    for (int64_t k = 0; k < setup_.nlon; ++k)
      sums[k] += amplitude.real() * phases[k].real() - amplitude.imag() * phases[k].imag();
  }
  return {sums.begin(), sums.end()};
}

std::vector<Complex> DirectSums::to_coefficients(Operator which, std::span<const double> field) const {
  const int64_t columns = setup_.max_order + 1;
  std::vector<Complex> all((setup_.truncation + 1) * columns);
  for (int64_t m = 0; m <= std::min(setup_.max_order, setup_.truncation); ++m) {
    const std::vector<Complex> column = order(which, field, m);
    for (int64_t l = m; l <= setup_.truncation; ++l) all[l * columns + m] = column[l];
  }
  return all;
}

std::vector<double> DirectSums::to_grid(Operator which, std::span<const Complex> coefficients) const {
  std::vector<double> all;
  for (int64_t j = 0; j < setup_.nlat; ++j) {
    const std::vector<double> points = ring(which, coefficients, j);
    all.insert(all.end(), points.begin(), points.end());
  }
  return all;
}

}  // namespace reference
