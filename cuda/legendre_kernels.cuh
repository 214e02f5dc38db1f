#pragma once

#include "launch.cuh"

// The kernels on either side of the Legendre GEMMs.

namespace tesseral::cuda {

/// Where one order's numbers lie.
struct OrderPlace {
  int order;
  int kept_positions;
  int positions;  ///< Its bucket's, like the steps.
  int steps;
  int first_row;
  int row_count;
  int first_run;
  int run_count;
  Index rings_offset;
  Index sums_offset;
  bool precise;  ///< Whether its panels are float64.
  Index first_wind_step = 0;
};

/// The GEMMs' operands, in the scratch space.
template <class T>
struct Panels {
  __device__ void put(const OrderPlace& place, Index offset, Index at, double re, double im) const {
    std::byte* panel = scratch + offset * fields;
    if (place.precise) {
      reinterpret_cast<Pair<double>*>(panel)[at] = {re, im};
    } else {
      reinterpret_cast<Pair<T>*>(panel)[at] = {static_cast<T>(re), static_cast<T>(im)};
    }
  }

  __device__ Pair<double> get(const OrderPlace& place, Index offset, Index at) const {
    const std::byte* panel = scratch + offset * fields;
    if (place.precise) return reinterpret_cast<const Pair<double>*>(panel)[at];
    const Pair<T> value = reinterpret_cast<const Pair<T>*>(panel)[at];
    return {value.re, value.im};
  }

  const OrderPlace* places;
  std::byte* scratch;
  Index fields;  ///< Of one family.
  Index stride;  ///< The series in the Fourier and the spectral buffer.
};

/// One field of one order on one ring.
template <class T>
struct RingNumber {
  /// `rows` are the order's.
  __device__ RingNumber(const FourierRow* rows, int count, Index ring, T* fourier, Index fields, Index field) {
    const FourierRow& row = last_at_most(rows, count, ring, [](const FourierRow& one) { return one.rings.begin; });
    real = fourier + (row.offset + ring - row.rings.begin) * fields + field;
    plane = row.plane * fields;
  }

  __device__ Pair<double> get() const { return {real[0], real[plane]}; }
  __device__ void put(double re, double im) const {
    real[0] = static_cast<T>(re);
    real[plane] = static_cast<T>(im);
  }

  T* real;
  Index plane;
};

/// The fields of one degree of one order, in the spectral buffer.
template <class T>
__device__ Pair<T>* numbers_of(const DegreeRun* runs, const OrderPlace& place, Index degree, T* spectral,
                               Index fields) {
  const DegreeRun& run = last_at_most(runs + place.first_run, place.run_count, degree,
                                      [](const DegreeRun& one) { return one.degrees.begin; });
  return reinterpret_cast<Pair<T>*>(spectral + (run.offset + 2 * (degree - run.degrees.begin)) * fields);
}

/// Between the Fourier buffer and the weighted sums and differences of mirrored rings. Padding becomes zeros.
template <class T, bool Folds>
struct FoldRings {
  __device__ void operator()(Index field, Index position, Index order) const {
    const OrderPlace& place = panels.places[order];
    if (position >= (Folds ? place.positions : place.kept_positions)) return;
    const Index even = position * panels.fields + field;
    const Index odd = even + place.positions * panels.fields;
    if (position >= place.kept_positions) {
      panels.put(place, place.rings_offset, even, 0, 0);
      return panels.put(place, place.rings_offset, odd, 0, 0);
    }
    const Index pair = pair_at(position, (rings + 1) / 2);
    const RingNumber<T> north(rows + place.first_row, place.row_count, pair, fourier, panels.stride, field);
    const RingNumber<T> south(rows + place.first_row, place.row_count, rings - 1 - pair, fourier, panels.stride, field);
    // The equator is its own mirror image, and its odd functions are zero.
    const double weight = (place.order < resampled ? 1 : weights[pair]) * (Folds && north.real == south.real ? 0.5 : 1);
    if constexpr (Folds) {
      const Pair<double> n = north.get();
      const Pair<double> s = south.get();
      panels.put(place, place.rings_offset, even, weight * (n.re + s.re), weight * (n.im + s.im));
      panels.put(place, place.rings_offset, odd, weight * (n.re - s.re), weight * (n.im - s.im));
    } else {
      const Pair<double> e = panels.get(place, place.rings_offset, even);
      const Pair<double> o = panels.get(place, place.rings_offset, odd);
      south.put(weight * (e.re - o.re), weight * (e.im - o.im));
      north.put(weight * (e.re + o.re), weight * (e.im + o.im));
    }
  }

  Panels<T> panels;
  const FourierRow* rows;
  const double* weights;
  T* fourier;
  Index rings;
  Index resampled;  ///< Orders below this have their weights already.
};

/// Between the sums by parity and the spectral buffer, with the scaling. Padding becomes zeros.
template <class T, bool Stores>
struct ScaleDegrees {
  __device__ void operator()(Index field, Index i, Index order) const {
    const OrderPlace& place = panels.places[order];
    if (i >= Index{2} * place.steps) return;
    const Index at = (i % 2 * place.steps + i / 2) * panels.fields + field;
    const Index degree = place.order + i;
    if (degree > truncation) {
      if (!Stores) panels.put(place, place.sums_offset, at, 0, 0);
      return;
    }
    Pair<T>& number = numbers_of(runs, place, degree, spectral, panels.stride)[field];
    const double factor = degree_factors[degree] * order_factors[place.order];
    if constexpr (Stores) {
      const Pair<double> sum = panels.get(place, place.sums_offset, at);
      number = {static_cast<T>(factor * sum.re), static_cast<T>(factor * sum.im)};
    } else {
      const Pair<T> given = number;
      panels.put(place, place.sums_offset, at, factor * given.re, place.order == 0 ? 0 : factor * given.im);
    }
  }

  Panels<T> panels;
  const DegreeRun* runs;
  const double* degree_factors;
  const double* order_factors;
  T* spectral;
  Index truncation;
};

}  // namespace tesseral::cuda
