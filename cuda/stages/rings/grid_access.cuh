#pragma once

#include "stages/series_runs.cuh"

// The points of a rank's rings, wherever they lie: in the caller's arrays, or in the pieces of an exchange.

namespace tesseral::cuda {

/// The threads that share one segment. Each then finds the segment's ends once, for many points.
inline constexpr int segment_lanes = 64;

/// The segments of the rings whose FFTs this rank computes. A row is such a ring, counted from the first.
struct RingSegments {
  const SegmentPlace* segments;
  const Index* starts;
};

/// The points of one segment of one series. They may pass through several rows of the caller's array.
template <class T>
struct SegmentPoints {
  /// Longer rows are described by their last points. No segment is as long.
  static constexpr int longest_row = 1 << 20;

  TESSERAL_DEVICE T* operator()(int point) const {
    return first + point * stride + quotient(column + point, over_row_length) * gap;
  }
  TESSERAL_DEVICE bool is_dense() const { return stride == 1 && gap == 0; }

  T* first;
  Index stride = 1;
  Index gap = 0;  ///< What a new row adds to the stride.
  int column = 0;
  float over_row_length = 0;
};

/// Some series of a GridFields.
template <class T>
struct GridAccess {
  TESSERAL_DEVICE T* in_piece(const SegmentPlace& segment, int series) const {
    return pieces + segment.in_buffer(first + series, in_buffer);
  }

  TESSERAL_DEVICE SegmentPoints<T> in_array(const SegmentPlace& segment, int series) const {
    const GridSeries array = arrays[series];
    const Index row = segment.own_point < array.row_length ? 0 : segment.own_point / array.row_length;
    const Index column = segment.own_point - row * array.row_length;
    T* const point = array.row<T>(row) + column * array.point_stride;
    const Index left = array.row_length - column;
    if (left >= segment.count) return {point, array.point_stride};
    const auto length = static_cast<int>(std::min(array.row_length, Index{SegmentPoints<T>::longest_row}));
    return {point, array.point_stride, array.row_stride - array.row_length * array.point_stride,
            length - static_cast<int>(left), 1.0F / static_cast<float>(length)};
  }

  /// Where the FFT of its ring finds a segment.
  TESSERAL_DEVICE SegmentPoints<T> at_fft(const SegmentPlace& segment, int series) const {
    return segment.in_place ? in_array(segment, series) : SegmentPoints<T>{in_piece(segment, series)};
  }

  SeriesRuns<GridSeries> arrays;
  T* pieces;
  Index first;
  Index in_buffer;
};

/// Calls `visit(access)` until some of a grid's series are covered.
template <class T, class Visit>
void for_each_access(const GridFields& grid, T* pieces, Range series, const Visit& visit) {
  for_each_runs(grid.arrays, series, [&](const SeriesRuns<GridSeries>& arrays) {
    visit(GridAccess<T>{arrays, pieces, grid.first, grid.in_buffer});
  });
}

/// One lane's share of a copy between a segment and consecutive numbers.
template <bool Packs, class T>
TESSERAL_DEVICE void move_segment(int lane, int count, const SegmentPoints<T>& points, T* packed) {
  constexpr int together = 4;
  for (int first = lane; first < count; first += together * segment_lanes) {
    T values[together] = {};
    TESSERAL_UNROLL()
    for (int i = 0, k = first; i < together; ++i, k += segment_lanes) {
      if (k < count) values[i] = load(Packs ? points(k) : packed + k);
    }
    TESSERAL_UNROLL()
    for (int i = 0, k = first; i < together; ++i, k += segment_lanes) {
      if (k < count) store(Packs ? packed + k : points(k), values[i]);
    }
  }
}

/// Between the caller's arrays and the pieces that other ranks transform.
template <class T, bool Packs>
struct MovePieces {
  TESSERAL_DEVICE void operator()(Index lane, Index index, Index in_launch) const {
    const SegmentPlace segment = look_up(segments + index);
    const int series = grid.arrays.begin + static_cast<int>(in_launch);
    move_segment<Packs>(static_cast<int>(lane), static_cast<int>(segment.count), grid.in_array(segment, series),
                        grid.in_piece(segment, series));
  }

  GridAccess<T> grid;
  const SegmentPlace* segments;
};

/// The same for nested arrays, in which a segment's points lie apart.
template <class T, bool Packs>
struct MoveNestedPieces {
  TESSERAL_DEVICE void operator()(Index lane, Index index, Index in_launch) const {
    const SegmentPlace segment = look_up(segments + index);
    const int series = grid.arrays.begin + static_cast<int>(in_launch);
    const GridSeries array = grid.arrays[series];
    T* const packed = grid.in_piece(segment, series);
    for (Index k = lane; k < segment.count; k += segment_lanes) {
      T* const point = array.point<T>(look_up(places + segment.own_point + k));
      store(Packs ? packed + k : point, load(Packs ? point : packed + k));
    }
  }

  GridAccess<T> grid;
  const SegmentPlace* segments;
  const std::int32_t* places;
};

/// A schedule's segments on the device.
class SegmentTables {
 public:
  explicit SegmentTables(const Schedule& schedule)
      : schedule_(schedule),
        ring_segments_(schedule.ring_segments),
        ring_starts_(schedule.ring_starts),
        nested_places_(schedule.nested_places) {
    for (const TeamLink& link : schedule.links) leaving_.emplace_back(link.segments);
  }

  Index bytes() const { return ring_segments_.bytes() + ring_starts_.bytes() + nested_places_.bytes(); }
  RingSegments of_rings() const { return {ring_segments_.data(), ring_starts_.data()}; }

  template <class T>
  void move_pieces(Direction direction, int team, const GridFields& grid, T* pieces, Stream stream) const {
    for_each_access(grid, pieces, {0, grid.size()}, [&](const GridAccess<T>& access) {
      with_direction(direction, [&](auto packs) {
        const Extent extent{segment_lanes, std::ssize(schedule_.links[team].segments), access.arrays.size()};
        if (schedule_.nested_places.empty())
          return for_each_index(stream, extent, Warp::row, MovePieces<T, packs()>{access, leaving_[team].data()});
        for_each_index(stream, extent, Warp::row,
                       MoveNestedPieces<T, packs()>{access, leaving_[team].data(), nested_places_.data()});
      });
    });
  }

 private:
  const Schedule& schedule_;
  DeviceTable<SegmentPlace> ring_segments_;
  DeviceTable<Index> ring_starts_;
  DeviceTable<std::int32_t> nested_places_;
  std::vector<DeviceTable<SegmentPlace>> leaving_;  ///< By team.
};

/// Between whole rings and their orders, by one of the methods of stages.hpp.
template <class T>
class RingStage {
 public:
  RingStage() = default;
  RingStage(const RingStage&) = delete;
  RingStage& operator=(const RingStage&) = delete;
  virtual ~RingStage() = default;

  virtual Index bytes() const = 0;
  virtual Index scratch_bytes(Index /*series*/) const { return 0; }
  virtual void transform(Direction direction, const GridFields& grid, T* pieces, T* fourier, std::byte* scratch,
                         Stream stream) const = 0;
};

}  // namespace tesseral::cuda
