#pragma once

#include <optional>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/family_sums.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {

/// The Legendre sums of one rank's orders. One thread takes a whole order, with both families.
template <class T>
class LegendreStage {
 public:
  LegendreStage(const TransformPlan& plan, const Kernels& kernels)
      : plan_(plan),
        kernels_(kernels.of<T>()),
        scalar_tables_(make_tables(plan, Family::scalar, kernels)),
        wind_tables_(make_tables(plan, Family::wind, kernels)),
        latitudes_((scalar_tables_ ? scalar_tables_ : wind_tables_)->latitudes()),
        ones_(std::max(plan.problem.top_degree(Family::wind) + 1, plan.problem.ring_count()), 1),
        weights_(plan.scalings.map([&](const Scaling& scaling) { return make_weights(scaling.pair); })),
        unit_weights_(make_weights(ones_)) {
    if (plan.problem.step_sizes.size() > 1) folded_weights_ = make_weights(plan.scalings.analysis.folded_pair);
    const Index degrees = round_up(plan.problem.top_degree(Family::wind) + 1, tile_degrees);
    for (int thread = 0; thread < plan.threads; ++thread) {
      scratch_.emplace_back(latitudes_, degrees);
      butterfly_work_.emplace_back(
          std::max(scalar_tables_ ? scalar_tables_->work_size() : 0, wind_tables_ ? wind_tables_->work_size() : 0));
      if (wind_tables_) wind_sums_.emplace_back(2 * (degrees + 1) * max_chunk_fields);
    }
    for (const OwnOrder& own : plan.schedule.orders) {
      if (wind_tables_) append_wind_steps(own.order, plan.problem.spectrum.truncation(), wind_steps_.emplace_back());
    }
  }

  Index bytes() const {
    constexpr Index weight_arrays = 10;
    Index total = weight_arrays * unit_weights_.even.bytes() +
                  plan_.threads * (scratch_.front().bytes() + butterfly_work_.front().bytes());
    for (const std::vector<WindStep>& steps : wind_steps_)
      total += static_cast<Index>(steps.capacity() * sizeof(WindStep));
    if (scalar_tables_) total += scalar_tables_->bytes();
    if (wind_tables_) total += wind_tables_->bytes() + plan_.threads * wind_sums_.front().bytes();
    return total;
  }

  void transform(const LegendreSums& sums, T* fourier, T* spectral) const {
    const Scaling& scaling = plan_.scalings[sums.operation];
    const std::vector<OwnOrder>& orders = plan_.schedule.orders;
    const Weights& own_weights = sums.is_folded ? folded_weights_ : weights_[sums.operation];
    parallel_for_ahead(plan_.threads, std::ssize(orders), [&](Index index, Index next, int thread) {
      const OwnOrder& order = orders[index];
      const bool resampled = scaling.resamples && order.order < plan_.problem.resampling.orders;
      const Weights& weights = resampled ? unit_weights_ : own_weights;
      const auto job_of = [&](Family family, const FamilySums<T>& tables) {
        const FamilyColumns columns = sums.columns(family);
        return OrderJob<T>{.latitudes = latitudes_,
                           .table = tables.table(index),
                           .rows = order.rows,
                           .runs = order.runs,
                           .even_weights = weights.even.data(),
                           .odd_weights = weights.odd.data(),
                           .degree_factors = scaling.degree.data(),
                           .order_factor = scaling.order[order.order],
                           .fourier = fourier + columns.first,
                           .spectral = spectral + spectral_index<T>(columns.first, 0, 0),
                           .fields = columns.count,
                           .fourier_stride = columns.stride,
                           .spectral_stride = columns.stride,
                           .scratch = scratch_[thread],
                           .next = orders[next],
                           .next_spectral = spectral};
      };
      if (sums.series.scalars > 0)
        scalar_tables_->sum(direction_of(sums.operation), index, sums.singles, job_of(Family::scalar, *scalar_tables_),
                            butterfly_work_[thread].data());
      if (sums.series.wind_family() > 0) sum_winds(sums, index, job_of(Family::wind, *wind_tables_), thread);
    });
  }

 private:
  struct Weights {
    AlignedArray<double> even;
    AlignedArray<double> odd;
  };

  /// The sums go to a scratch array, and the recurrence of math/winds.hpp leads between that and the spectral buffer.
  void sum_winds(const LegendreSums& sums, Index index, OrderJob<T> job, int thread) const {
    const OwnOrder& order = plan_.schedule.orders[index];
    const Scaling& scaling = plan_.scalings[sums.operation];
    T* const spectral = job.spectral;
    T* const scratch = wind_sums_[thread].data();
    const auto couple = [&](void (*kernel)(const WindJob<T>&)) {
      const auto run = [&](const WindScaling& factors, Index first, Index count, bool has_first) {
        if (count == 0) return;
        const Index offset = spectral_index<T>(first, 0, 0);
        kernel({order, wind_steps_[index].data(), factors.degree.data(), factors.component, scratch + offset,
                job.fields, spectral + offset, job.fourier_stride, count, has_first});
      };
      run(sums.pairs_are_gradients ? scaling.gradients : scaling.winds, 0, sums.series.wind_pairs, true);
      run(scaling.gradients, 2 * sums.series.wind_pairs, sums.series.northward, false);
    };
    const DegreeRun all{{job.table.order, job.table.order + job.table.degrees}, 2 * job.table.order};
    job.runs = {&all, 1};
    job.degree_factors = ones_.data();
    job.spectral = scratch;
    job.spectral_stride = job.fields;
    if (direction_of(sums.operation) == Direction::to_coefficients) {
      wind_tables_->sum(Direction::to_coefficients, index, sums.singles, job, butterfly_work_[thread].data());
      couple(kernels_.winds_to_coefficients);
    } else {
      // At T0, the functions reach a degree that has no coefficient.
      std::fill_n(scratch + 2 * job.fields, 2 * job.fields, T{0});
      couple(kernels_.winds_to_sums);
      wind_tables_->sum(Direction::to_grid, index, sums.singles, job, butterfly_work_[thread].data());
    }
  }

  Weights make_weights(const std::vector<double>& by_pair) const {
    const Index padded = latitudes_.argument.size();
    const std::vector<double> cosines = signed_cosines(plan_.problem);
    Weights weights{AlignedArray<double>(padded), AlignedArray<double>(padded)};
    for (Index position = 0; position < latitudes_.positions; ++position) {
      const Index pair = pair_at(position, latitudes_.positions);
      weights.even[position] = by_pair[pair];
      weights.odd[position] = cosines[position] * by_pair[pair];
    }
    return weights;
  }

  static std::optional<FamilySums<T>> make_tables(const TransformPlan& plan, Family family, const Kernels& kernels) {
    if (!plan.problem.families.has(family)) return std::nullopt;
    return std::make_optional<FamilySums<T>>(plan, family, kernels);
  }

  TransformPlan plan_;
  const RealKernels<T>& kernels_;
  std::optional<FamilySums<T>> scalar_tables_;
  std::optional<FamilySums<T>> wind_tables_;
  const Latitudes& latitudes_;
  std::vector<double> ones_;
  ByOperation<Weights> weights_;
  Weights folded_weights_;  ///< Only analysis and its adjoint have folded sums.
  Weights unit_weights_;    ///< For resampled orders, which have their weights already.
  std::vector<std::vector<WindStep>> wind_steps_;
  std::vector<AlignedArray<T>> wind_sums_;
  std::vector<AlignedArray<T>> butterfly_work_;
  std::vector<LegendreScratch<T>> scratch_;
};

}  // namespace tesseral::cpu
