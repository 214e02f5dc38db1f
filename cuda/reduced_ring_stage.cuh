#pragma once

#include "math/fft_lengths.hpp"
#include "order_access.cuh"
#include "ring_fft.hpp"

// A reduced grid has hundreds of ring lengths, and cuFFT would need a plan and a launch for each. So every ring is a
// convolution of one common length, by mk = (m^2 + k^2 - (m - k)^2) / 2. With c_k = exp(-i pi k^2 / n),
//
//     F_m = c_m sum over k of (f_k c_k) conj(c_(m-k)),
//
// which holds past the Nyquist order too.

namespace tesseral::cuda {

/// Where a rank's points lie: in the caller's block, or in pieces of a buffer.
template <class T>
struct PointPieces {
  __device__ const RingPiece& piece_of(Index point) const {
    return last_at_most(pieces, count, point, [](const RingPiece& one) { return one.points.begin; });
  }
  __device__ T& in_block(Index field, Index point) const { return block(field, 0)[point - block_point]; }
  __device__ T& in_piece(const RingPiece& piece, Index field, Index point) const {
    if (piece.offset == RingPiece::in_place) return in_block(field, point);
    return buffer[piece.offset * fields + field * (piece.points.end - piece.points.begin) + point - piece.points.begin];
  }

  BlockArray<T> block;
  const RingPiece* pieces;
  int count;
  T* buffer;
  Index fields;
  Index block_point;
};

/// Between the caller's block and the pieces that other ranks transform.
template <class T, bool Packs>
struct MovePoints {
  __device__ void operator()(Index index, Index field, Index /*z*/) const {
    const Index point = points.pieces[0].points.begin + index;
    const RingPiece& piece = points.piece_of(point);
    if (point >= piece.points.end) return;
    T& outside = points.in_block(field, point);
    T& packed = points.in_piece(piece, field, point);
    (Packs ? packed : outside) = Packs ? outside : packed;
  }

  PointPieces<T> points;
};

template <class T, bool Loads>
struct ChirpPoints {
  __device__ void operator()(Index k, Index row, Index field) const {
    Pair<T>& bin = rows(field, row)[k];
    const Index point = ring_offsets[row] + k;
    if (point >= ring_offsets[row + 1]) {
      if (Loads) bin = {0, 0};
      return;
    }
    T& value = points.in_piece(points.piece_of(point), field, point);
    const Pair<T> chirp = chirps[row * rows.length + k];
    if constexpr (Loads) {
      bin = {value * chirp.re, value * chirp.im};
    } else {
      value = bin.re * chirp.re + bin.im * chirp.im;
    }
  }

  FftRows<T> rows;
  PointPieces<T> points;
  const Index* ring_offsets;
  const Pair<T>* chirps;
};

template <class T, bool Stores>
struct ChirpOrders {
  __device__ void operator()(Index series, Index m, Index /*z*/) const {
    T* real = m < orders.order_count ? orders.real_part(orders.orders[m], series) : nullptr;
    Pair<T>& bin = orders.bins_of(series)[m];
    if (real == nullptr) {
      if (!Stores) bin = {0, 0};
      return;
    }
    const Pair<T> chirp = chirps[static_cast<int>(series) / orders.fields * orders.rows.length + m];
    if constexpr (Stores) {
      orders.put(real, m, bin * chirp);
    } else {
      bin = orders.get(real, m) * chirp.conjugate();
    }
  }

  OrderAccess<T> orders;
  const Pair<T>* chirps;
};

template <class T, bool Forward>
struct FilterBins {
  __device__ void operator()(Index index, Index field, Index /*z*/) const {
    Pair<T>& bin = rows(field, 0)[index];
    bin = bin * (Forward ? filters[index] : filters[index].conjugate());
  }

  FftRows<T> rows;
  const Pair<T>* filters;
};

/// The FFTs of one rank's rings on a reduced grid.
template <class T>
class ReducedRingStage {
 public:
  ReducedRingStage(const TransformPlan& plan, int device, Index max_fields)
      : schedule_(plan.schedule),
        rings_(schedule_.rings.size()),
        chirp_length_(std::max(plan.problem.grid.longest_ring(), plan.problem.orders())),
        bins_(smooth_length_from(plan.problem.grid.longest_ring() + plan.problem.orders() - 1)),
        fft_(device, plan.problem.dtype, bins_, rings_, fft_batch(row_bytes(1), max_fields), RingFft::Kind::complex),
        ring_pieces_(schedule_.ring_pieces),
        orders_(plan) {
    for (const TeamLink& link : schedule_.links) block_pieces_.emplace_back(link.block_pieces);
    make_chirps(plan.problem);
  }

