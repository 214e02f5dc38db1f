#include "stages/rings/ring_windows.hpp"

#include <cmath>
#include <numeric>

#include "math/fft_lengths.hpp"
#include "math/roots_of_unity.hpp"

namespace tesseral::cuda {
namespace {

/// exp(beta (sqrt(1 - z^2) - 1)) for z from -1 to 1, in a form that does not cancel.
double window(Index width, Index numerator, Index denominator) {
  if (std::abs(numerator) >= denominator) return 0;
  const double z = static_cast<double>(numerator) / static_cast<double>(denominator);
  return std::exp(-2.3 * static_cast<double>(width) * z * z / (1 + std::sqrt(1 - z * z)));
}

}  // namespace

template <class T>
Index RingWindows<T>::cells_for(Index points, Index orders) {
  // With over eight points in a cell, its sum would be long enough to lose digits.
  return 2 * smooth_length_from(std::max({2 * orders, Index{window_width<T>}, ceil_div(points, 16)}));
}

// The window is so smooth that the trapezoidal rule is exact.
template <class T>
std::vector<long double> RingWindows<T>::spectrum(Index cells, Index orders) {
  constexpr Index steps_in_cell = 4;
  constexpr Index half = window_width<T> * steps_in_cell / 2;
  const RootsOfUnity turn(steps_in_cell * cells);
  std::vector<long double> factors(orders);
  for (Index step = 0; step <= half; ++step) {
    const double term = window(window_width<T>, step, half) * (step == 0 ? 1 : 2) / steps_in_cell;
    for (Index m = 0; m < orders; ++m) factors[m] += term * turn(m * step).real();
  }
  return factors;
}

template <class T>
RingWindow RingWindows<T>::add(Index points, Index cells) {
  const auto [known, is_new] = known_.try_emplace({points, cells});
  if (!is_new) return known->second;
  const Index inputs = direction_ == Direction::to_coefficients ? points : cells;
  const Index outputs = direction_ == Direction::to_coefficients ? cells : points;
  const Index repeats = std::gcd(points, cells);
  const Index period = outputs / repeats;
  // In whole units, the ring is 2 * inputs * outputs long, and the window reaches this far to each side.
  const Index reach = window_width<T> * points;
  const Index taps = ceil_div(reach, outputs);
  const auto narrow = [](Index size) { return static_cast<int>(size); };
  const RingWindow made{narrow(inputs),     narrow(outputs),          narrow(taps),
                        narrow(period),     narrow(inputs / repeats), narrow(std::ssize(starts)),
                        std::ssize(weights)};
  weights.resize(weights.size() + taps * period);
  for (Index i = 0; i < period; ++i) {
    // One turn further on, so that nothing is negative.
    const Index centre = 2 * (i + outputs) * inputs;
    const Index first = (centre - reach) / (2 * outputs) + 1;
    starts.push_back(narrow(first % inputs));
    for (Index tap = 0; tap < taps; ++tap) {
      weights[made.first_weight + tap * period + i] =
          static_cast<T>(window(window_width<T>, 2 * (first + tap) * outputs - centre, reach));
    }
  }
  return known->second = made;
}

template class RingWindows<float>;
template class RingWindows<double>;

}  // namespace tesseral::cuda
