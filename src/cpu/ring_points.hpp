#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

// Finds and moves the points of a rank's rings, which lie in the caller's arrays or in the pieces of an exchange.

namespace tesseral::cpu {

/// One thread's space for the FFTs.
template <class T>
struct RingScratch {
  AlignedArray<T> work;
  AlignedArray<T> joined;  ///< For each lane, a ring that does not lie in one stretch of memory.
  /// The orders of a ring and its mirror image, as a Fourier buffer with one vector of series.
  AlignedArray<T> paired;
};

/// A few batches that visit the Fourier buffer together.
template <class T>
struct RingTask {
  Range batch_from(Index first, Index lanes) const { return orders.series.intersect({first, first + lanes}); }
  T* work_of(Index first) const { return scratch.work.data() + (first - orders.series.begin) * plan.work_size(); }

  const GridFields& grid;
  T* pieces;
  const RingPlan<T>& plan;
  LaneOrders<T> orders;
  const RingScratch<T>& scratch;
  bool is_far = false;  ///< Whether the rings come from memory, and so are fetched during the FFTs before theirs.
  Index ring_step = 1;  ///< From one ring of a batch to the next.
};

template <class T>
class RingPoints {
 public:
  using Task = RingTask<T>;

  RingPoints(const TransformPlan& plan, const Kernels& kernels)
      : schedule_(plan.schedule),
        kernels_(kernels.of<T>()),
        finish_streaming_(kernels.finish_streaming),
        threads_(plan.threads),
        joined_stride_(stride_apart<T>(plan.problem.grid.longest_ring())) {}

  /// Of RingScratch::joined.
  Index joined_size() const { return joined_stride_ * kernels_.lanes; }

  /// Between the caller's arrays and the pieces that are exchanged with one team.
  void move_pieces(Direction direction, int team, const GridFields& grid, T* pieces) const {
    const std::vector<SegmentPlace>& segments = schedule_.links[team].segments;
    const Index grain = ceil_div(Index{1} << 15, segments.front().count);
    const Index parts = ceil_div(std::ssize(segments), grain);
    const bool is_far = schedule_.links[team].grid_route.size * grid.size() * Index{sizeof(T)} >= streaming_bytes;
    parallel_for(threads_, grid.size() * parts, ceil_div(grain, std::ssize(segments)), [&](Index index, int) {
      const Index series = index / parts;
      const GridSeries& array = grid.arrays[series];
      const Range part = Range{0, std::ssize(segments)}.share(index % parts, parts);
      for (const SegmentPlace& segment : std::span(segments).subspan(part.begin, part.size())) {
        T* piece = pieces + segment.in_buffer(grid.first + series, grid.in_buffer);
        if (!is_far || !is_one_stretch(array, segment)) {
          move_points(direction == Direction::to_coefficients, array, segment, piece);
        } else if (direction == Direction::to_coefficients) {
          kernels_.stream_row(array.point<T>(segment.own_point), segment.count, piece, segment.count);
        } else {
          kernels_.stream_row(piece, segment.count, array.point<T>(segment.own_point), segment.count);
        }
      }
      if (is_far) finish_streaming_();
    });
  }

  /// Between a batch's points and its lanes. Taking a segment at a time saves joining them.
  template <bool Reads>
  void move_rings(const Task& task, Range batch, T* work) const {
    const Index parts = count_parts(task, batch);
    for (Index index = 0; index < parts; ++index) {
      const Index part = parts > 1 ? index : whole_rings;
      const LaneRings<T> rings = locate(task, batch, part);
      if (!Reads) kernels_.store_rings(task.plan, work, rings);
      move_joined<Reads>(task, batch, part, rings);
      if (Reads) kernels_.load_rings(task.plan, rings, work);
    }
  }

  bool are_in_place(const Task& task, Range batch) const { return locate(task, batch, whole_rings).are_in_place; }

