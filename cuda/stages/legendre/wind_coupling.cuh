#pragma once

#include "math/winds.hpp"
#include "stages/legendre/order_rows.cuh"

// Between the sums of the wind family and the spectral buffer, by the recurrence of math/winds.hpp.
//
// The recurrence is linear, so an order's degrees are cut into spans that run side by side in one block. A first pass
// finds what each span leaves behind when nothing enters it. That tells what enters each, and a second pass writes the
// results. A northward derivative is a pair without its first member.

namespace tesseral::cuda {

/// One own order. Its sums lie in consecutive rows, two for each degree.
struct alignas(16) WindOrder {
  int order;
  int lowest_sum;
  int first_sum_row;
  int first_run;
  int run_count;
  Index first_step;
};

/// The factors of winds, or of gradients.
struct WindFactors {
  const double* degrees;
  double first;
  double second;
};

template <class T, bool ToCoefficients>
struct CoupleWinds {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = 2;
  /// A span leaves two WindPairs, and the factors by which it passes on the two that enter it.
  static constexpr int span_packs = 5;

  /// One thread's order and pair.
  struct Own {
    WindOrder order;
    WindFactors factors;
    double order_factor;
    int first;  ///< The series of the pair's members. A northward derivative has a negative first.
    int second;
  };

  TESSERAL_DEVICE void operator()() const {
    const int pair = static_cast<int>(block_index().x << pair_bits) + (thread_index() & ((1 << pair_bits) - 1));
    const WindOrder order = look_up(orders + block_index().y);
    const bool is_wind = pair < wind_pairs;
    const Own own{order, is_wind ? winds : gradients, look_up(order_factors + order.order), is_wind ? pair : -1,
                  wind_pairs + pair};
    const int spans = thread_count() >> pair_bits;
    const int span = thread_index() >> pair_bits;
    // Even, so that each span starts on the same parity.
    const int length = ((truncation - order.order) / (2 * spans) + 1) * 2;
    const int begin = order.order + span * length;
    const int last = std::min(begin + length - 1, truncation);
    const bool works = begin <= truncation && pair < pairs;
    WindRecurrence state;
    Pack<double> gains{{1, 1}};
    if (works && spans > 1) walk<false>(own, begin, last, state, gains);
    const Pack<double> left[span_packs] = {{{state.near.first_re, state.near.first_im}},
                                           {{state.near.second_re, state.near.second_im}},
                                           {{state.far.first_re, state.far.first_im}},
                                           {{state.far.second_re, state.far.second_im}},
                                           gains};
    TESSERAL_UNROLL()
    for (int i = 0; i < span_packs; ++i) store_shared(place_of(thread_index(), i), left[i]);
    sync_block();
    if (!works) return;
    state = {};
    for (int i = ToCoefficients ? span : spans - 1 - span; i > 0; --i)
      pass_through(thread_index() + (ToCoefficients ? -i : i) * (1 << pair_bits), state);
    walk<true>(own, begin, last, state, gains);
  }

  static TESSERAL_DEVICE int place_of(int thread, int pack) { return 16 * (pack * thread_count() + thread); }

  static TESSERAL_DEVICE void pass_through(int thread, WindRecurrence& state) {
    Pack<double> packs[span_packs];
    TESSERAL_UNROLL()
    for (int i = 0; i < span_packs; ++i) packs[i] = load_shared<Pack<double>>(place_of(thread, i));
    state.near = WindPair{packs[0][0], packs[0][1], packs[1][0], packs[1][1]} + state.near * packs[4][0];
    state.far = WindPair{packs[2][0], packs[2][1], packs[3][0], packs[3][1]} + state.far * packs[4][1];
  }

  static TESSERAL_DEVICE WindPair get(const Columns<T>& buffer, int row, const Own& own) {
    const auto part = [&](int series, int i) { return series < 0 ? T{0} : load(buffer.at(row + i, series)); };
    return {part(own.first, 0), part(own.first, 1), part(own.second, 0), part(own.second, 1)};
  }
  static TESSERAL_DEVICE void put(const Columns<T>& buffer, int row, const Own& own, const WindPair& value) {
    if (own.first >= 0) store(buffer.at(row, own.first), static_cast<T>(value.first_re));
    if (own.first >= 0) store(buffer.at(row + 1, own.first), static_cast<T>(value.first_im));
    store(buffer.at(row, own.second), static_cast<T>(value.second_re));
    store(buffer.at(row + 1, own.second), static_cast<T>(value.second_im));
  }

  static TESSERAL_DEVICE int sum_row(const Own& own, int degree) {
    return own.order.first_sum_row + 2 * (degree - own.order.lowest_sum);
  }
  TESSERAL_DEVICE int coefficient_row(const Own& own, int degree) const {
    return row_of_degree(runs + own.order.first_run, own.order.run_count, degree);
  }
  static TESSERAL_DEVICE WindPair scaled(const Own& own, int degree, const WindPair& value) {
    const double factor = look_up(own.factors.degrees + degree) * own.order_factor;
    return value.times(factor * own.factors.first, factor * own.factors.second);
  }

