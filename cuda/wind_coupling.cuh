#pragma once

#include "legendre_kernels.cuh"
#include "math/winds.hpp"
#include "stages.hpp"

// ScaleDegrees for winds, which is the recurrence of math/winds.hpp over each order's degrees.
//
// The recurrence is linear, so the degrees are cut into spans that run side by side. A first pass finds what each span
// leaves behind when nothing enters it. A short walk over the spans turns that into what enters each, and a second pass
// writes the results. A northward derivative is a pair without its first member.

namespace tesseral::cuda {

/// What the recurrence takes from one span into the next.
struct WindCarry {
  WindPair near;
  WindPair far;
};

/// The factors by which a span passes on the carry that enters it. They are the same in both directions.
struct SpanGain {
  double near = 1;
  double far = 1;
};

/// Span s of order m starts at degree m + s * length. The length is even.
struct WindSpans {
  __device__ WindCarry& carry(Index order, Index span, Index pair) const {
    return carries[(order * count + span) * pairs + pair];
  }
  /// Those that hold a coefficient.
  __device__ int used(int m) const { return (truncation - m) / length + 1; }

  WindCarry* carries;
  int length;
  int count;
  int pairs;
  int truncation;
};

/// One order of one pair of fields, among the sums and in the spectral buffer.
template <class T>
struct WindColumns {
  __device__ static int lowest_sum(const OrderPlace& place) { return place.order == 0 ? 1 : place.order - 1; }
  __device__ Index sum_at(const OrderPlace& place, Index pair, int degree) const {
    const int above = degree - lowest_sum(place);
    return Index{above % 2 * place.steps + above / 2} * panels.fields + first + pair;
  }

  __device__ WindPair get_sum(const OrderPlace& place, Index pair, int degree) const {
    const Index at = sum_at(place, pair, degree);
    const Pair<double> u = second > 0 ? panels.get(place, place.sums_offset, at) : Pair<double>{0, 0};
    const Pair<double> v = panels.get(place, place.sums_offset, at + second);
    return {u.re, u.im, v.re, v.im};
  }
  __device__ void put_sum(const OrderPlace& place, Index pair, int degree, const WindPair& sum) const {
    const Index at = sum_at(place, pair, degree);
    if (second > 0) panels.put(place, place.sums_offset, at, sum.first_re, sum.first_im);
    panels.put(place, place.sums_offset, at + second, sum.second_re, sum.second_im);
  }

  __device__ WindPair scaled(const OrderPlace& place, int degree, const WindPair& value) const {
    const double factor = degree_factors[degree] * order_factors[place.order];
    return value.times(factor * first_factor, factor * second_factor);
  }
  __device__ WindPair get_coefficient(const OrderPlace& place, Index pair, int degree) const {
    const Pair<T>* numbers = numbers_of(runs, place, degree, spectral, panels.stride) + first + pair;
    const Pair<T> rotational = second > 0 ? numbers[0] : Pair<T>{0, 0};
    return scaled(place, degree, {rotational.re, rotational.im, numbers[second].re, numbers[second].im});
  }
  __device__ void put_coefficient(const OrderPlace& place, Index pair, int degree, const WindPair& given) const {
    Pair<T>* numbers = numbers_of(runs, place, degree, spectral, panels.stride) + first + pair;
    const WindPair value = scaled(place, degree, given);
    if (second > 0) numbers[0] = {static_cast<T>(value.first_re), static_cast<T>(value.first_im)};
    numbers[second] = {static_cast<T>(value.second_re), static_cast<T>(value.second_im)};
  }

  Panels<T> panels;
  const DegreeRun* runs;
  const double* degree_factors;
  const double* order_factors;
  double first_factor;
  double second_factor;
  T* spectral;
  int first;   ///< The first series.
  int second;  ///< The series from a pair's first member to its second. There are none for northward derivatives.
};

/// One thread runs one span of one order for one pair. The first pass leaves its carry, and the second `Writes`.
template <class T, bool ToCoefficients, bool Writes>
struct WalkSpan {
  __device__ void operator()(Index pair, Index span, Index order) const {
    const OrderPlace& place = columns.panels.places[order];
    const int begin = place.order + static_cast<int>(span) * spans.length;
    const int end = begin + spans.length;
    if (Writes && !ToCoefficients) clear_padding(place, pair, begin, end);
    if (begin > spans.truncation) return;
    WindRecurrence state;
    if (Writes && spans.count > 1) {
      state.near = spans.carry(order, span, pair).near;
      state.far = spans.carry(order, span, pair).far;
    }
    const int last = end <= spans.truncation ? end - 1 : spans.truncation;
    if constexpr (ToCoefficients) {
      ascend(place, pair, begin, last, state);
    } else {
      descend(place, pair, begin, last, state);
    }
    if (!Writes) spans.carry(order, span, pair) = {state.near, state.far};
  }

  __device__ void clear_padding(const OrderPlace& place, Index pair, int begin, int end) const {
    const int stored = WindColumns<T>::lowest_sum(place) + 2 * place.steps;
    for (int degree = begin > spans.truncation ? begin : spans.truncation + 1; degree < end && degree < stored;
         ++degree)
      columns.put_sum(place, pair, degree, {});
  }

