#include "ring_windows.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "math/fft_lengths.hpp"
#include "math/roots_of_unity.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

/// In cells. The errors on white noise are then 2e-8 and 2e-15.
Index window_width(const Problem& problem) { return by_precision<Index>(problem.dtype, 9, 16); }

/// exp(beta (sqrt(1 - z^2) - 1)) for z from -1 to 1, in a form that does not cancel.
double window(Index width, Index numerator, Index denominator) {
  if (std::abs(numerator) >= denominator) return 0;
  const double z = static_cast<double>(numerator) / static_cast<double>(denominator);
  return std::exp(-2.3 * static_cast<double>(width) * z * z / (1 + std::sqrt(1 - z * z)));
}

}  // namespace

Index window_cells(const Problem& problem) {
  // With over eight points in a cell, its sum would be long enough to lose digits.
  return smooth_length_from(
      std::max({4 * problem.orders(), 2 * window_width(problem), problem.grid.longest_ring() / 8}));
}

// The window is so smooth that the trapezoidal rule is exact.
std::vector<long double> window_spectrum(const Problem& problem) {
  constexpr Index steps_in_cell = 4;
  const Index width = window_width(problem);
  const Index half = width * steps_in_cell / 2;
  const RootsOfUnity turn(steps_in_cell * window_cells(problem));
  std::vector<long double> spectrum(problem.orders());
  for (Index step = -half; step <= half; ++step) {
    const double term = window(width, step, half) / steps_in_cell;
    for (Index m = 0; m < problem.orders(); ++m) spectrum[m] += term * turn(m * std::abs(step)).real();
  }
  return spectrum;
}

template <class T>
RingWindows<T>::RingWindows(const TransformPlan& plan, Direction direction) {
  const Index cells = window_cells(plan.problem);
  const Index width = window_width(plan.problem);
  const auto make = [&](Index points) {
    const Index inputs = direction == Direction::to_coefficients ? points : cells;
    const Index outputs = direction == Direction::to_coefficients ? cells : points;
    const Index repeats = std::gcd(points, cells);
    const Index period = outputs / repeats;
    // In whole units, the ring is 2 * inputs * outputs long, and the window reaches this far to each side.
    const Index reach = width * points;
    const Index taps = ceil_div(reach, outputs);
    const auto narrow = [](Index size) { return static_cast<int>(size); };
    const RingWindow made{narrow(inputs),           narrow(outputs),    narrow(taps),       narrow(period),
                          narrow(inputs / repeats), std::ssize(starts), std::ssize(weights)};
    weights.resize(weights.size() + taps * period);
    for (Index i = 0; i < period; ++i) {
      // One turn further on, so that nothing is negative.
      const Index centre = 2 * (i + outputs) * inputs;
      const Index first = (centre - reach) / (2 * outputs) + 1;
      starts.push_back(narrow(first % inputs));
      for (Index tap = 0; tap < taps; ++tap) {
        weights[made.first_weight + tap * period + i] =
            static_cast<T>(window(width, 2 * (first + tap) * outputs - centre, reach));
      }
    }
    return made;
  };
  std::map<Index, RingWindow> by_length;
  for (Index ring = plan.schedule.rings.begin; ring < plan.schedule.rings.end; ++ring) {
    const Index points = plan.problem.grid.ring_length(ring);
    if (!by_length.contains(points)) by_length.emplace(points, make(points));
    rings.push_back(by_length.at(points));
  }
}

template struct RingWindows<float>;
template struct RingWindows<double>;

}  // namespace tesseral::cuda
