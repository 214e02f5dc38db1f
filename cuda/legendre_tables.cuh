#pragma once

#include <cmath>

#include "buckets.hpp"
#include "launch.cuh"
#include "math/legendre.hpp"
#include "tesseral/detail/dispatch.hpp"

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

/// One thread runs one order's recurrence on one position, in float64, with an exponent of its own.
template <class T>
struct GenerateTable {
  __device__ void operator()(Index position, Index order, Index /*z*/) const {
    const Recurrence recurrence = recurrences[order];
    const bool active = position < recurrence.positions;
    const ScaledValue seed = active ? seeds[recurrence.first_seed + position] : ScaledValue{0, 0};
    const SplitCosine x = active ? cosines[position] : SplitCosine{0, 0};
    double value = seed.mantissa;
    double previous = 0;
    int exponent = seed.exponent;
    double size = std::ldexp(1.0, exponent);
    T* column = table + 2 * order * steps * positions + position;
    for (Index i = 0; i < 2 * steps; ++i) {
      const bool exists = i < recurrence.degrees;
      const double step = exists ? step_factors[recurrence.first_coefficient + i] : 0;
      column[(i % 2 * steps + i / 2) * positions] =
          exists ? static_cast<T>(value * size * scales[recurrence.first_coefficient + i]) : 0;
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
  T* table;
  Index steps;
  Index positions;
};

/// The folded Legendre functions of one rank's orders.
class LegendreTables {
 public:
  LegendreTables(const TransformPlan& plan, Family family, const BucketPlan& buckets)
      : keeps_(buckets.keeps_tables), bytes_(buckets.table_bytes), memory_(allocate_device(bytes_)) {
    upload_recurrences(plan, family);
    if (!keeps_) return;
    for (const Bucket& bucket : buckets.buckets) generate(bucket, nullptr);
    check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
    sources_ = {};
  }

  Index bytes() const {
    return bytes_ + sources_.step_factors.bytes() + sources_.scales.bytes() + sources_.seeds.bytes();
  }

  /// A bucket's table, valid on the stream until the next one is asked for.
  const std::byte* table(const Bucket& bucket, Stream stream) const {
    if (!keeps_) generate(bucket, stream);
    return memory_.get() + bucket.table_offset;
  }

 private:
  void upload_recurrences(const TransformPlan& plan, Family family) {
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
    sources_ = {DeviceTable(recurrences), DeviceTable(step_factors), DeviceTable(scales), DeviceTable(seeds),
                DeviceTable(cosines)};
  }

  void generate(const Bucket& bucket, Stream stream) const {
    const auto run = [&]<class T>(T) {
      launch(
          stream, {bucket.positions, bucket.orders.size()}, Warp::row,
          GenerateTable<T>{sources_.recurrences.data() + bucket.orders.begin, sources_.step_factors.data(),
                           sources_.scales.data(), sources_.seeds.data(), sources_.cosines.data(),
                           reinterpret_cast<T*>(memory_.get() + bucket.table_offset), bucket.steps, bucket.positions});
    };
    with_precision(bucket.dtype, run);
  }

  struct Sources {
    DeviceTable<Recurrence> recurrences;
    DeviceTable<double> step_factors;
    DeviceTable<double> scales;
    DeviceTable<ScaledValue> seeds;
    DeviceTable<SplitCosine> cosines;
  };

  bool keeps_;
  Index bytes_;
  Memory memory_;
  Sources sources_;
};

}  // namespace tesseral::cuda