  /// Whether a task has several whole rings of whole vectors of series, which lie in arrays with the latitude fastest.
  bool has_columns(const Task& task) const {
    const Index fields = task.grid.size();
    const GridSeries& lead = task.grid.arrays.front();
    const Range series = task.orders.series;
    if (lead.row_stride != 1 || lead.row_length != task.plan.length || task.plan.length % 2 == 1 ||
        !schedule_.nested_places.empty() || fields % kernels_.lanes != 0 || series.begin % fields != 0 ||
        series.end % fields != 0 || series.size() < 2 * fields)
      return false;
    for (Index ring = series.begin / fields; ring < series.end / fields; ++ring) {
      const SegmentPlace& segment = segments_of(ring).front();
      const Index expected =
          segments_of(series.begin / fields).front().own_point + (ring - series.begin / fields) * lead.row_length;
      if (!segment.in_place || segment.count != lead.row_length || segment.own_point != expected ||
          expected % lead.row_length != 0)
        return false;
    }
    return std::ranges::all_of(task.grid.arrays, [&](const GridSeries& array) {
      return array.row_stride == 1 && array.row_length == lead.row_length && array.point_stride == lead.point_stride;
    });
  }

  void move_columns(const Task& task, void (*kernel)(const RingPlan<T>&, const LaneColumns<T>&, T*)) const {
    const Index fields = task.grid.size();
    const Index first_ring = task.orders.series.begin / fields;
    for_each_batch(task.orders.series.size() / fields, kernels_.lanes, [&](Range rings) {
      const Index point = segments_of(first_ring + rings.begin).front().own_point;
      LaneColumns<T> columns{{}, task.grid.arrays.front().point_stride, rings.size(), fields * task.plan.work_size()};
      for (Index first = 0; first < fields; first += kernels_.lanes) {
        for (Index lane = 0; lane < kernels_.lanes; ++lane)
          columns.first_of[lane] = task.grid.arrays[first + lane].template point<T>(point);
        kernel(task.plan, columns, task.work_of((first_ring + rings.begin) * fields + first));
      }
    });
  }

  /// As many of a batch's segments as an FFT can fetch while it computes.
  Stretches<T> to_fetch(const Task& task, Range batch) const {
    Stretches<T> stretches;
    stretches.points = task.plan.length;
    for_each_lane(task, batch, [&](Index, Index series, std::span<const SegmentPlace> segments) {
      const GridSeries& array = task.grid.arrays[series];
      for (const SegmentPlace& segment : segments) {
        if (stretches.count == std::ssize(stretches.first_of) || (segment.in_place && !is_one_stretch(array, segment)))
          return;
        stretches.first_of[stretches.count++] =
            segment.in_place ? array.point<T>(segment.own_point)
                             : task.pieces + segment.in_buffer(task.grid.first + series, task.grid.in_buffer);
        stretches.points = std::min(stretches.points, segment.count);
      }
    });
    return stretches;
  }

 private:
  static constexpr Index whole_rings = -1;  ///< In place of the number of a segment.

  std::span<const SegmentPlace> segments_of(Index ring) const {
    const Index* start = schedule_.ring_starts.data() + (ring - schedule_.rings.begin);
    return std::span(schedule_.ring_segments).subspan(start[0], start[1] - start[0]);
  }

  /// Calls `visit(lane, series, segments)` with the segments of each lane's ring.
  template <class Visit>
  void for_each_lane(const Task& task, Range batch, const Visit& visit) const {
    Index ring = batch.begin / task.grid.size();
    Index series = batch.begin % task.grid.size();
    for (Index lane = 0; lane < batch.size(); ++lane) {
      visit(lane, series, segments_of(ring));
      if (++series == task.grid.size()) {
        series = 0;
        ring += task.ring_step;
      }
    }
  }

  bool is_one_stretch(const GridSeries& array, const SegmentPlace& segment) const {
    return array.point_stride == 1 && array.in_one_row(segment.own_point, segment.count) &&
           schedule_.nested_places.empty();
  }