  /// Takes the degrees from `begin` to `last` in the direction's order. The first pass also finds the span's gains.
  template <bool Writes>
  TESSERAL_DEVICE void walk(const Own& own, int begin, int last, WindRecurrence& state, Pack<double>& gains) const {
    const int m = own.order.order;
    // Order 0 has no wind of degree 0.
    if (Writes && ToCoefficients && begin == 0) put(spectral, coefficient_row(own, 0), own, {});
    if (ToCoefficients && m > 0) state.edge = get(sums, sum_row(own, begin - 1), own);
    // A sum needs the edge from the degree above it. So a span's top sum is written by the span above, in one more
    // step.
    const int bottom = std::max(1, Writes && !ToCoefficients && begin > m ? begin - 1 : begin);
    // Nothing tells the compiler that a store leaves later inputs alone, so a few of those are read ahead.
    constexpr int together = 4;
    for (int done = 0; done <= last - bottom; done += together) {
      T inputs[together][4];
      TESSERAL_UNROLL()
      for (int i = 0; i < together && done + i <= last - bottom; ++i) {
        const WindPair given = ToCoefficients ? get(sums, sum_row(own, bottom + done + i), own)
                                              : get(spectral, coefficient_row(own, last - done - i), own);
        inputs[i][0] = static_cast<T>(given.first_re);
        inputs[i][1] = static_cast<T>(given.first_im);
        inputs[i][2] = static_cast<T>(given.second_re);
        inputs[i][3] = static_cast<T>(given.second_im);
      }
      TESSERAL_UNROLL()
      for (int i = 0; i < together && done + i <= last - bottom; ++i) {
        const int degree = ToCoefficients ? bottom + done + i : last - done - i;
        const WindStep step = look_up(steps + own.order.first_step + (degree - m));
        const WindPair given{inputs[i][0], inputs[i][1], inputs[i][2], inputs[i][3]};
        if (!Writes && (degree - m) % 2 == 1) gains[0] *= step.carry;
        if (!Writes && (degree - m) % 2 == 0) gains[1] *= step.carry;
        if constexpr (ToCoefficients) {
          const WindPair value = m == 0 ? zonal_wind(step, given) : state.to_coefficient(step, given);
          if (Writes) put(spectral, coefficient_row(own, degree), own, scaled(own, degree, value));
        } else {
          const WindPair value = scaled(own, degree, given);
          const WindPair sum = m == 0 ? zonal_wind(step, value) : state.to_sum(step, value);
          if (Writes && (degree < last || last == truncation)) put(sums, sum_row(own, degree), own, sum);
        }
      }
    }
    if (Writes && !ToCoefficients && m > 0 && begin == m) put(sums, sum_row(own, m - 1), own, state.edge);
  }

  const WindOrder* orders;
  const DegreeRun* runs;
  const WindStep* steps;
  const double* order_factors;
  WindFactors winds;
  WindFactors gradients;
  Columns<T> sums;
  Columns<T> spectral;
  int wind_pairs;
  int pairs;  ///< With the northward derivatives.
  int pair_bits;
  int truncation;
};

/// The tables of one rank's orders, and the launch.
template <class T>
class WindCoupling {
 public:
  explicit WindCoupling(const TransformPlan& plan) : truncation_(static_cast<int>(plan.problem.spectrum.truncation())) {
    std::vector<WindOrder> orders;
    std::vector<DegreeRun> runs;
    std::vector<WindStep> steps;
    for (const OwnOrder& own : plan.schedule.orders) {
      const Index lowest = function_order(Family::wind, own.order);
      orders.push_back({static_cast<int>(own.order), static_cast<int>(lowest), static_cast<int>(sum_rows_),
                        static_cast<int>(runs.size()), static_cast<int>(own.runs.size()), std::ssize(steps)});
      sum_runs_.push_back({{lowest, truncation_ + 1}, sum_rows_});
      sum_rows_ += 2 * sum_runs_.back().degrees.size();
      runs.insert(runs.end(), own.runs.begin(), own.runs.end());
      append_wind_steps(own.order, truncation_, steps);
    }
    orders_ = DeviceTable(orders);
    runs_ = DeviceTable(runs);
    steps_ = DeviceTable(steps);
  }

  Index bytes() const { return orders_.bytes() + runs_.bytes() + steps_.bytes(); }
  /// Where an own order's sums lie in their buffer.
  const DegreeRun& sum_run(std::size_t order) const { return sum_runs_[order]; }
  Index sum_bytes(Index series) const { return round_up(sum_rows_ * series * Index{sizeof(T)}, 512); }

  void apply(Direction direction, const SeriesCounts& series, const std::array<WindFactors, 2>& of_winds_and_gradients,
             const double* order_factors, const Columns<T>& sums, const Columns<T>& spectral, Stream stream) const {
    const Index pairs = series.wind_pairs + series.northward;
    const int pair_bits = bits_for(std::min<Index>(pairs, 16));
    with_direction(direction, [&](auto to_coefficients) {
      using Kernel = CoupleWinds<T, to_coefficients()>;
      // Each thread passes through the spans before its own, so more or shorter ones would gain nothing.
      const int spans = std::min({32, Kernel::most_threads >> pair_bits, truncation_ / 8 + 1});
      const int threads = spans << pair_bits;
      const dim3 blocks(static_cast<unsigned>(ceil_div(pairs, 1 << pair_bits)),
                        static_cast<unsigned>(sum_runs_.size()));
      launch(stream, {blocks, threads, threads * Kernel::span_packs * 16},
             Kernel{orders_.data(), runs_.data(), steps_.data(), order_factors, of_winds_and_gradients[0],
                    of_winds_and_gradients[1], sums, spectral, static_cast<int>(series.wind_pairs),
                    static_cast<int>(pairs), pair_bits, truncation_});
    });
  }

 private:
  int truncation_;
  Index sum_rows_ = 0;
  std::vector<DegreeRun> sum_runs_;
  DeviceTable<WindOrder> orders_;
  DeviceTable<DegreeRun> runs_;
  DeviceTable<WindStep> steps_;
};

}  // namespace tesseral::cuda
