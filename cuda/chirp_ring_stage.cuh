#pragma once

#include "grid_access.cuh"
#include "math/fft_lengths.hpp"
#include "order_access.cuh"
#include "ring_fft.hpp"

// Release 0.1's way through a reduced grid, which TESSERAL_CUDA_KERNELS selects. Every ring is a complex convolution
// of one common length, by mk = (m^2 + k^2 - (m - k)^2) / 2. With c_k = exp(-i pi k^2 / n),
//
//     F_m = c_m sum over k of (f_k c_k) conj(c_(m-k)),
//
// which holds past the Nyquist order too.

namespace tesseral::cuda {

template <class T, bool Loads>
struct ChirpPoints {
  __device__ void operator()(Index k, Index row, Index field) const {
    Pair<T>& bin = rows(field, row)[k];
    const Index first = rings.starts[row];
    const SegmentPlace& segment = last_at_most(rings.segments + first, static_cast<int>(rings.starts[row + 1] - first),
                                               k, [](const SegmentPlace& one) { return one.first; });
    const Index point = k - segment.first;
    if (point >= segment.count) {
      if (Loads) bin = {0, 0};
      return;
    }
    T& value = segment.in_place ? *grid.arrays[field].template point<T>(segment.own_point + point)
                                : grid.in_piece(segment, field)[point];
    const Pair<T> chirp = chirps[row * rows.length + k];
    if constexpr (Loads) {
      bin = {value * chirp.re, value * chirp.im};
    } else {
      value = bin.re * chirp.re + bin.im * chirp.im;
    }
  }

  FftRows<T> rows;
  GridAccess<T> grid;
  RingSegments rings;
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
class ChirpRingStage {
 public:
  ChirpRingStage(const TransformPlan& plan, int device, Index max_fields)
      : schedule_(plan.schedule),
        rings_(schedule_.rings.size()),
        chirp_length_(std::max(plan.problem.grid.longest_ring(), plan.problem.orders())),
        bins_(smooth_length_from(plan.problem.grid.longest_ring() + plan.problem.orders() - 1)),
        fft_(device, plan.problem.dtype, bins_, rings_, fft_batch(row_bytes(1), max_fields), RingFft::Kind::complex),
        segments_(schedule_),
        orders_(plan) {
    make_chirps(plan.problem);
  }

  const SegmentTables<T>& segments() const { return segments_; }
  Index bytes() const { return segments_.bytes() + orders_.bytes() + chirps_.bytes() + filters_.bytes(); }
  Index scratch_bytes(Index fields) const { return row_bytes(fields) + fft_.work_bytes(fields); }

  void transform(Direction direction, const GridFields& grid, T* pieces, T* fourier, std::byte* scratch,
                 Stream stream) const {
    if (rings_ == 0) return;
    const Index fields = grid.size();
    const FftRows<T> rows{reinterpret_cast<Pair<T>*>(scratch), rings_, rings_, chirp_length_, bins_};
    const OrderAccess<T> access = orders_.access(rows, fourier, fields);
    const FftArrays arrays{scratch, scratch, scratch + row_bytes(fields)};
    with_direction(direction, [&](auto forward) {
      const auto points = [&] {
        launch(stream, {forward ? bins_ : chirp_length_, rings_, fields}, Warp::row,
               ChirpPoints<T, forward()>{rows, {grid, pieces}, segments_.of_rings(), chirps_.data()});
      };
      const auto orders = [&] {
        launch(stream, {rings_ * fields, forward ? access.order_count : bins_}, Warp::tile,
               ChirpOrders<T, forward()>{access, chirps_.data()});
      };
      if (forward) points();
      if (!forward) orders();
      fft_.run(Direction::to_coefficients, fields, arrays, stream);
      launch(stream, {rings_ * bins_, fields}, Warp::row, FilterBins<T, forward()>{rows, filters_.data()});
      fft_.run(Direction::to_grid, fields, arrays, stream);
      if (forward) orders();
      if (!forward) points();
    });
  }

 private:
  Index row_bytes(Index fields) const { return round_up(fields * rings_ * bins_ * Index{sizeof(Pair<T>)}, 512); }

  void make_chirps(const Problem& problem) {
    if (rings_ == 0) return;
    std::vector<Pair<T>> chirps(rings_ * chirp_length_);
    std::vector<Pair<T>> filters(rings_ * bins_);
    for (Index row = 0; row < rings_; ++row) {
      const Index length = problem.grid.ring_length(schedule_.rings.begin + row);
      const RootsOfUnity turn(2 * length);
      for (Index k = 0; k < std::max(length, problem.orders()); ++k) {
        const std::complex<long double> chirp = turn(k * k);
        chirps[row * chirp_length_ + k] = {static_cast<T>(chirp.real()), static_cast<T>(chirp.imag())};
        const Pair<T> tap{static_cast<T>(chirp.real() / bins_), static_cast<T>(-chirp.imag() / bins_)};
        if (k < problem.orders()) filters[row * bins_ + k] = tap;
        if (k > 0 && k < length) filters[(row + 1) * bins_ - k] = tap;
      }
    }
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
  SegmentTables<T> segments_;
  OrderTables<T> orders_;
  DeviceTable<Pair<T>> chirps_;   ///< [ring][chirp_length]
  DeviceTable<Pair<T>> filters_;  ///< [ring][bins]: the spectra of the conjugate chirps, over the bins' count.
};

}  // namespace tesseral::cuda
