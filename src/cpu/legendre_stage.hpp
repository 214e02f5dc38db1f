#pragma once

#include <optional>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/family_sums.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {

/// The Legendre sums of one rank's orders. One thread takes a whole order, or a group of them, with both families.
template <class T>
class LegendreStage {
 public:
  LegendreStage(const TransformPlan& plan, const Kernels& kernels)
      : plan_(plan),
        kernels_(kernels.of<T>()),
        group_lanes_(kernels.f64.lanes),
        scalar_tables_(make_tables(plan, Family::scalar, kernels)),
        wind_tables_(make_tables(plan, Family::wind, kernels)),
        latitudes_(any_tables().latitudes()),
        ones_(std::max(plan.problem.top_degree(Family::wind) + 1, plan.problem.ring_count()), 1),
        weights_(plan.scalings.map([&](const Scaling& scaling) { return make_weights(scaling.pair); })),
        unit_weights_(make_weights(ones_)) {
    if (plan.problem.step_sizes.size() > 1) folded_weights_ = make_weights(plan.scalings.analysis.folded_pair);
    const Index degrees = round_up(plan.problem.top_degree(Family::wind) + 1, tile_degrees);
    for (int thread = 0; thread < plan.threads; ++thread) {
      scratch_.emplace_back(latitudes_, degrees, group_lanes_);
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

  Index most_singles() const { return any_tables().most_singles(); }

  void transform(const LegendreSums& sums, T* fourier, T* spectral) const {
    const Index orders = std::ssize(plan_.schedule.orders);
    const auto for_each_family = [&](int thread, const auto& visit) {
      if (sums.series.scalars > 0) visit(Task{sums, Family::scalar, *scalar_tables_, fourier, spectral, thread});
      if (sums.series.wind_family() > 0) visit(Task{sums, Family::wind, *wind_tables_, fourier, spectral, thread});
    };
    if (any_tables().sums_in_groups(sums.singles)) {
      return parallel_for(plan_.threads, ceil_div(orders, group_lanes_), 1, [&](Index number, int thread) {
        const Range indices = Range{0, orders}.intersect({number * group_lanes_, (number + 1) * group_lanes_});
        for_each_family(thread, [&](const Task& task) {
          with_winds(task, indices, [&] { sum_group(task, task.tables.group(number), indices); });
        });
      });
    }
    parallel_for_ahead(plan_.threads, orders, [&](Index index, Index next, int thread) {
      for_each_family(thread, [&](const Task& task) {
        with_winds(task, {index, index + 1}, [&] { sum_order(task, index, next); });
      });
    });
  }

 private:
  struct Weights {
    AlignedArray<double> even;
    AlignedArray<double> odd;
  };

  /// One family of a chunk, on one thread.
  struct Task {
    bool is_of_winds() const { return family == Family::wind; }
    Direction direction() const { return direction_of(sums.operation); }
    Index spectral_stride() const { return is_of_winds() ? columns.count : columns.stride; }

    const LegendreSums& sums;
    Family family;
    const FamilySums<T>& tables;
    T* fourier;
    T* spectral;
    int thread;
    FamilyColumns columns = sums.columns(family);
  };

  static constexpr Index most_lanes = max_vector_bytes / sizeof(double);

  const FamilySums<T>& any_tables() const { return scalar_tables_ ? *scalar_tables_ : wind_tables_.value(); }

  /// A wind's sums lie in a scratch array from degree 0 on, with a place for each order of a group.
  T* wind_sums_of(const Task& task, Index place) const {
    return wind_sums_[task.thread].data() + place * (wind_sums_[task.thread].size() / most_lanes);
  }

  /// The sums of the family's first field. Those of a wind keep their degrees in `all`.
  LaneSum<T> lane_of(const Task& task, Index index, Index place, DegreeRun& all) const {
    const OwnOrder& order = plan_.schedule.orders[index];
    const Scaling& scaling = plan_.scalings[task.sums.operation];
    const Weights& own_weights = task.sums.is_folded ? folded_weights_ : weights_[task.sums.operation];
    const bool resampled = scaling.resamples && order.order < plan_.problem.resampling.orders;
    const Weights& weights = resampled ? unit_weights_ : own_weights;
    const OrderTable& table = task.tables.table(index);
    all = {{table.order, table.order + table.degrees}, 2 * table.order};
    return {.table = &table,
            .rows = order.rows,
            .runs = task.is_of_winds() ? std::span<const DegreeRun>(&all, 1) : order.runs,
            .even_weights = weights.even.data(),
            .odd_weights = weights.odd.data(),
            .order_factor = scaling.order[order.order],
            .fourier = task.fourier + task.columns.first,
            .spectral = task.is_of_winds() ? wind_sums_of(task, place) : task.spectral};
  }

  const double* degree_factors_of(const Task& task) const {
    return (task.is_of_winds() ? ones_ : plan_.scalings[task.sums.operation].degree).data();
  }

  static LaneSum<T> moved_by(LaneSum<T> lane, Index fields) {
    lane.fourier += fields;
    lane.spectral += spectral_index<T>(fields, 0, 0);
    return lane;
  }

  void sum_lanes(const Task& task, const OrderGroup& group, std::span<const LaneSum<T>> lanes) const {
    const LegendreScratch<T>& scratch = scratch_[task.thread];
    (task.direction() == Direction::to_coefficients ? kernels_.group_to_degrees : kernels_.group_to_latitudes)(
        {latitudes_, group, lanes, degree_factors_of(task), task.columns.stride, task.spectral_stride(), scratch,
         scratch.group});
  }

  void sum_group(const Task& task, const OrderGroup& group, Range indices) const {
    std::array<LaneSum<T>, most_lanes> all_lanes;
    std::array<DegreeRun, most_lanes> runs;
    const std::span lanes = std::span(all_lanes).first(indices.size());
    for (Index i = 0; i < indices.size(); ++i) lanes[i] = lane_of(task, indices.begin + i, i, runs[i]);
    for (Index field = 0; field < task.columns.count; ++field) {
      for (Index i = 0; field > 0 && i < indices.size(); ++i) lanes[i] = moved_by(lanes[i], 1);
      sum_lanes(task, group, lanes);
    }
  }

  void sum_order(const Task& task, Index index, Index next) const {
    DegreeRun all;
    const LaneSum<T> first = lane_of(task, index, 0, all);
    if (task.tables.sums_in_float64(index)) {
      return for_each_batch(task.columns.count, group_lanes_, [&](Range fields) {
        std::array<LaneSum<T>, most_lanes> lanes;
        for (Index i = 0; i < fields.size(); ++i) lanes[i] = moved_by(first, fields.begin + i);
        sum_lanes(task, task.tables.zonal_group(), std::span(lanes).first(fields.size()));
      });
    }
    task.tables.sum(task.direction(), index, task.sums.singles,
                    task.is_of_winds() ? task.sums.call_series.wind_family() : task.sums.call_series.scalars,
                    {.latitudes = latitudes_,
                     .table = *first.table,
                     .rows = first.rows,
                     .runs = first.runs,
                     .even_weights = first.even_weights,
                     .odd_weights = first.odd_weights,
                     .degree_factors = degree_factors_of(task),
                     .order_factor = first.order_factor,
                     .fourier = first.fourier,
                     .spectral = first.spectral,
                     .fields = task.columns.count,
                     .fourier_stride = task.columns.stride,
                     .spectral_stride = task.spectral_stride(),
                     .scratch = scratch_[task.thread],
                     .next = plan_.schedule.orders[next],
                     .next_spectral = task.spectral},
                    butterfly_work_[task.thread].data());
  }

  /// Runs `sum`. For winds, the recurrence of math/winds.hpp leads between its results and the spectral buffer.
  template <class Sum>
  void with_winds(const Task& task, Range indices, const Sum& sum) const {
    if (!task.is_of_winds()) return sum();
    const bool to_coefficients = task.direction() == Direction::to_coefficients;
    const Scaling& scaling = plan_.scalings[task.sums.operation];
    const SeriesCounts& series = task.sums.series;
    if (to_coefficients) sum();
    for (Index index = indices.begin; index < indices.end; ++index) {
      T* const sums = wind_sums_of(task, index - indices.begin);
      const Index fields = task.columns.count;
      const auto couple = [&](const WindScaling& factors, Index first, Index count, bool has_first) {
        if (count == 0) return;
        (to_coefficients ? kernels_.winds_to_coefficients : kernels_.winds_to_sums)(
            {plan_.schedule.orders[index], wind_steps_[index].data(), factors.degree.data(), factors.component,
             sums + spectral_index<T>(first, 0, 0), fields,
             task.spectral + spectral_index<T>(task.columns.first + first, 0, 0), task.columns.stride, count,
             has_first});
      };
      // At T0, the functions reach a degree that has no coefficient.
      if (!to_coefficients) std::fill_n(sums + 2 * fields, 2 * fields, T{0});
      couple(task.sums.pairs_are_gradients ? scaling.gradients : scaling.winds, 0, series.wind_pairs, true);
      couple(scaling.gradients, 2 * series.wind_pairs, series.northward, false);
    }
    if (!to_coefficients) sum();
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
  Index group_lanes_;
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
