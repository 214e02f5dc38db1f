#pragma once

#include "cpu/fft_plan.hpp"
#include "math/resampling.hpp"
#include "math/roots_of_unity.hpp"

namespace tesseral::cpu {

/// The operator of math/resampling.hpp, by four FFTs around the circle.
template <class T>
struct ResamplingPlan {
  ResamplingPlan(const Resampling& resampling, Index rings, const Kernels& kernels)
      : rings(rings), has_poles(resampling.has_poles), fft(resampling.circle, kernels) {
    const Index circle = resampling.circle;
    // The weights are those of a rule from pole to pole, which halves its ends.
    const auto weight = [&](Index point) {
      const Index folded = std::min(point % circle, circle - point % circle);
      return resampling.weights[folded] * (folded == 0 ? 2 : 1);
    };
    const RootsOfUnity turn(2 * circle);
    for (Index k = 0; k < circle; ++k) {
      const std::complex<long double> phase = 2 * k < circle ? std::conj(turn(k)) : turn(circle - k);
      half_step.emplace_back(2 * k == circle ? 0 : phase / static_cast<long double>(circle));
      midpoint_weights.push_back(static_cast<T>(weight(resampling.fine_point(k) + 1)));
      if (k < rings) node_weights.push_back(static_cast<T>(weight(resampling.fine_point(k))));
    }
  }

  /// Vectors of work space.
  Index work_size() const { return 2 * (rings + 2 * fft.work_size()); }
  Index bytes() const { return fft.bytes() + (3 * fft.length + rings) * Index{sizeof(T)}; }

  Index rings;
  bool has_poles;
  FftPlan<T> fft;
  std::vector<std::complex<T>> half_step;  ///< By frequency, with the FFT's 1 / N.
  std::vector<T> midpoint_weights;
  std::vector<T> node_weights;
};

}  // namespace tesseral::cpu
