#pragma once

#include "stages/rings/grid_access.cuh"
#include "stages/rings/order_access.cuh"
#include "stages/rings/ring_fft.hpp"
#include "stages/rings/ring_spreading.cuh"

namespace tesseral::cuda {

/// Between the pieces of the rings and the FFT's points, [field][ring][point]. The padding ring becomes zeros.
template <class T, bool Loads>
struct MoveRings {
  __device__ void operator()(Index lane, Index row, Index in_launch) const {
    const int field = grid.arrays.begin + static_cast<int>(in_launch);
    T* ring = points + ((field - first_field) * rows.padded_rings + row) * rows.length;
    if (row >= rows.rings) {
      for (Index point = lane; point < rows.length; point += segment_lanes) ring[point] = 0;
      return;
    }
    for (Index i = rings.starts[row]; i < rings.starts[row + 1]; ++i) {
      const SegmentPlace segment = rings.segments[i];
      move_segment<Loads>(static_cast<int>(lane), static_cast<int>(segment.count), grid.at_fft(segment, field),
                          ring + segment.first);
    }
  }

  FftRows<T> rows;
  T* points;
  GridAccess<T> grid;
  RingSegments rings;
  Index first_field;
};

template <class T>
struct StoreOrders : OrderAccess<T> {
  __device__ void operator()(Index series, Index m, Index /*z*/) const {
    T* real = this->real_part(this->orders[m], series);
    if (real == nullptr) return;
    const auto length = static_cast<int>(this->rows.length);
    const int bin = m < length ? static_cast<int>(m) : static_cast<int>(m) % length;
    const Pair<T> value = this->bins_of(series)[2 * bin <= length ? bin : length - bin];
    this->put(real, series, m, 2 * bin > length ? value.conjugate() : value);
  }
};

/// A bin gets half of each order that folds onto it or onto its mirror image, since cuFFT adds the mirror image itself.
template <class T>
struct LoadOrders : OrderAccess<T> {
  __device__ void operator()(Index series, Index bin, Index /*z*/) const {
    const Index length = this->rows.length;
    const Pair<T> direct = sum_from(series, bin);
    const Pair<T> mirrored = bin == 0 || 2 * bin == length ? direct : sum_from(series, length - bin);
    // cuFFT needs an exact zero there, which the difference is not for an infinity.
    this->bins_of(series)[bin] = {direct.re / 2 + mirrored.re / 2,
                                  bin == 0 || 2 * bin == length ? 0 : direct.im / 2 - mirrored.im / 2};
  }

  __device__ Pair<T> sum_from(Index series, Index first) const {
    Pair<T> sum{0, 0};
    for (Index m = first; m < this->order_count; m += this->rows.length) {
      const T* real = this->real_part(this->orders[m], series);
      if (real == nullptr) break;
      const Pair<T> value = this->get(real, series, m);
      sum = {sum.re + value.re, sum.im + value.im};
    }
    return sum;
  }
};

/// The rings through cuFFT, with copies on both sides. A reduced grid has hundreds of lengths, and cuFFT would need a
/// plan and a launch for each, so all its rings are spread onto cells of one number.
template <class T>
class CufftRings final : public RingStage<T> {
 public:
  CufftRings(const TransformPlan& plan, const SegmentTables& segments, int device, Index max_fields)
      : schedule_(plan.schedule),
        spreads_(plan.problem.grid.is_reduced()),
        length_(spreads_ ? RingWindows<T>::cells_for(plan.problem.grid.longest_ring(), plan.problem.orders())
                         : plan.problem.grid.longest_ring()),
        // cuFFT may pack two real rows of odd length into one complex transform, and they must be of one field.
        padded_rings_(round_up(schedule_.rings.size(), 1 + length_ % 2)),
        batch_(fft_batch(row_bytes(1), max_fields)),
        fft_(device, plan.problem.dtype, length_, padded_rings_, batch_),
        segments_(segments.of_rings()),
        orders_(plan, spreads_ ? RingWindows<T>::spectrum(length_, plan.problem.orders()) : std::vector<long double>()),
        lies_in_order_(!spreads_ && rings_lie_in_order()) {
    if (!spreads_) return;
    to_cells_ = RingSpreading<T>(plan, length_, Direction::to_coefficients);
    to_points_ = RingSpreading<T>(plan, length_, Direction::to_grid);
  }

