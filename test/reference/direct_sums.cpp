#include "direct_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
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

// Górski et al. (2005), equations 4 and 8.
Node healpix_node(int64_t rings, int64_t j) {
  const auto nside = static_cast<Real>(rings + 1) / 4;
  const auto i = static_cast<Real>(std::min(j + 1, rings - j));
  const Real z = i < nside ? 1 - i * i / (3 * nside * nside) : Real{4} / 3 - 2 * i / (3 * nside);
  return {2 * j < rings ? z : -z, 2 * 4 * std::min(i, nside) / (12 * nside * nside)};
}

Real healpix_start(int64_t rings, int64_t j) {
  const int64_t nside = (rings + 1) / 4;
  const int64_t i = std::min(j + 1, rings - j);
  return i > nside && (i - nside) % 2 == 1 ? 0 : pi / static_cast<Real>(4 * std::min(i, nside));
}

/// The nested pixel around a point. HEALPix's projection makes each face a square that stands on a corner.
int64_t nested_pixel(int64_t nside, Real z, Real longitude) {
  Real east = longitude / (pi / 2);
  Real north = 3 * z / 4;
  if (std::abs(z) > Real{2} / 3) {
    const Real shrink = std::sqrt(3 * (1 - std::abs(z)));
    const Real meridian = std::floor(east) + 0.5L;
    east = meridian + (east - meridian) * shrink;
    north = std::copysign(1 - shrink / 2, z);
  }
  for (int64_t face = 0;; ++face) {
    const int64_t row = face / 4;
    const Real right = std::remainder(east - static_cast<Real>(face % 4) - (row == 1 ? 0 : 0.5L), Real{4});
    const Real up = north - static_cast<Real>(1 - row) / 2;
    if (std::abs(right) + std::abs(up) > 0.5L) continue;
    const auto x = static_cast<int64_t>(static_cast<Real>(nside) * (up + right + 0.5L));
    const auto y = static_cast<int64_t>(static_cast<Real>(nside) * (up - right + 0.5L));
    int64_t pixel = face;
    for (int64_t bit = nside / 2; bit > 0; bit /= 2) pixel = 4 * pixel + 2 * (y / bit % 2) + x / bit % 2;
    return pixel;
  }
}

Node node_of(const std::string& kind, int64_t rings, int64_t j) {
  if (kind == "healpix") return healpix_node(rings, j);
  if (kind == "lobatto") return lobatto_node(rings, j);
  if (kind == "equiangular" || kind == "cell_centered") return regular_node(rings, j, kind == "equiangular");
  return gauss_node(rings, j);
}

/// The trigonometric polynomial that is 1 at the angle 0 and 0 at the other `count` - 1 of equally spaced angles.
Real periodic_sinc(int64_t count, Real angle) {
  const auto n = static_cast<Real>(count);
  return std::abs(std::sin(angle / 2)) < 1e-15L ? 1 : std::sin(n * angle / 2) / (n * std::tan(angle / 2));
}

}  // namespace

DirectSums::DirectSums(Setup setup) : setup_(std::move(setup)), rings_(std::ssize(setup_.ring_lengths)) {
  for (int64_t j = 0; j < rings_; ++j) {
    const bool is_custom = setup_.kind == "custom";
    const Node node = is_custom ? Node{std::sin(setup_.latitudes[j] * pi / 180), setup_.weights[j]}
                                : node_of(setup_.kind, rings_, setup_.south_first ? rings_ - 1 - j : j);
    starts_.push_back(setup_.kind == "healpix"
                          ? healpix_start(rings_, j)
                          : (is_custom ? setup_.first_longitudes[j] : setup_.first_longitude) * pi / 180);
    grid_.nodes.push_back(node.x);
    grid_.weights.push_back(node.weight);
    const int64_t length = setup_.ring_lengths[j];
    offsets_.push_back(offsets_.back() + length);
    for (int64_t k = 0; setup_.nested && k < length; ++k) {
      const Real longitude = starts_[j] + 2 * pi * static_cast<Real>(k) / static_cast<Real>(length);
      places_.push_back(nested_pixel((rings_ + 1) / 4, node.x, longitude));
    }
    std::vector<Number>& circle = circles_[length];
    for (int64_t k = std::ssize(circle); k < length; ++k)
      circle.push_back(std::polar<Real>(1, 2 * pi * static_cast<Real>(k) / static_cast<Real>(length)));
  }
  const bool poles = setup_.kind == "equiangular";
  const int64_t intervals = poles ? rings_ - 1 : rings_;
  for (int64_t i = 0; setup_.interpolates && i < rings_; ++i) {
    const Node node = gauss_node(rings_, i);
    gauss_.nodes.push_back(node.x);
    gauss_.weights.push_back(node.weight);
    for (int64_t j = 0; j < rings_; ++j) {
      const int64_t from_north = setup_.south_first ? rings_ - 1 - j : j;
      const Real theta = pi * (static_cast<Real>(from_north) + (poles ? 0 : 0.5L)) / static_cast<Real>(intervals);
      const Real share = poles && (j == 0 || j == rings_ - 1) ? 0.5L : 1;
      const Real near = share * periodic_sinc(2 * intervals, std::acos(node.x) - theta);
      const Real far = share * periodic_sinc(2 * intervals, std::acos(node.x) + theta);
      cardinals_[0].push_back(near + far);
      cardinals_[1].push_back(near - far);
    }
  }
}