  Index bytes() const {
    return ring_pieces_.bytes() + orders_.bytes() + ring_offsets_.bytes() + chirps_.bytes() + filters_.bytes();
  }
  Index scratch_bytes(Index fields) const { return row_bytes(fields) + fft_.work_bytes(fields); }

  void move_pieces(Direction direction, int team, const BlockFields& grid, T* buffer, Stream stream) const {
    const std::vector<RingPiece>& pieces = schedule_.links[team].block_pieces;
    if (pieces.empty()) return;
    with_direction(direction, [&](auto packs) {
      launch(stream, {pieces.back().points.end - pieces.front().points.begin, grid.series()}, Warp::row,
             MovePoints<T, packs()>{points_of(grid, block_pieces_[team], buffer)});
    });
  }

  void transform(Direction direction, const BlockFields& grid, T* pieces, T* fourier, std::byte* scratch,
                 Stream stream) const {
    if (rings_ == 0) return;
    const Index fields = grid.series();
    const FftRows<T> rows{reinterpret_cast<Pair<T>*>(scratch), rings_, rings_, chirp_length_, bins_};
    const OrderAccess<T> access = orders_.access(rows, fourier, fields);
    const FftArrays arrays{scratch, scratch, scratch + row_bytes(fields)};
    with_direction(direction, [&](auto forward) {
      const auto points = [&] {
        launch(stream, {forward ? bins_ : chirp_length_, rings_, fields}, Warp::row,
               ChirpPoints<T, forward()>{rows, points_of(grid, ring_pieces_, pieces), ring_offsets_.data(),
                                         chirps_.data()});
      };
      const auto orders = [&] {
        launch(stream, {rings_ * fields, forward ? access.order_count : bins_}, Warp::tile,
               ChirpOrders<T, forward()>{access, chirps_.data()});
      };
      forward ? points() : orders();
      fft_.run(Direction::to_coefficients, fields, arrays, stream);
      launch(stream, {rings_ * bins_, fields}, Warp::row, FilterBins<T, forward()>{rows, filters_.data()});
      fft_.run(Direction::to_grid, fields, arrays, stream);
      forward ? orders() : points();
    });
  }

 private:
  Index row_bytes(Index fields) const { return round_up(fields * rings_ * bins_ * Index{sizeof(Pair<T>)}, 512); }

  PointPieces<T> points_of(const BlockFields& grid, const DeviceTable<RingPiece>& pieces, T* buffer) const {
    return {BlockArray<T>(grid),
            pieces.data(),
            static_cast<int>(pieces.bytes() / sizeof(RingPiece)),
            buffer,
            grid.series(),
            schedule_.grid_block.offset[1]};
  }

  void make_chirps(const Problem& problem) {
    if (rings_ == 0) return;
    std::vector<Index> offsets{problem.grid.ring_offset(schedule_.rings.begin)};
    std::vector<Pair<T>> chirps(rings_ * chirp_length_);
    std::vector<Pair<T>> filters(rings_ * bins_);
    for (Index row = 0; row < rings_; ++row) {
      const Index length = problem.grid.ring_length(schedule_.rings.begin + row);
      offsets.push_back(offsets.back() + length);
      const RootsOfUnity turn(2 * length);
      for (Index k = 0; k < std::max(length, problem.orders()); ++k) {
        const std::complex<long double> chirp = turn(k * k);
        chirps[row * chirp_length_ + k] = {static_cast<T>(chirp.real()), static_cast<T>(chirp.imag())};
        const Pair<T> tap{static_cast<T>(chirp.real() / bins_), static_cast<T>(-chirp.imag() / bins_)};
        if (k < problem.orders()) filters[row * bins_ + k] = tap;
        if (k > 0 && k < length) filters[(row + 1) * bins_ - k] = tap;
      }
    }
    ring_offsets_ = DeviceTable(offsets);
    chirps_ = DeviceTable(chirps);
    filters_ = DeviceTable(filters);
    const Memory work = allocate_device(fft_.work_bytes(1));
    fft_.run(Direction::to_coefficients, 1, {filters_.for_setup(), filters_.for_setup(), work.get()}, nullptr);
    check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
  }

  const Schedule& schedule_;
  Index rings_;
  Index chirp_length_;
  Index bins_;
  RingFft fft_;
  DeviceTable<RingPiece> ring_pieces_;
  OrderTables<T> orders_;
  std::vector<DeviceTable<RingPiece>> block_pieces_;
  DeviceTable<Index> ring_offsets_;
  DeviceTable<Pair<T>> chirps_;   ///< [ring][chirp_length]
  DeviceTable<Pair<T>> filters_;  ///< [ring][bins]: the spectra of the conjugate chirps, over the bins' count.
};

}  // namespace tesseral::cuda
