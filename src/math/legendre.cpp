#include "math/legendre.hpp"

#include <cmath>
#include <numbers>

namespace tesseral {

void legendre_recurrence(Index order, std::span<double> step, std::span<double> scale) {
  // x P_l = e_(l+1) P_(l+1) + e_l P_(l-1)
  const auto coupling = [order](Index i) {
    const Index l = order + i;
    return std::sqrt(static_cast<double>(l * l - order * order) / static_cast<double>(4 * l * l - 1));
  };
  double previous = 1;
  double current = 1;
  double below = coupling(1);
  for (Index i = 0; i < std::ssize(step); ++i) {
    const double above = coupling(i + 1);
    const double next = previous * (below / above);
    scale[i] = current;
    step[i] = current / (above * next);
    previous = current;
    current = next;
    below = above;
  }
}

SectoralValues::SectoralValues(const std::vector<RingPair>& pairs, Index max_order)
    : pairs_(std::ssize(pairs)), norms_(max_order + 1), powers_((stride + max_order / stride + 1) * pairs_) {
  long double square = 1 / (4 * std::numbers::pi_v<long double>);
  for (Index m = 0; m <= max_order; ++m) {
    if (m > 0) square *= static_cast<long double>(2 * m + 1) / static_cast<long double>(2 * m);
    norms_[m] = static_cast<double>(std::sqrt(square));
  }
  for (Index pair = 0; pair < pairs_; ++pair) {
    long double base = pairs[pair].sin;
    int base_exponent = 0;
    // Stores the powers 0 to count - 1 of the base, which then becomes its own power `count`.
    const auto tabulate = [&](Index first_row, Index count) {
      long double power = 1;
      int exponent = 0;
      for (Index row = first_row; row < first_row + count; ++row) {
        powers_[row * pairs_ + pair] = {static_cast<double>(power), exponent};
        int shift = 0;
        power = std::frexp(power * base, &shift);
        exponent += shift + base_exponent;
      }
      base = power;
      base_exponent = exponent;
    };
    tabulate(0, stride);
    tabulate(stride, max_order / stride + 1);
  }
}

}  // namespace tesseral