  __device__ void ascend(const OrderPlace& place, Index pair, int begin, int last, WindRecurrence& state) const {
    const int m = place.order;
    if (m > 0) state.edge = columns.get_sum(place, pair, begin - 1);
    for (int degree = begin; degree <= last; ++degree) {
      const WindStep& step = steps[place.first_wind_step + degree - m];
      WindPair value;
      if (degree > 0) {
        const WindPair sum = columns.get_sum(place, pair, degree);
        value = m == 0 ? zonal_wind(step, sum) : state.to_coefficient(step, sum);
      }
      if (Writes) columns.put_coefficient(place, pair, degree, value);
    }
  }

  // A sum needs the edge from the degree above it. So a span's top sum is written by the span above, in one more step.
  __device__ void descend(const OrderPlace& place, Index pair, int begin, int last, WindRecurrence& state) const {
    const int m = place.order;
    const int bottom = Writes && begin > m ? begin - 1 : begin;
    for (int degree = last; degree >= bottom && degree > 0; --degree) {
      const WindStep& step = steps[place.first_wind_step + degree - m];
      const WindPair value = columns.get_coefficient(place, pair, degree);
      const WindPair sum = m == 0 ? zonal_wind(step, value) : state.to_sum(step, value);
      if (Writes && (degree < last || last == spans.truncation)) columns.put_sum(place, pair, degree, sum);
    }
    if (Writes && m > 0 && begin == m) columns.put_sum(place, pair, m - 1, state.edge);
  }

  WindColumns<T> columns;
  WindSpans spans;
  const WindStep* steps;
};

template <class T, bool ToCoefficients, bool Writes>
inline constexpr int resident_blocks<WalkSpan<T, ToCoefficients, Writes>> = 2;

/// Replaces what each span leaves by itself with what enters it.
struct JoinSpans {
  __device__ void operator()(Index pair, Index order, Index /*z*/) const {
    const int used = spans.used(places[order].order);
    WindCarry entering;
    for (int i = 0; i < used; ++i) {
      const int span = ascends ? i : used - 1 - i;
      const SpanGain gain = gains[order * spans.count + span];
      const WindCarry left = spans.carry(order, span, pair);
      spans.carry(order, span, pair) = entering;
      entering = {left.near + entering.near * gain.near, left.far + entering.far * gain.far};
    }
  }

  const OrderPlace* places;
  WindSpans spans;
  const SpanGain* gains;
  bool ascends;
};

template <>
inline constexpr int resident_blocks<JoinSpans> = 2;

/// The tables of one rank's orders, and the three launches.
template <class T>
class WindCoupling {
 public:
  WindCoupling() = default;
  /// It fills in the places' `first_wind_step`.
  WindCoupling(Index truncation, Kernels kernels, std::vector<OrderPlace>& places)
      : truncation_(static_cast<int>(truncation)), orders_(std::ssize(places)) {
    // The spans also cover the padding of the sums.
    int degrees = 2;
    for (const OrderPlace& place : places) degrees = std::max(degrees, 2 * place.steps + 2);
    length_ = kernels == Kernels::release_0_1 ? degrees : 32;
    count_ = static_cast<int>(ceil_div(degrees, length_));
    std::vector<WindStep> steps;
    std::vector<SpanGain> gains(orders_ * count_);
    for (Index order = 0; order < orders_; ++order) {
      OrderPlace& place = places[order];
      place.first_wind_step = std::ssize(steps);
      append_wind_steps(place.order, truncation, steps);
      for (Index i = 0; i <= truncation - place.order; ++i) {
        SpanGain& gain = gains[order * count_ + i / length_];
        (i % 2 == 1 ? gain.near : gain.far) *= steps[place.first_wind_step + i].carry;
      }
    }
    steps_ = DeviceTable(steps);
    gains_ = DeviceTable(gains);
  }

  Index bytes() const { return steps_.bytes() + gains_.bytes(); }
  Index scratch_bytes(Index pairs) const {
    return count_ > 1 ? orders_ * count_ * pairs * Index{sizeof(WindCarry)} : 0;
  }

  template <bool ToCoefficients>
  void apply(const WindColumns<T>& columns, Index pairs, std::byte* scratch, Stream stream) const {
    const WindSpans spans{reinterpret_cast<WindCarry*>(scratch), length_, count_, static_cast<int>(pairs), truncation_};
    const Extent all_spans{pairs, count_, orders_};
    if (count_ > 1) {
      launch(stream, all_spans, Warp::row, WalkSpan<T, ToCoefficients, false>{columns, spans, steps_.data()});
      launch(stream, {pairs, orders_}, Warp::row,
             JoinSpans{columns.panels.places, spans, gains_.data(), ToCoefficients});
    }
    launch(stream, all_spans, Warp::row, WalkSpan<T, ToCoefficients, true>{columns, spans, steps_.data()});
  }

 private:
  int truncation_ = 0;
  Index orders_ = 0;
  int length_ = 0;
  int count_ = 0;
  DeviceTable<WindStep> steps_;
  DeviceTable<SpanGain> gains_;
};

}  // namespace tesseral::cuda
