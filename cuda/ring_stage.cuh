#pragma once

#include "order_access.cuh"
#include "ring_fft.hpp"

namespace tesseral::cuda {

/// The threads that share one run of points. Each then finds the run's ends once, for many points.
inline constexpr Index run_lanes = 64;

template <bool Forward, class T>
__device__ void move_run(Index lane, Index count, const StridedRow<T>& first, T* second) {
  const T* __restrict__ from = Forward ? first.data : second;
  T* __restrict__ to = Forward ? second : first.data;
  for (Index point = lane; point < count; point += run_lanes)
    to[Forward ? point : point * first.stride] = from[Forward ? point * first.stride : point];
}

/// Between the caller's block and the pieces that other ranks transform.
template <class T, bool Packs>
struct MovePieces {
  __device__ void operator()(Index lane, Index row, Index field) const {
    const Index ring = first_ring + row;
    const RingPiece piece = last_at_most(pieces, count, ring, [](const RingPiece& one) { return one.rings.begin; });
    if (ring >= piece.rings.end) return;
    const Index points = piece.points.end - piece.points.begin;
    T* packed = buffer + piece.offset * fields +
                (field * (piece.rings.end - piece.rings.begin) + ring - piece.rings.begin) * points;
    move_run<Packs>(lane, points, block(field, ring - block_ring), packed);
  }

  BlockArray<T> block;
  const RingPiece* pieces;
  int count;
  T* buffer;
  Index fields;
  Index first_ring;
  Index block_ring;
};

/// Between the pieces of the rings and the FFT's points, [field][ring][point]. The padding ring becomes zeros.
template <class T, bool Loads>
struct MoveRings {
  __device__ void operator()(Index lane, Index row, Index in_batch) const {
    const Index field = first_field + in_batch;
    T* ring = points + (in_batch * rows.padded_rings + row) * rows.length;
    if (row >= rows.rings) {
      for (Index point = lane; point < rows.length; point += run_lanes) ring[point] = 0;
      return;
    }
    for (int i = 0; i < count; ++i) {
      const RingPiece piece = pieces[i];
      const Index size = piece.points.end - piece.points.begin;
      const bool in_block = piece.offset == RingPiece::in_place;
      const StridedRow<T> outside =
          in_block ? block(field, block_row + row)
                   : StridedRow<T>{buffer + piece.offset * fields + (field * rows.rings + row) * size, 1};
      move_run<Loads>(lane, size, outside, ring + piece.points.begin);
    }
  }

  FftRows<T> rows;
  T* points;
  BlockArray<T> block;
  const RingPiece* pieces;
  int count;
  T* buffer;
  Index fields;
  Index first_field;
  Index block_row;
};

template <class T>
struct StoreOrders : OrderAccess<T> {
  __device__ void operator()(Index series, Index m, Index /*z*/) const {
    T* real = this->real_part(this->orders[m], series);
    if (real == nullptr) return;
    const auto length = static_cast<int>(this->rows.length);
    const int bin = m < length ? static_cast<int>(m) : static_cast<int>(m) % length;
    const Pair<T> value = this->bins_of(series)[2 * bin <= length ? bin : length - bin];
    this->put(real, m, 2 * bin > length ? value.conjugate() : value);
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
      const Pair<T> value = this->get(real, m);
      sum = {sum.re + value.re, sum.im + value.im};
    }
    return sum;
  }
};

/// The FFTs of one rank's rings on a full grid.
template <class T>
class RingStage {
 public:
  RingStage(const TransformPlan& plan, int device, Index max_fields)
      : schedule_(plan.schedule),
        length_(plan.problem.grid.longest_ring()),
        // cuFFT may pack two real rows of odd length into one complex transform, and they must be of one field.
        padded_rings_(round_up(schedule_.rings.size(), 1 + length_ % 2)),
        batch_(fft_batch(row_bytes(1), max_fields)),
        fft_(device, plan.problem.dtype, length_, padded_rings_, batch_, RingFft::Kind::real),
        ring_pieces_(schedule_.ring_pieces),
        orders_(plan) {
    for (const TeamLink& link : schedule_.links) block_pieces_.emplace_back(link.block_pieces);
  }

  Index bytes() const { return ring_pieces_.bytes() + orders_.bytes(); }
  Index scratch_bytes(Index fields) const {
    return row_bytes(fields) + row_bytes(std::min(fields, batch_)) + fft_.work_bytes(fields);
  }

