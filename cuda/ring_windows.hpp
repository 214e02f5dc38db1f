#pragma once

#include <vector>

#include "backend/transform_stages.hpp"

// A reduced grid has hundreds of ring lengths, and cuFFT would need a plan and a launch for each. So each ring is
// spread onto one common row of cells, through a smooth window a few cells wide. The row's real FFT is then the ring's
// own, times the window's spectrum, which is divided out. This is the nonuniform FFT of Barnett, Magland and
// af Klinteberg (2019). With four cells for each order, its error is below the rounding, past the Nyquist order too.

namespace tesseral::cuda {

/// The window between one ring and the cells, in one direction. Output i is a weighted sum of `taps` consecutive
/// inputs, around the ring. The pattern repeats after `period` outputs, and has then moved `advance` inputs on.
struct RingWindow {
  int inputs;
  int outputs;
  int taps;
  int period;
  int advance;
  Index first_start;   ///< In `starts`: [output of a period], the first of its inputs.
  Index first_weight;  ///< In `weights`: [tap][output of a period].
};

/// The windows of one rank's rings, in one direction. Rings of one length share theirs.
template <class T>
struct RingWindows {
  /// Towards the coefficients the outputs are the cells. The other direction is the exact transpose.
  RingWindows(const TransformPlan& plan, Direction direction);

  std::vector<RingWindow> rings;
  std::vector<int> starts;
  std::vector<T> weights;
};

/// The cells of the common row.
Index window_cells(const Problem& problem);
/// The factor that the window puts on each order.
std::vector<long double> window_spectrum(const Problem& problem);

}  // namespace tesseral::cuda
