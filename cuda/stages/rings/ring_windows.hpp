#pragma once

#include <map>
#include <utility>
#include <vector>

#include "backend/transform_stages.hpp"

// A ring whose length does not suit the FFT is spread onto a row of cells that does, through a smooth window a few
// cells wide. The row's real FFT is then the ring's own, times the window's spectrum, which is divided out. This is the
// nonuniform FFT of Barnett, Magland and af Klinteberg (2019). With four cells for each order, its error is below the
// rounding, past the Nyquist order too.

namespace tesseral::cuda {

/// In cells. The errors on white noise are then 2e-8 and 2e-15.
template <class T>
inline constexpr int window_width = sizeof(T) == 4 ? 9 : 16;

/// The window between one ring and its cells, in one direction. Output i is a weighted sum of `taps` consecutive
/// inputs, around the ring. The pattern repeats after `period` outputs, and has then moved `advance` inputs on.
struct RingWindow {
  int inputs = 0;
  int outputs = 0;
  int taps = 0;
  int period = 0;
  int advance = 0;
  int first_start = 0;     ///< In `starts`: [output of a period], the first of its inputs.
  Index first_weight = 0;  ///< In `weights`: [tap][output of a period].
};

/// Some rings' windows, in one direction. Towards the coefficients the outputs are the cells, and the other direction
/// is the exact transpose.
template <class T>
class RingWindows {
 public:
  /// The cells for a ring that keeps these orders. Half their number is a length that suits the FFT.
  static Index cells_for(Index points, Index orders);
  /// The inputs of one cell.
  static Index taps_for(Index points, Index cells) { return ceil_div(window_width<T> * points, cells); }
  /// The factor that the window puts on each order.
  static std::vector<long double> spectrum(Index cells, Index orders);

  explicit RingWindows(Direction direction) : direction_(direction) {}

  /// Equal rings share a window.
  RingWindow add(Index points, Index cells);

  std::vector<int> starts;
  std::vector<T> weights;

 private:
  Direction direction_;
  std::map<std::pair<Index, Index>, RingWindow> known_;
};

}  // namespace tesseral::cuda