  void move_pieces(Direction direction, int team, const BlockFields& grid, T* buffer, Stream stream) const {
    const std::vector<RingPiece>& pieces = schedule_.links[team].block_pieces;
    if (pieces.empty()) return;
    const Index first = pieces.front().rings.begin;
    with_direction(direction, [&](auto packs) {
      launch(stream, {run_lanes, pieces.back().rings.end - first, grid.series()}, Warp::row,
             MovePieces<T, packs()>{BlockArray<T>(grid), block_pieces_[team].data(), static_cast<int>(pieces.size()),
                                    buffer, grid.series(), first, schedule_.grid_block.offset[0]});
    });
  }

  void transform(Direction direction, const BlockFields& grid, T* pieces, T* fourier, std::byte* scratch,
                 Stream stream) const {
    const Index fields = grid.series();
    const Index rings = schedule_.rings.size();
    if (rings == 0) return;
    const FftRows<T> rows{reinterpret_cast<Pair<T>*>(scratch), rings, padded_rings_, length_, bins()};
    const OrderAccess<T> orders = orders_.access(rows, fourier, fields);
    T* const direct = dense_rings(grid);
    const bool forward = direction == Direction::to_coefficients;
    // No order reaches the padding ring, so it becomes zeros.
    if (!forward) launch(stream, {padded_rings_ * fields, bins()}, Warp::tile, LoadOrders<T>{orders});
    std::byte* const copy = scratch + row_bytes(fields);
    for (Index first = 0; first < fields; first += batch_) {
      const Index count = std::min(batch_, fields - first);
      T* const points = direct != nullptr ? direct + first * rings * length_ : reinterpret_cast<T*>(copy);
      const auto move_rings = [&](auto loads) {
        if (direct != nullptr) return;
        launch(stream, {run_lanes, loads ? padded_rings_ : rings, count}, Warp::row,
               MoveRings<T, loads()>{rows, points, BlockArray<T>(grid), ring_pieces_.data(),
                                     static_cast<int>(schedule_.ring_pieces.size()), pieces, fields, first,
                                     schedule_.rings.begin - schedule_.grid_block.offset[0]});
      };
      if (forward) move_rings(std::true_type());
      fft_.run(direction, count,
               {reinterpret_cast<std::byte*>(points), scratch + first * padded_rings_ * bins() * Index{sizeof(Pair<T>)},
                copy + row_bytes(std::min(fields, batch_))},
               stream);
      if (!forward) move_rings(std::false_type());
    }
    if (forward) launch(stream, {rings * fields, orders.order_count}, Warp::tile, StoreOrders<T>{orders});
  }

 private:
  /// The caller's array, if cuFFT can use it as it is: whole rings without gaps, aligned as complex numbers.
  T* dense_rings(const BlockFields& grid) const {
    const std::vector<RingPiece>& pieces = schedule_.ring_pieces;
    const Index rings = schedule_.rings.size();
    const FieldArray<T> block(grid.views[0], grid.field_dims);
    const bool whole = grid.components == 1 && pieces.size() == 1 && pieces[0].offset == RingPiece::in_place &&
                       rings == schedule_.grid_block.count[0] && length_ % 2 == 0;
    const bool even_fields =
        block.fields.used == 0 || (block.fields.used == 1 && block.fields.strides[0] == rings * length_);
    const bool dense = block.column_stride == 1 && block.row_stride == length_ && even_fields;
    const bool aligned = reinterpret_cast<std::uintptr_t>(block.data) % sizeof(Pair<T>) == 0;
    return whole && dense && aligned ? block.data + grid.fields.begin * rings * length_ : nullptr;
  }

  Index bins() const { return length_ / 2 + 1; }
  Index row_bytes(Index fields) const {
    return round_up(fields * padded_rings_ * bins() * Index{sizeof(Pair<T>)}, 512);
  }

  const Schedule& schedule_;
  Index length_;
  Index padded_rings_;
  Index batch_;  ///< Fields in one call of cuFFT.
  RingFft fft_;
  DeviceTable<RingPiece> ring_pieces_;
  OrderTables<T> orders_;
  std::vector<DeviceTable<RingPiece>> block_pieces_;
};

}  // namespace tesseral::cuda
