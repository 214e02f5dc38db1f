#pragma once

#include "launch.cuh"

// What the FFTs of full and of reduced grids share on the side of the points: the caller's arrays and the pieces.

namespace tesseral::cuda {

/// The threads that share one segment. Each then finds the segment's ends once, for many points.
inline constexpr Index segment_lanes = 64;

/// The segments of the rings whose FFTs this rank computes. A row is such a ring, counted from the first.
struct RingSegments {
  const SegmentPlace* segments;
  const Index* starts;
};

/// Consecutive points of a ring that lie at one stride.
template <class T>
struct PointRun {
  T* data;
  Index stride;
  Index count;
};

/// GridFields, by value, so that it travels in a launch's parameters and a captured graph keeps it.
template <class T>
struct GridAccess {
  GridAccess(const GridFields& grid, T* buffer) : pieces(buffer), first(grid.first), in_buffer(grid.in_buffer) {
    std::ranges::copy(grid.arrays, arrays);
  }

  __device__ T* in_piece(const SegmentPlace& segment, Index series) const {
    return pieces + segment.in_buffer(first + series, in_buffer);
  }

  /// The points of a ring from this one on, to the end of its segment or of its row in the caller's array.
  __device__ PointRun<T> run_from(const RingSegments& rings, Index row, Index point, Index series) const {
    const Index start = rings.starts[row];
    const SegmentPlace& segment = last_at_most(rings.segments + start, static_cast<int>(rings.starts[row + 1] - start),
                                               point, [](const SegmentPlace& one) { return one.first; });
    const Index within = point - segment.first;
    const Index in_segment = segment.count - within;
    if (!segment.in_place) return {in_piece(segment, series) + within, 1, in_segment};
    const GridSeries& array = arrays[series];
    const Index number = segment.own_point + within;
    const Index rows = number < array.row_length ? 0 : number / array.row_length;
    const Index column = number - rows * array.row_length;
    const Index in_row = array.row_length - column;
    return {array.row<T>(rows) + column * array.point_stride, array.point_stride,
            in_row < in_segment ? in_row : in_segment};
  }

  /// One lane's share of a copy between a segment in the caller's array and consecutive numbers.
  template <bool Reads>
  __device__ void move(Index lane, const SegmentPlace& segment, Index series, T* packed) const {
    const GridSeries array = arrays[series];
    if (array.in_one_row(segment.own_point, segment.count))
      return copy<Reads>(lane, segment.count, array.point<T>(segment.own_point), array.point_stride, packed);
    for (Index k = lane; k < segment.count; k += segment_lanes) {
      T& point = *array.point<T>(segment.own_point + k);
      (Reads ? packed[k] : point) = Reads ? point : packed[k];
    }
  }

  template <bool Reads>
  static __device__ void copy(Index lane, Index count, T* strided, Index stride, T* packed) {
    const T* __restrict__ from = Reads ? strided : packed;
    T* __restrict__ to = Reads ? packed : strided;
    for (Index k = lane; k < count; k += segment_lanes) to[Reads ? k : k * stride] = from[Reads ? k * stride : k];
  }

  GridSeries arrays[max_summed_series] = {};
  T* pieces;
  Index first;
  Index in_buffer;
};

/// Between the caller's arrays and the pieces that other ranks transform.
template <class T, bool Packs>
struct MovePieces {
  __device__ void operator()(Index lane, Index index, Index series) const {
    const SegmentPlace segment = segments[index];
    grid.template move<Packs>(lane, segment, series, grid.in_piece(segment, series));
  }

  GridAccess<T> grid;
  const SegmentPlace* segments;
};

/// A schedule's segments on the device.
template <class T>
class SegmentTables {
 public:
  explicit SegmentTables(const Schedule& schedule)
      : schedule_(schedule), ring_segments_(schedule.ring_segments), ring_starts_(schedule.ring_starts) {
    for (const TeamLink& link : schedule.links) leaving_.emplace_back(link.segments);
  }

  Index bytes() const { return ring_segments_.bytes() + ring_starts_.bytes(); }
  RingSegments of_rings() const { return {ring_segments_.data(), ring_starts_.data()}; }

  void move_pieces(Direction direction, int team, const GridFields& grid, T* pieces, Stream stream) const {
    with_direction(direction, [&](auto packs) {
      launch(stream, {segment_lanes, std::ssize(schedule_.links[team].segments), grid.size()}, Warp::row,
             MovePieces<T, packs()>{{grid, pieces}, leaving_[team].data()});
    });
  }

 private:
  const Schedule& schedule_;
  DeviceTable<SegmentPlace> ring_segments_;
  DeviceTable<Index> ring_starts_;
  std::vector<DeviceTable<SegmentPlace>> leaving_;  ///< By team.
};

}  // namespace tesseral::cuda