  Index bytes() const override { return orders_.bytes() + to_cells_.bytes() + to_points_.bytes(); }
  Index scratch_bytes(Index fields) const override {
    return row_bytes(fields) + row_bytes(std::min(fields, batch_)) + fft_.work_bytes(fields);
  }

  void transform(Direction direction, const GridFields& grid, T* pieces, T* fourier, std::byte* scratch,
                 Stream stream) const override {
    const Index fields = grid.size();
    const Index rings = schedule_.rings.size();
    if (rings == 0) return;
    const FftRows<T> rows{reinterpret_cast<Pair<T>*>(scratch), rings, padded_rings_, length_, bins()};
    const OrderAccess<T> orders = orders_.access(rows, fourier, fields);
    T* const direct = dense_rings(grid);
    const bool forward = direction == Direction::to_coefficients;
    // No order reaches the padding ring, so it becomes zeros.
    if (!forward) for_each_index(stream, {padded_rings_ * fields, bins()}, Warp::tile, LoadOrders<T>{orders});
    std::byte* const copy = scratch + row_bytes(fields);
    for (Index first = 0; first < fields; first += batch_) {
      const Index count = std::min(batch_, fields - first);
      T* const points = direct != nullptr ? direct + first * rings * length_ : reinterpret_cast<T*>(copy);
      const auto move_rings = [&](auto loads) {
        if (direct != nullptr) return;
        for_each_access(grid, pieces, {first, first + count}, [&](const GridAccess<T>& access) {
          if (spreads_) return (loads ? to_cells_ : to_points_).apply(access, segments_, first, points, stream);
          for_each_index(stream, {segment_lanes, loads ? padded_rings_ : rings, access.arrays.size()}, Warp::row,
                         MoveRings<T, loads()>{rows, points, access, segments_, first});
        });
      };
      if (forward) move_rings(std::true_type());
      fft_.run(direction, count,
               {reinterpret_cast<std::byte*>(points), scratch + first * padded_rings_ * bins() * Index{sizeof(Pair<T>)},
                copy + row_bytes(std::min(fields, batch_))},
               stream);
      if (!forward) move_rings(std::false_type());
    }
    if (forward) for_each_index(stream, {rings * fields, orders.order_count}, Warp::tile, StoreOrders<T>{orders});
  }

 private:
  /// The caller's array, if cuFFT can use it as it is: whole rings without gaps, aligned as complex numbers.
  T* dense_rings(const GridFields& grid) const {
    if (!lies_in_order_ || length_ % 2 == 1) return nullptr;
    const Index first_point = schedule_.ring_segments.front().own_point;
    const Index points = schedule_.rings.size() * length_;
    T* const first = grid.arrays.front().point<T>(first_point);
    for (Index series = 0; series < grid.size(); ++series) {
      const GridSeries& array = grid.arrays[series];
      const bool is_dense = array.point_stride == 1 && array.in_one_row(first_point, points);
      if (!is_dense || array.point<T>(first_point) != first + series * points) return nullptr;
    }
    return is_aligned<Pair<T>>(first) ? first : nullptr;
  }

  /// Whether this rank owns all the rings that it transforms, one after another.
  bool rings_lie_in_order() const {
    const std::vector<SegmentPlace>& segments = schedule_.ring_segments;
    for (Index i = 0; i < std::ssize(segments); ++i) {
      const SegmentPlace& segment = segments[i];
      if (!segment.in_place || segment.count != length_ || segment.own_point != segments[0].own_point + i * length_)
        return false;
    }
    return true;
  }

  Index bins() const { return length_ / 2 + 1; }
  Index row_bytes(Index fields) const {
    return round_up(fields * padded_rings_ * bins() * Index{sizeof(Pair<T>)}, 512);
  }

  const Schedule& schedule_;
  bool spreads_;
  Index length_;  ///< Of an FFT.
  Index padded_rings_;
  Index batch_;  ///< Fields in one call of cuFFT.
  RingFft fft_;
  RingSegments segments_;
  OrderTables<T> orders_;
  bool lies_in_order_;
  RingSpreading<T> to_cells_;
  RingSpreading<T> to_points_;
};

}  // namespace tesseral::cuda
