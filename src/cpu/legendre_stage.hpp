#pragma once

#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {

/// The Legendre sums of one rank's orders. One thread takes a whole order.
template <class T>
class LegendreStage {
 public:
  LegendreStage(const TransformPlan& plan, const Kernels& kernels)
      : plan_(plan),
        kernels_(kernels.of<T>()),
        tables_(plan.problem.pairs, plan.problem.grid.rings(), plan.problem.spectrum.truncation(), kept_orders(plan),
                plan.problem.dtype, kernels, plan.threads) {
    const Index positions = tables_.latitudes().positions;
    const Index padded = tables_.latitudes().argument.size();
    // Storing the south first is the same as changing the sign of cos theta.
    const long double hemisphere = plan.problem.grid.options().south_first ? -1 : 1;
    for (const Scaling& scaling : plan.scalings) {
      const Weights& weights =
          weights_.emplace_back(Weights{AlignedArray<double>(padded), AlignedArray<double>(padded)});
      for (Index position = 0; position < positions; ++position) {
        const Index pair = positions - 1 - position;
        weights.even[position] = scaling.pair[pair];
        weights.odd[position] = static_cast<double>(hemisphere * plan.problem.pairs[pair].cos * scaling.pair[pair]);
      }
    }
    // A 64-bit word for each field and each part, by degree, and for both parities, by position.
    constexpr Index word = 8 / sizeof(T);
    const Index degrees = round_up(plan.problem.spectrum.truncation() + 1, tile_degrees);
    for (int thread = 0; thread < plan.threads; ++thread) {
      scratch_.push_back({AlignedArray<RingAddress<T>>(padded), AlignedArray<RingAddress<T>>(padded),
                          AlignedArray<T>(position_unit * 4 * max_chunk_fields * word),
                          AlignedArray<T>(degrees * 2 * max_chunk_fields * word), AlignedArray<double>(2 * degrees)});
    }
  }

  Index bytes() const {
    const LegendreScratch<T>& one = scratch_.front();
    return tables_.bytes() + std::ssize(weights_) * 2 * weights_.front().even.bytes() +
           plan_.threads * (2 * one.north.bytes() + one.latitudes.bytes() + one.degrees.bytes() + one.singles.bytes());
  }

  void transform(Direction direction, const LegendreSums& sums, T* fourier, T* spectral) const {
    const Scaling& scaling = plan_.scalings[sums.scaling];
    const Weights& weights = weights_[sums.scaling];
    parallel_for(plan_.threads, std::ssize(plan_.schedule.orders), 1, [&](Index index, int thread) {
      const OwnOrder& order = plan_.schedule.orders[index];
      const OrderJob<T> job{
          tables_.latitudes(),
          tables_[index],
          order,
          plan_.schedule.orders[std::min(index + plan_.threads, std::ssize(plan_.schedule.orders) - 1)],
          weights.even.data(),
          weights.odd.data(),
          scaling.degree.data(),
          scaling.order[order.order],
          fourier,
          spectral,
          sums.fields,
          scratch_[thread]};
      // The single-field kernels sum in float64, which keeps the global mean of a float32 field.
      const bool singles = sums.singles || (sizeof(T) == 4 && order.order == 0);
      if (direction == Direction::to_coefficients) {
        (singles ? kernels_.singles_to_degrees : kernels_.batch_to_degrees)(job);
      } else {
        (singles ? kernels_.singles_to_latitudes : kernels_.batch_to_latitudes)(job);
      }
    });
  }

 private:
  struct Weights {
    AlignedArray<double> even;
    AlignedArray<double> odd;
  };

  static std::vector<KeptOrder> kept_orders(const TransformPlan& plan) {
    std::vector<KeptOrder> kept;
    kept.reserve(plan.schedule.orders.size());
    for (const OwnOrder& own : plan.schedule.orders) kept.push_back({own.order, plan.problem.first_pair[own.order]});
    return kept;
  }

  TransformPlan plan_;
  const RealKernels<T>& kernels_;
  LegendreTables tables_;
  std::vector<Weights> weights_;
  std::vector<LegendreScratch<T>> scratch_;
};

}  // namespace tesseral::cpu