  /// Between one of this rank's segments in the caller's array and consecutive numbers.
  void move_points(bool reads, const GridSeries& array, const SegmentPlace& segment, T* packed) const {
    if (schedule_.nested_places.empty())
      return (reads ? kernels_.read_points : kernels_.write_points)(array, segment.own_point, segment.count, packed);
    // Nearly every point is on a cache line of its own, in an order that the hardware cannot foresee.
    constexpr Index ahead = 96;
    const GridSeries own = array;
    const std::int32_t* places = schedule_.nested_places.data() + segment.own_point;
    const Index last = std::ssize(schedule_.nested_places) - 1 - segment.own_point;
    for (Index k = 0; k < segment.count; ++k) {
      __builtin_prefetch(own.point<T>(places[std::min(k + ahead, last)]));
      T& point = *own.point<T>(places[k]);
      (reads ? packed[k] : point) = reads ? point : packed[k];
    }
  }

  T* joined_ring(const Task& task, Index lane) const { return task.scratch.joined.data() + lane * joined_stride_; }

  static std::span<const SegmentPlace> part_of(std::span<const SegmentPlace> segments, Index part) {
    return part == whole_rings ? segments : segments.subspan(part, 1);
  }

  /// How many segments each ring of a batch has, if all are cut alike and none is short. Otherwise 1.
  Index count_parts(const Task& task, Range batch) const {
    const Index first_ring = batch.begin / task.grid.size();
    const std::span<const SegmentPlace> first = segments_of(first_ring);
    if (first.size() == 1 || task.ring_step != 1 || task.plan.length < std::ssize(first) * 2 * kernels_.lanes) return 1;
    for (Index ring = first_ring + 1; ring * task.grid.size() < batch.end; ++ring) {
      if (!std::ranges::equal(first, segments_of(ring), {}, &SegmentPlace::first, &SegmentPlace::first)) return 1;
    }
    return std::ssize(first);
  }

  /// Points are used where they lie if they follow each other there, and are otherwise joined in the scratch space.
  LaneRings<T> locate(const Task& task, Range batch, Index part) const {
    LaneRings<T> rings{.lanes = batch.size()};
    for_each_lane(task, batch, [&](Index lane, Index series, std::span<const SegmentPlace> all) {
      const std::span<const SegmentPlace> segments = part_of(all, part);
      rings.first = segments.front().first;
      rings.points = segments.back().first + segments.back().count - rings.first;
      const SegmentPlace& segment = segments.front();
      const GridSeries& array = task.grid.arrays[series];
      T*& points = rings.points_of[lane] = joined_ring(task, lane);
      if (segments.size() == 1 && !segment.in_place) {
        points = task.pieces + segment.in_buffer(task.grid.first + series, task.grid.in_buffer);
      } else if (segments.size() == 1 && is_one_stretch(array, segment)) {
        points = array.point<T>(segment.own_point);
      } else {
        rings.are_in_place = false;
      }
    });
    std::fill(rings.points_of.begin() + rings.lanes, rings.points_of.end(), rings.points_of[0]);
    return rings;
  }

  template <bool Reads>
  void move_joined(const Task& task, Range batch, Index part, const LaneRings<T>& rings) const {
    if (rings.are_in_place) return;
    for_each_lane(task, batch, [&](Index lane, Index series, std::span<const SegmentPlace> segments) {
      T* joined = joined_ring(task, lane);
      if (rings.points_of[lane] != joined) return;
      for (const SegmentPlace& segment : part_of(segments, part)) {
        T* const in_ring = joined + (segment.first - rings.first);
        if (segment.in_place) {
          move_points(Reads, task.grid.arrays[series], segment, in_ring);
          continue;
        }
        T* piece = task.pieces + segment.in_buffer(task.grid.first + series, task.grid.in_buffer);
        std::copy_n(Reads ? piece : in_ring, segment.count, Reads ? in_ring : piece);
      }
    });
  }

  const Schedule& schedule_;
  const RealKernels<T>& kernels_;
  void (*finish_streaming_)();
  int threads_;
  Index joined_stride_;
};

}  // namespace tesseral::cpu
