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
        tables_(plan.problem.pairs, plan.problem.grid.rings(), plan.problem.top_degree(), kept_orders(plan),
                plan.problem.dtype, kernels, plan.threads),
        ones_(std::max(plan.problem.top_degree() + 1, plan.problem.grid.rings()), 1) {
    const Index padded = tables_.latitudes().argument.size();
    for (const Scaling& scaling : plan.scalings) add_weights(scaling.pair);
    add_weights(ones_);
    // A 64-bit word for each field and each part, by degree, and for both parities, by position.
    constexpr Index word = 8 / sizeof(T);
    const Index degrees = round_up(plan.problem.top_degree() + 1, tile_degrees);
    for (int thread = 0; thread < plan.threads; ++thread) {
      scratch_.push_back({AlignedArray<RingAddress<T>>(padded), AlignedArray<RingAddress<T>>(padded),
                          AlignedArray<T>(position_unit * 4 * max_chunk_fields * word),
                          AlignedArray<T>(degrees * 2 * max_chunk_fields * word), AlignedArray<double>(2 * degrees)});
      if (has_winds()) wind_sums_.emplace_back(2 * (degrees + 1) * max_chunk_fields);
    }
    for (const OwnOrder& own : plan.schedule.orders) {
      if (has_winds()) append_wind_steps(own.order, plan.problem.spectrum.truncation(), wind_steps_.emplace_back());
    }
  }

  Index bytes() const {
    const LegendreScratch<T>& one = scratch_.front();
    Index total =
        tables_.bytes() + std::ssize(weights_) * 2 * weights_.front().even.bytes() +
        plan_.threads * (2 * one.north.bytes() + one.latitudes.bytes() + one.degrees.bytes() + one.singles.bytes());
    for (const std::vector<WindStep>& steps : wind_steps_)
      total += static_cast<Index>(steps.capacity() * sizeof(WindStep));
    return total + (has_winds() ? plan_.threads * wind_sums_.front().bytes() : 0);
  }

  void transform(Direction direction, const LegendreSums& sums, T* fourier, T* spectral) const {
    const Scaling& scaling = plan_.scalings[sums.scaling];
    const std::vector<OwnOrder>& orders = plan_.schedule.orders;
    parallel_for_ahead(plan_.threads, std::ssize(orders), [&](Index index, Index next, int thread) {
      const OwnOrder& order = orders[index];
      const bool resampled = scaling.resamples && order.order < plan_.problem.resampling.orders;
      const Weights& weights = resampled ? weights_.back() : weights_[sums.scaling];
      OrderJob<T> job{tables_.latitudes(),
                      tables_[index],
                      order.rows,
                      order.runs,
                      weights.even.data(),
                      weights.odd.data(),
                      scaling.degree.data(),
                      scaling.order[order.order],
                      fourier,
                      spectral,
                      sums.fields,
                      scratch_[thread],
                      orders[next],
                      spectral};
      // The single-field kernels sum in float64, which keeps the global mean of a float32 field.
      const bool singles = sums.singles || (sizeof(T) == 4 && order.order == 0);
      if (!has_winds()) return sum(direction, singles, job);

      const WindJob<T> winds{order,
                             wind_steps_[index].data(),
                             scaling.degree.data(),
                             scaling.component,
                             wind_sums_[thread].data(),
                             spectral,
                             sums.fields};
      const DegreeRun all{{job.table.order, job.table.order + job.table.degrees}, 2 * job.table.order};
      job.runs = {&all, 1};
      job.degree_factors = ones_.data();
      job.spectral = winds.sums;
      if (direction == Direction::to_grid) kernels_.winds_to_sums(winds);
      sum(direction, singles, job);
      if (direction == Direction::to_coefficients) kernels_.winds_to_coefficients(winds);
    });
  }

 private:
  struct Weights {
    AlignedArray<double> even;
    AlignedArray<double> odd;
  };

  bool has_winds() const { return plan_.problem.components == 2; }

  void sum(Direction direction, bool singles, const OrderJob<T>& job) const {
    if (direction == Direction::to_coefficients) {
      (singles ? kernels_.singles_to_degrees : kernels_.batch_to_degrees)(job);
    } else {
      (singles ? kernels_.singles_to_latitudes : kernels_.batch_to_latitudes)(job);
    }
  }

  void add_weights(const std::vector<double>& by_pair) {
    const Index positions = tables_.latitudes().positions;
    const Index padded = tables_.latitudes().argument.size();
    // Storing the south first is the same as changing the sign of cos theta.
    const long double hemisphere = plan_.problem.grid.options().south_first ? -1 : 1;
    const Weights& weights = weights_.emplace_back(Weights{AlignedArray<double>(padded), AlignedArray<double>(padded)});
    for (Index position = 0; position < positions; ++position) {
      const Index pair = positions - 1 - position;
      weights.even[position] = by_pair[pair];
      weights.odd[position] = static_cast<double>(hemisphere * plan_.problem.pairs[pair].cos * by_pair[pair]);
    }
  }

  static std::vector<KeptOrder> kept_orders(const TransformPlan& plan) {
    std::vector<KeptOrder> kept;
    kept.reserve(plan.schedule.orders.size());
    for (const OwnOrder& own : plan.schedule.orders)
      kept.push_back({plan.problem.function_order(own.order), plan.problem.first_pair[own.order]});
    return kept;
  }

  TransformPlan plan_;
  const RealKernels<T>& kernels_;
  LegendreTables tables_;
  std::vector<double> ones_;
  std::vector<Weights> weights_;  ///< For each scaling, and then for resampled orders.
  std::vector<std::vector<WindStep>> wind_steps_;
  std::vector<AlignedArray<T>> wind_sums_;
  std::vector<LegendreScratch<T>> scratch_;
};

}  // namespace tesseral::cpu
