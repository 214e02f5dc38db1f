#pragma once

#include <bit>

#include "kernel/launch.cuh"
#include "stages/rings/ring_fft.hpp"

// The way between cuFFT's rows of bins and the Fourier buffer.

namespace tesseral::cuda {

/// The FFT's bins: [field][ring][bin].
template <class T>
struct FftRows {
  __device__ Pair<T>* operator()(Index field, Index row) const { return data + (field * padded_rings + row) * bins; }

  Pair<T>* data;
  Index rings;
  Index padded_rings;
  Index length;
  Index bins;
};

/// Between the rows' bins and the orders of the Fourier buffer. A series is a ring of a field, the field fastest.
template <class T>
struct OrderAccess {
  /// The real part of an order of a series, or null if the order is cut off on that ring.
  __device__ T* real_part(const FourierRow& row, Index series) const {
    const Index at = first_series + series - row.rings.begin * fields;
    return at >= 0 && at < (row.rings.end - row.rings.begin) * fields ? fourier + row.offset * fields + at : nullptr;
  }
  __device__ Pair<T>* bins_of(Index series) const {
    return rows(static_cast<int>(series) % fields, static_cast<int>(series) / fields);
  }

  __device__ Pair<T> shift(Index series, Index m) const {
    return shifts[Index{longitude_of[static_cast<int>(series) / fields]} * order_count + m];
  }

  /// Turns an order to longitude 0, and stores it at its real part.
  __device__ void put(T* real, Index series, Index m, Pair<T> value) const {
    value = value * shift(series, m);
    real[0] = value.re;
    real[orders[m].plane * fields] = m == 0 ? 0 : value.im;
  }
  /// The transpose.
  __device__ Pair<T> get(const T* real, Index series, Index m) const {
    return Pair<T>{real[0], m == 0 ? 0 : real[orders[m].plane * fields]} * shift(series, m).conjugate();
  }

  FftRows<T> rows;
  const FourierRow* orders;
  const Pair<T>* shifts;    ///< [longitude][m]: exp(-i m longitude), over the spectrum of any window.
  const int* longitude_of;  ///< For each ring.
  T* fourier;
  int order_count;
  int fields;
  Index first_series;
};

/// The tables behind an OrderAccess.
template <class T>
class OrderTables {
 public:
  /// Each order is divided by its entry of `window`, unless that is empty.
  explicit OrderTables(const TransformPlan& plan, const std::vector<long double>& window = {})
      : schedule_(plan.schedule), rows_(plan.schedule.ring_rows) {
    std::vector<Pair<T>> shifts;
    const OrderShifts made = order_shifts(plan, window);
    shifts.reserve(made.shifts.size());
    for (const auto& [re, im] : made.shifts) shifts.push_back({static_cast<T>(re), static_cast<T>(im)});
    longitude_of_ = DeviceTable(made.longitude_of);
    shifts_ = DeviceTable(shifts);
  }

  Index bytes() const { return rows_.bytes() + shifts_.bytes(); }
  OrderAccess<T> access(const FftRows<T>& rows, T* fourier, Index fields) const {
    return {rows,
            rows_.data(),
            shifts_.data(),
            longitude_of_.data(),
            fourier,
            static_cast<int>(schedule_.ring_rows.size()),
            static_cast<int>(fields),
            schedule_.rings.begin * fields};
  }

 private:
  const Schedule& schedule_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<Pair<T>> shifts_;
  DeviceTable<int> longitude_of_;
};

/// The fields in one call of cuFFT. More are no faster, and their work areas would crowd fields out of the workspace.
inline Index fft_batch(Index field_bytes, Index max_fields) {
  const auto fitting = static_cast<std::uint64_t>((Index{40} << 20) / std::max<Index>(1, field_bytes));
  return std::clamp<Index>(static_cast<Index>(std::bit_floor(fitting)), 1, max_fields);
}

}  // namespace tesseral::cuda
