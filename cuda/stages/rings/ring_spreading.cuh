#pragma once

#include "stages/rings/grid_access.cuh"
#include "stages/rings/ring_windows.hpp"

namespace tesseral::cuda {

/// Between the rings of a reduced grid, wherever their points lie, and the cells, [field][ring][cell]. A thread makes
/// one output. Neighbouring blocks take the same ring of other fields, and so find its weights in the cache.
template <class T, bool ToCells>
struct ApplyWindows {
  __device__ void operator()(Index output, Index in_launch, Index row) const {
    const RingWindow window = windows[row];
    if (output >= window.outputs) return;
    const int repeat = static_cast<int>(output) / window.period;
    const int phase = static_cast<int>(output) - repeat * window.period;
    const T* weight = weights + window.first_weight + phase;
    int input = starts[window.first_start + phase] + repeat * window.advance;
    const int series = grid.arrays.begin + static_cast<int>(in_launch);
    T* const row_cells = cells + ((series - first_series) * rows + row) * (ToCells ? window.outputs : window.inputs);
    T sum = 0;
    for (int left = window.taps; left > 0;) {
      if (input >= window.inputs) input -= window.inputs;
      const SegmentPlace segment = ToCells ? segment_at(row, input) : SegmentPlace{.count = window.inputs};
      const SegmentPoints<T> inputs = ToCells ? grid.at_fft(segment, series) : SegmentPoints<T>{row_cells};
      for (; left > 0 && input < segment.first + segment.count; --left, ++input, weight += window.period)
        sum += *weight * *inputs(input - static_cast<int>(segment.first));
    }
    if constexpr (ToCells) {
      row_cells[output] = sum;
    } else {
      const SegmentPlace segment = segment_at(row, output);
      *grid.at_fft(segment, series)(static_cast<int>(output - segment.first)) = sum;
    }
  }

  __device__ SegmentPlace segment_at(Index row, Index point) const {
    const Index start = rings.starts[row];
    return last_at_most(rings.segments + start, static_cast<int>(rings.starts[row + 1] - start), point,
                        [](const SegmentPlace& one) { return one.first; });
  }

  GridAccess<T> grid;
  RingSegments rings;
  const RingWindow* windows;
  const int* starts;
  const T* weights;
  T* cells;
  Index rows;
  Index first_series;  ///< That of the first cells.
};

/// The windows of ring_windows.hpp on the device, for one direction.
template <class T>
class RingSpreading {
 public:
  RingSpreading() = default;
  RingSpreading(const TransformPlan& plan, Index cells, Direction direction)
      : direction_(direction), rows_(plan.schedule.rings.size()) {
    RingWindows<T> made(direction);
    std::vector<RingWindow> windows;
    for (Index ring = plan.schedule.rings.begin; ring < plan.schedule.rings.end; ++ring) {
      const Index points = plan.problem.rings[ring].length;
      windows.push_back(points > 0 ? made.add(points, cells) : RingWindow());
      most_outputs_ = std::max<Index>(most_outputs_, windows.back().outputs);
    }
    windows_ = DeviceTable(windows);
    starts_ = DeviceTable(made.starts);
    weights_ = DeviceTable(made.weights);
  }

  Index bytes() const { return windows_.bytes() + starts_.bytes() + weights_.bytes(); }

  void apply(const GridAccess<T>& grid, const RingSegments& rings, Index first_series, T* cells, Stream stream) const {
    with_direction(direction_, [&](auto to_cells) {
      for_each_index(stream, {most_outputs_, grid.arrays.size(), rows_}, Warp::row,
                     ApplyWindows<T, to_cells()>{grid, rings, windows_.data(), starts_.data(), weights_.data(), cells,
                                                 rows_, first_series});
    });
  }

 private:
  Direction direction_ = Direction::to_grid;
  Index rows_ = 0;
  Index most_outputs_ = 0;
  DeviceTable<RingWindow> windows_;
  DeviceTable<int> starts_;
  DeviceTable<T> weights_;
};

}  // namespace tesseral::cuda