Real DirectSums::cardinal(int64_t m, int64_t node, int64_t j) const {
  return cardinals_.at((m + components() - 1) % 2)[node * rings_ + j];
}

// With the Condon-Shortley phase, for any order from -1 on.
std::vector<Real> DirectSums::harmonics(int64_t m, Real x) const {
  std::vector<Real> values(setup_.truncation + 1);
  const Real sine = std::sqrt(std::max<Real>(0, (1 - x) * (1 + x)));
  const auto order = static_cast<Real>(std::abs(m));
  Real square = 1 / (4 * pi);
  Real value = m < 0 ? -1 : 1;
  for (int64_t i = 1; i <= std::abs(m); ++i) {
    square *= 1 + 0.5L / static_cast<Real>(i);
    value *= -sine;
  }
  value *= std::sqrt(square);
  Real lower = 0;
  for (int64_t degree = std::abs(m); degree <= setup_.truncation; ++degree) {
    const auto l = static_cast<Real>(degree);
    values[degree] = value;
    const Real up = std::sqrt((2 * l + 1) * (2 * l + 3) / ((l + 1 - order) * (l + 1 + order)));
    lower = std::exchange(value, up * (x * value - lower)) / up;
  }
  return values;
}

DirectSums::Functions DirectSums::kernel(Operator which, int64_t m, int64_t node) const {
  const Real x = rule_of(which).nodes[node];
  Functions functions{harmonics(setup_.winds ? m + 1 : m, x), std::vector<Real>(setup_.truncation + 1)};
  const std::vector<Real> above = functions.along;
  const std::vector<Real> below = setup_.winds ? harmonics(m - 1, x) : std::vector<Real>();
  const bool is_full = setup_.kind == "gauss" || setup_.kind == "lobatto" || setup_.kind == "equiangular" ||
                       setup_.kind == "cell_centered";
  const Real multiplicity = m == 0 || (is_full && 2 * m == setup_.ring_lengths[0]) ? 1 : 2;
  const bool analyzes = which == Operator::analysis;
  const Real common =
      (setup_.phase || m % 2 == 0 ? 1 : -1) * (analyzes ? 2 * pi * rule_of(which).weights[node] : multiplicity);
  const bool ortho = setup_.normalization == "ortho";
  const bool schmidt = setup_.normalization == "schmidt";
  const auto order = static_cast<Real>(m);
  for (int64_t degree = m; degree <= setup_.truncation; ++degree) {
    const auto l = static_cast<Real>(degree);
    const Real norm = ortho ? 1 : std::sqrt((schmidt ? 2 * l + 1 : 1) / (4 * pi));
    Real factor = analyzes ? common * norm : common / norm;
    if (setup_.winds && degree > 0) {
      // The ladder relations, which hold at the poles too.
      factor *= analyzes ? 1 / Real{setup_.radius} : setup_.radius / (l * (l + 1));
      functions.along[degree] = (std::sqrt((l - order) * (l + order + 1)) * above[degree] -
                                 std::sqrt((l + order) * (l - order + 1)) * below[degree]) /
                                2;
      functions.across[degree] = -factor * std::sqrt((2 * l + 1) / (2 * l - 1)) / 2 *
                                 (std::sqrt((l - order) * (l - order - 1)) * above[degree - 1] +
                                  std::sqrt((l + order) * (l + order - 1)) * below[degree - 1]);
    }
    functions.along[degree] *= factor;
  }
  return functions;
}

std::vector<DirectSums::Number> DirectSums::wave(Operator which, int64_t m, int64_t j) const {
  const int64_t length = setup_.ring_lengths[j];
  const std::vector<Number>& circle = circles_.at(length);
  const Number start = std::polar<Real>(which == Operator::analysis ? 1 / static_cast<Real>(length) : 1,
                                        static_cast<Real>(m) * starts_[j]);
  std::vector<Number> values(length);
  if (setup_.drops_past_nyquist && 2 * m > length) return values;
  const Real share = setup_.halves_nyquist && which == Operator::synthesis && 2 * m == length ? 0.5 : 1;
  for (int64_t k = 0; k < length; ++k) values[k] = share * start * circle[m * k % length];
  return values;
}

