#pragma once

#include "grid_access.cuh"
#include "ring_windows.hpp"

namespace tesseral::cuda {

/// Between the rings of a reduced grid, wherever their points lie, and the cells, [field][ring][cell]. A thread makes
/// one output. Neighbouring blocks take the same ring of other fields, and so find its weights in the cache.
template <class T, bool ToCells>
struct ApplyWindows {
  __device__ void operator()(Index output, Index in_batch, Index row) const {
    const RingWindow window = windows[row];
    if (output >= window.outputs) return;
    const int repeat = static_cast<int>(output) / window.period;
    const int phase = static_cast<int>(output) - repeat * window.period;
    const T* weight = weights + window.first_weight + phase;
    int input = starts[window.first_start + phase] + repeat * window.advance;
    T* const row_cells = cells + (in_batch * rows + row) * (ToCells ? window.outputs : window.inputs);
    const Index field = first_field + in_batch;
    T sum = 0;
    // The inputs come in a few runs, which end with the ring, a segment or a block of the caller's array.
    for (int left = window.taps; left > 0;) {
      if (input >= window.inputs) input -= window.inputs;
      const PointRun<T> run =
          ToCells ? grid.run_from(rings, row, input, field) : PointRun<T>{row_cells + input, 1, window.inputs - input};
      const int count = run.count < left ? static_cast<int>(run.count) : left;
      for (int i = 0; i < count; ++i, weight += window.period) sum += *weight * run.data[i * run.stride];
      input += count;
      left -= count;
    }
    *(ToCells ? row_cells + output : grid.run_from(rings, row, output, field).data) = sum;
  }

  GridAccess<T> grid;
  RingSegments rings;
  const RingWindow* windows;
  const int* starts;
  const T* weights;
  T* cells;
  Index rows;
  Index first_field;
};

/// The windows of ring_windows.hpp on the device, for one direction.
template <class T>
class RingSpreading {
 public:
  RingSpreading() = default;
  RingSpreading(const TransformPlan& plan, Direction direction) : direction_(direction) {
    const RingWindows<T> made(plan, direction);
    rows_ = std::ssize(made.rings);
    for (const RingWindow& window : made.rings) most_outputs_ = std::max<Index>(most_outputs_, window.outputs);
    windows_ = DeviceTable(made.rings);
    starts_ = DeviceTable(made.starts);
    weights_ = DeviceTable(made.weights);
  }

  Index bytes() const { return windows_.bytes() + starts_.bytes() + weights_.bytes(); }

  void apply(const GridAccess<T>& grid, const RingSegments& rings, Range fields, T* cells, Stream stream) const {
    with_direction(direction_, [&](auto to_cells) {
      launch(stream, {most_outputs_, fields.size(), rows_}, Warp::row,
             ApplyWindows<T, to_cells()>{grid, rings, windows_.data(), starts_.data(), weights_.data(), cells, rows_,
                                         fields.begin});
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
