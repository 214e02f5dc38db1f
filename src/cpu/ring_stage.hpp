#pragma once

#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/rows.hpp"

namespace tesseral::cpu {

/// The FFTs of one rank's rings, with one ring of one field in each vector lane.
template <class T>
class RingStage {
 public:
  RingStage(const TransformPlan& plan, const Kernels& kernels)
      : schedule_(plan.schedule),
        kernels_(kernels.of<T>()),
        threads_(plan.threads),
        plan_(plan.problem.grid.longest_ring(), plan.problem.orders(), plan.problem.grid.options().first_longitude,
              kernels),
        group_(group_size(plan_)) {
    for (int thread = 0; thread < threads_; ++thread) work_.emplace_back(plan_.work_size() * group_);
  }

  Index bytes() const { return plan_.bytes() + threads_ * work_.front().bytes(); }

  void move_pieces(Direction direction, int team, const BlockFields& grid, T* buffer) const {
    const Index stride = grid.view.strides()[-1];
    for (const RingPiece& piece : schedule_.links[team].block_pieces) {
      const Index points = piece.points.size();
      parallel_for(
          threads_, grid.fields.size() * piece.rings.size(), ceil_div(Index{1} << 15, points), [&](Index row, int) {
            T* block = ring_in_block(grid, row / piece.rings.size(), piece.rings.begin + row % piece.rings.size());
            T* packed = buffer + piece.offset * grid.fields.size() + row * points;
            if (direction == Direction::to_coefficients) {
              copy_row(block, stride, packed, 1, points);
            } else {
              copy_row(packed, 1, block, stride, points);
            }
          });
    }
  }

  void transform(Direction direction, const BlockFields& grid, T* pieces, T* fourier) const {
    const Index fields = grid.fields.size();
    const Range all{schedule_.rings.begin * fields, schedule_.rings.end * fields};
    parallel_for(threads_, ceil_div(all.size(), group_), ceil_div(Index{1} << 17, group_ * plan_.length),
                 [&](Index index, int thread) {
                   const Range group = all.intersect({all.begin + index * group_, all.begin + (index + 1) * group_});
                   const LaneOrders<T> orders{schedule_.ring_rows, fourier, fields, group};
                   const bool forward = direction == Direction::to_coefficients;
                   if (!forward) kernels_.load_orders(plan_, orders, work_[thread].data());
                   for (Index first = group.begin; first < group.end; first += kernels_.lanes) {
                     const Range series = group.intersect({first, first + kernels_.lanes});
                     T* work = work_[thread].data() + (first - group.begin) * plan_.work_size();
                     if (!forward) kernels_.fft(plan_.fft, work);
                     for (const RingPiece& piece : schedule_.ring_pieces) {
                       const LaneRings<T> rings = locate(piece, series, grid, pieces);
                       forward ? kernels_.load_rings(plan_, rings, work) : kernels_.store_rings(plan_, work, rings);
                     }
                     if (forward) kernels_.fft(plan_.fft, work);
                   }
                   if (forward) kernels_.store_orders(plan_, work_[thread].data(), orders);
                 });
  }

 private:
  /// The series that visit the Fourier buffer together: a few cache lines of each order, if their FFTs fit the
  /// second-level cache.
  static Index group_size(const RingPlan<T>& plan) {
    const Index lines = std::clamp<Index>(Index{200 << 10} / (plan.work_size() * cache_line), 1, 4);

    return lines * cache_line / Index{sizeof(T)};
  }

  T* ring_in_block(const BlockFields& grid, Index field, Index ring) const {
    return static_cast<T*>(const_cast<void*>(grid.view.data())) + field_offset(grid.view, grid.fields.begin + field) +
           (ring - schedule_.grid_block.offset[0]) * grid.view.strides()[-2];
  }

  LaneRings<T> locate(const RingPiece& piece, Range series, const BlockFields& grid, T* pieces) const {
    const Index fields = grid.fields.size();
    const bool in_place = piece.offset == RingPiece::in_place;
    LaneRings<T> rings{
        .lanes = series.size(), .points = piece.points, .stride = in_place ? grid.view.strides()[-1] : 1};
    Index ring = series.begin / fields;
    Index field = series.begin % fields;
    for (Index lane = 0; lane < rings.lanes; ++lane) {
      const Index row = field * piece.rings.size() + ring - piece.rings.begin;
      rings.first_point[lane] =
          in_place ? ring_in_block(grid, field, ring) : pieces + piece.offset * fields + row * piece.points.size();
      if (++field == fields) {
        field = 0;
        ++ring;
      }
    }
    std::fill(rings.first_point.begin() + rings.lanes, rings.first_point.end(), rings.first_point[0]);
    return rings;
  }

  const Schedule& schedule_;
  const RealKernels<T>& kernels_;
  int threads_;
  RingPlan<T> plan_;
  Index group_;
  std::vector<AlignedArray<T>> work_;
};

}  // namespace tesseral::cpu