std::vector<Complex> DirectSums::order(Operator which, std::span<const double> field, int64_t m) const {
  std::vector<Components> profile(rings_);
  for (int64_t j = 0; j < rings_; ++j) {
    const std::vector<Number> phases = wave(which, m, j);
    for (int64_t c = 0; c < components(); ++c) {
      for (int64_t k = 0; k < std::ssize(phases); ++k)
        profile[j][c] += std::conj(phases[k]) * Real{field[c * offsets_.back() + place(offsets_[j] + k)]};
    }
  }
  const int64_t degrees = setup_.truncation + 1;
  const Number i(0, 1);
  std::vector<Number> sums(components() * degrees);
  for (int64_t node = 0; node < rings_; ++node) {
    Components value = interpolates(which) ? Components() : profile[node];
    for (int64_t j = 0; interpolates(which) && j < rings_; ++j) {
      for (const int c : {0, 1}) value[c] += cardinal(m, node, j) * profile[j][c];
    }
    const auto [along, across] = kernel(which, m, node);
    const auto [u, v] = value;
    for (int64_t l = m; l < degrees; ++l) {
      sums[l] += setup_.winds ? across[l] * i * v - along[l] * u : along[l] * u;
      if (setup_.winds) sums[degrees + l] += across[l] * i * u + along[l] * v;
    }
  }
  return {sums.begin(), sums.end()};
}

DirectSums::Components DirectSums::amplitude(Operator which, std::span<const Complex> coefficients, int64_t m,
                                             int64_t node) const {
  const auto [along, across] = kernel(which, m, node);
  const auto coefficient = [&](int64_t component, int64_t l) {
    const Complex a = coefficients[(component * (setup_.truncation + 1) + l) * (setup_.max_order + 1) + m];
    return Number(a.real(), m == 0 ? 0 : a.imag());
  };
  const Number i(0, 1);
  Components sums;
  for (int64_t l = m; l <= setup_.truncation; ++l) {
    sums[0] +=
        setup_.winds ? -along[l] * coefficient(0, l) - across[l] * i * coefficient(1, l) : along[l] * coefficient(0, l);
    if (setup_.winds) sums[1] += along[l] * coefficient(1, l) - across[l] * i * coefficient(0, l);
  }
  return sums;
}

std::vector<double> DirectSums::rings(Operator which, std::span<const Complex> coefficients,
                                      const std::vector<int64_t>& wanted) const {
  int64_t points = 0;
  for (const int64_t j : wanted) points += setup_.ring_lengths[j];
  std::vector<Real> sums(components() * points);
  for (int64_t m = 0; m <= std::min(setup_.max_order, setup_.truncation); ++m) {
    std::vector<Components> on_nodes;
    for (int64_t node = 0; interpolates(which) && node < rings_; ++node)
      on_nodes.push_back(amplitude(which, coefficients, m, node));
    int64_t at = 0;
    for (const int64_t j : wanted) {
      Components value = interpolates(which) ? Components() : amplitude(which, coefficients, m, j);
      for (int64_t node = 0; node < std::ssize(on_nodes); ++node) {
        for (const int c : {0, 1}) value[c] += cardinal(m, node, j) * on_nodes[node][c];
      }
      for (const Number& phase : wave(which, m, j)) {
        for (int64_t c = 0; c < components(); ++c)
          sums[c * points + at] += value[c].real() * phase.real() - value[c].imag() * phase.imag();
        ++at;
      }
    }
  }
  return {sums.begin(), sums.end()};
}

std::vector<Complex> DirectSums::to_coefficients(Operator which, std::span<const double> field) const {
  const int64_t columns = setup_.max_order + 1;
  std::vector<Complex> all(components() * (setup_.truncation + 1) * columns);
  for (int64_t m = 0; m <= std::min(setup_.max_order, setup_.truncation); ++m) {
    const std::vector<Complex> column = order(which, field, m);
    for (int64_t row = 0; row < std::ssize(column); ++row) all[row * columns + m] = column[row];
  }
  return all;
}

std::vector<double> DirectSums::to_grid(Operator which, std::span<const Complex> coefficients) const {
  std::vector<int64_t> all(rings_);
  std::iota(all.begin(), all.end(), 0);
  const std::vector<double> by_ring = rings(which, coefficients, all);
  std::vector<double> field(by_ring.size());
  const int64_t points = offsets_.back();
  for (int64_t i = 0; i < std::ssize(field); ++i) field[i / points * points + place(i % points)] = by_ring[i];
  return field;
}

}  // namespace reference
