#pragma once

#include <bit>
#include <map>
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
        grid_(plan.problem.grid),
        kernels_(kernels.of<T>()),
        finish_streaming_(kernels.finish_streaming),
        threads_(plan.threads) {
    const auto shifts = longitude_shifts(plan.problem.orders(), grid_.options().first_longitude);
    Index work_size = 1;
    for (Index ring = schedule_.rings.begin; ring < schedule_.rings.end; ++ring) {
      const Index length = grid_.ring_length(ring);
      const RingPlan<T>& ring_plan = plans_.try_emplace(length, length, shifts, kernels).first->second;
      if (runs_.empty() || runs_.back().plan != &ring_plan || starts_run(ring))
        runs_.push_back({{ring, ring}, &ring_plan});
      runs_.back().rings.end = ring + 1;
      longest_run_ = std::max(longest_run_, runs_.back().rings.size());
      work_size = std::max(work_size, ring_plan.work_size());
    }
    // A few cache lines of each order, if their FFTs fit the second-level cache.
    const auto lines =
        std::bit_floor<std::uint64_t>(std::clamp<Index>(Index{400 << 10} / (work_size * cache_line), 1, 4));
    group_ = static_cast<Index>(lines * cache_line / sizeof(T));
    for (int thread = 0; thread < threads_; ++thread) work_.emplace_back(work_size * group_);
  }

  Index bytes() const {
    Index total = threads_ * work_.front().bytes();
    for (const auto& entry : plans_) total += entry.second.bytes();
    return total;
  }

  void move_pieces(Direction direction, int team, const BlockFields& grid, T* buffer) const {
    const BlockArray<T> block(grid);
    for (const RingPiece& piece : schedule_.links[team].block_pieces) {
      const Index points = piece.points.size();
      parallel_for(threads_, grid.series() * piece.rings.size(), ceil_div(Index{1} << 15, points), [&](Index row, int) {
        const StridedRow<T> outside =
            in_block(block, row / piece.rings.size(), piece.rings.begin + row % piece.rings.size(), piece.points.begin);
        T* packed = buffer + piece.offset * grid.series() + row * points;
        if (direction == Direction::to_coefficients) {
          copy_row(outside.data, outside.stride, packed, 1, points);
        } else {
          copy_row(packed, 1, outside.data, outside.stride, points);
        }
      });
    }
  }

  void transform(Direction direction, const BlockFields& grid, T* pieces, T* fourier) const {
    const Index fields = grid.series();
    const Sources sources{BlockArray<T>(grid), pieces, fields};
    const bool streams = schedule_.rings.size() * grid_.longest_ring() * fields * Index{sizeof(T)} >= streaming_bytes;
    const Index groups = ceil_div(longest_run_ * fields, group_);
    const Index grain = ceil_div(Index{1} << 17, group_ * grid_.longest_ring());
    parallel_for(threads_, std::ssize(runs_) * groups, grain, [&](Index index, int thread) {
      const Run& run = runs_[index / groups];
      const Index first = run.rings.begin * fields + index % groups * group_;
      const Range group = Range{0, run.rings.end * fields}.intersect({first, first + group_});
      if (!group.empty())
        transform_group(direction, *run.plan, sources, {schedule_.ring_rows, fourier, fields, group, streams},
                        work_[thread].data());
      if (streams) finish_streaming_();
    });
  }

 private:
  /// Rings of one length, which the pieces cut in the same places.
  struct Run {
    Range rings;
    const RingPlan<T>* plan;
  };

  struct Sources {
    BlockArray<T> block;
    T* pieces;
    Index fields;
  };

  bool starts_run(Index ring) const {
    return grid_.is_reduced() && std::ranges::any_of(schedule_.ring_pieces, [&](const RingPiece& piece) {
             return piece.points.begin > grid_.ring_offset(ring - 1) &&
                    piece.points.begin < grid_.ring_offset(ring + 1);
           });
  }

  void transform_group(Direction direction, const RingPlan<T>& plan, const Sources& sources,
                       const LaneOrders<T>& orders, T* all_work) const {
    const bool forward = direction == Direction::to_coefficients;
    const Index first_point = grid_.is_reduced() ? grid_.ring_offset(orders.series.begin / orders.fields) : 0;
    if (!forward) kernels_.load_orders(plan, orders, all_work);
    for (Index first = orders.series.begin; first < orders.series.end; first += kernels_.lanes) {
      T* work = all_work + (first - orders.series.begin) * plan.work_size();
      if (!forward) kernels_.fft(plan.fft, work, {});
      for (const RingPiece& piece : schedule_.ring_pieces) {
        const Range points =
            Range{0, plan.length}.intersect({piece.points.begin - first_point, piece.points.end - first_point});
        if (points.empty()) continue;
        const LaneRings<T> rings =
            locate(piece, points, orders.series.intersect({first, first + kernels_.lanes}), sources);
        forward ? kernels_.load_rings(plan, rings, work) : kernels_.store_rings(plan, work, rings);
      }
      if (forward)
        kernels_.fft(plan.fft, work, orders.streams ? coming_rings(first + kernels_.lanes, sources) : LaneRings<T>{});
    }
    if (forward) kernels_.store_orders(plan, all_work, orders);
  }

  /// The batch that starts at a series, if its rings are whole and can be fetched ahead.
  LaneRings<T> coming_rings(Index first, const Sources& sources) const {
    const Range series = Range{0, schedule_.rings.end * sources.fields}.intersect({first, first + kernels_.lanes});
    if (series.empty() || grid_.is_reduced() || schedule_.ring_pieces.size() != 1) return {};
    const LaneRings<T> rings = locate(schedule_.ring_pieces.front(), {0, grid_.longest_ring()}, series, sources);
    return rings.contiguous ? rings : LaneRings<T>{};
  }

  StridedRow<T> in_block(const BlockArray<T>& block, Index field, Index row, Index column) const {
    const StridedRow<T> whole = block(field, row - schedule_.grid_block.offset[0]);
    return {&whole[column - schedule_.grid_block.offset[1]], whole.stride};
  }

  LaneRings<T> locate(const RingPiece& piece, Range points, Range series, const Sources& sources) const {
    LaneRings<T> rings{.lanes = series.size(), .points = points};
    Index ring = series.begin / sources.fields;
    Index field = series.begin % sources.fields;
    for (Index lane = 0; lane < rings.lanes; ++lane) {
      const Index row = grid_.is_reduced() ? 0 : ring;
      const Index column = points.begin + (grid_.is_reduced() ? grid_.ring_offset(ring) : 0);
      const Index packed_row = field * piece.rings.size() + row - piece.rings.begin;
      rings.points_of[lane] = piece.offset == RingPiece::in_place
                                  ? in_block(sources.block, field, row, column)
                                  : StridedRow<T>{sources.pieces + piece.offset * sources.fields +
                                                      packed_row * piece.points.size() + (column - piece.points.begin),
                                                  1};
      rings.contiguous = rings.contiguous && rings.points_of[lane].stride == 1;
      if (++field == sources.fields) {
        field = 0;
        ++ring;
      }
    }
    std::fill(rings.points_of.begin() + rings.lanes, rings.points_of.end(), rings.points_of[0]);
    return rings;
  }

  const Schedule& schedule_;
  const Grid& grid_;
  const RealKernels<T>& kernels_;
  void (*finish_streaming_)();
  int threads_;
  std::map<Index, RingPlan<T>> plans_;  ///< By length.
  std::vector<Run> runs_;
  Index longest_run_ = 0;
  Index group_ = 0;  ///< The series that visit the Fourier buffer together.
  std::vector<AlignedArray<T>> work_;
};

}  // namespace tesseral::cpu
