#pragma once

#include <cmath>

#include "kernel/launch.cuh"
#include "math/legendre.hpp"

namespace tesseral::cuda {

/// cos theta as the sum of two doubles. One would move a ring near the pole by 1e-16 / sin theta.
struct SplitCosine {
  double high;
  double low;
};

/// Where an order's recurrence lies in the arrays of all orders.
struct Recurrence {
  Index degrees;
  Index positions;  ///< Those on which it is above rounding.
  Index first_coefficient;
  Index first_seed;
};

/// The Legendre functions of one rank's orders, for the kernels that fill tables.
struct LegendreFunctions {
  /// Calls `take(i, value)` for `count` degrees from an own order's lowest. Past the order's ends the values are zero.
  /// The recurrence is in float64, with an exponent of its own.
  template <class Take>
  TESSERAL_DEVICE void for_each_degree(int order, int position, int count, const Take& take) const {
    const Recurrence recurrence = recurrences[order];
    const bool active = position < recurrence.positions;
    const ScaledValue seed = active ? seeds[recurrence.first_seed + position] : ScaledValue{0, 0};
    const SplitCosine x = active ? cosines[position] : SplitCosine{0, 0};
    double value = seed.mantissa;
    double previous = 0;
    int exponent = seed.exponent;
    double size = std::ldexp(1.0, exponent);
    for (int i = 0; i < count; ++i) {
      const bool exists = i < recurrence.degrees;
      const double step = exists ? step_factors[recurrence.first_coefficient + i] : 0;
      take(i, exists ? value * size * scales[recurrence.first_coefficient + i] : 0);
      const double next = std::fma(std::fma(step, x.high, step * x.low), value, -previous);
      previous = value;
      value = next;
      if (std::fabs(value) > 0x1p256) {
        value *= 0x1p-256;
        previous *= 0x1p-256;
        exponent += 256;
        size = std::ldexp(1.0, exponent);
      }
    }
  }

  const Recurrence* recurrences;
  const double* step_factors;
  const double* scales;
  const ScaledValue* seeds;
  const SplitCosine* cosines;
};

/// The tables behind LegendreFunctions.
class Recurrences {
 public:
  Recurrences(const TransformPlan& plan, Family family) {
    const Problem& problem = plan.problem;
    const Index pairs = std::ssize(problem.pairs);
    const SectoralValues sectoral(problem.pairs, problem.orders());
    std::vector<Recurrence> recurrences;
    std::vector<double> step_factors;
    std::vector<double> scales;
    std::vector<ScaledValue> seeds;
    for (const OwnOrder& own : plan.schedule.orders) {
      const Index order = function_order(family, own.order);
      const Recurrence recurrence{problem.top_degree(family) - order + 1, pairs - problem.first_pair[own.order],
                                  std::ssize(scales), std::ssize(seeds)};
      recurrences.push_back(recurrence);
      step_factors.resize(step_factors.size() + recurrence.degrees);
      scales.resize(step_factors.size());
      legendre_recurrence(order, std::span(step_factors).last(recurrence.degrees),
                          std::span(scales).last(recurrence.degrees));
      for (Index position = 0; position < recurrence.positions; ++position)
        seeds.push_back(sectoral(order, pair_at(position, pairs)));
    }
    std::vector<SplitCosine> cosines;
    for (Index pair = pairs - 1; pair >= 0; --pair) {
      // Storing the south first is the same as changing the sign of cos theta.
      const long double cosine =
          problem.grid.options().south_first ? -problem.pairs[pair].cos : problem.pairs[pair].cos;
      const auto high = static_cast<double>(cosine);
      cosines.push_back({high, static_cast<double>(cosine - high)});
    }
    recurrences_ = DeviceTable(recurrences);
    step_factors_ = DeviceTable(step_factors);
    scales_ = DeviceTable(scales);
    seeds_ = DeviceTable(seeds);
    cosines_ = DeviceTable(cosines);
  }

  Index bytes() const { return step_factors_.bytes() + scales_.bytes() + seeds_.bytes(); }
  LegendreFunctions functions() const {
    return {recurrences_.data(), step_factors_.data(), scales_.data(), seeds_.data(), cosines_.data()};
  }

 private:
  DeviceTable<Recurrence> recurrences_;
  DeviceTable<double> step_factors_;
  DeviceTable<double> scales_;
  DeviceTable<ScaledValue> seeds_;
  DeviceTable<SplitCosine> cosines_;
};

}  // namespace tesseral::cuda
