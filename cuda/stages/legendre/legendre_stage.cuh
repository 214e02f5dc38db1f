#pragma once

#include "stages/legendre/cublas_sums.cuh"
#include "stages/legendre/fused_sums.cuh"
#include "stages/legendre/resampling_stage.cuh"
#include "stages/legendre/wind_coupling.cuh"

namespace tesseral::cuda {

/// Between the latitudes and the degrees of one rank's orders, for one family. The rank has some orders.
template <class T>
class LegendreStage {
 public:
  /// `blas` is there if the sums are not fused, or if the problem resamples.
  LegendreStage(const TransformPlan& plan, Family family, bool fuses, const std::optional<Blas>& blas)
      : problem_(plan.problem),
        family_(family),
        host_scalings_(plan.scalings),
        scalings_(plan.scalings.map([](const Scaling& scaling) {
          return DeviceScaling{DeviceTable(scaling.pair), DeviceTable(scaling.folded_pair), DeviceTable(scaling.order),
                               DeviceTable(scaling.degree), DeviceTable(scaling.winds.degree)};
        })) {
    const Index table_limit = plan.table_limit / (problem_.families.scalar && problem_.families.wind ? 2 : 1);
    if (fuses) {
      sums_ = std::make_unique<FusedSums<T>>(plan, family, table_limit);
    } else {
      sums_ = std::make_unique<CublasSums<T>>(plan, family, table_limit, blas.value());
    }
    if (plan.schedule.orders.front().order < problem_.resampling.orders)
      resampling_.emplace(plan, family, blas.value());
    if (family == Family::wind) winds_.emplace(plan);
    upload_places(plan.schedule);
  }

  Index bytes() const {
    return sums_->bytes() + places_.bytes() + rows_.bytes() + runs_.bytes() + (winds_ ? winds_->bytes() : 0) +
           (resampling_ ? resampling_->bytes() : 0);
  }
  Index scratch_bytes(Index series) const {
    return std::max(wind_bytes(series) + sums_->scratch_bytes(series),
                    resampling_ ? resampling_->scratch_bytes(series) : 0);
  }

  void transform(const LegendreSums& call, T* fourier, T* spectral, std::byte* scratch, Stream stream) const {
    const FamilyColumns columns = call.columns(family_);
    if (columns.count == 0) return;
    const auto series = static_cast<int>(columns.count);
    const Direction direction = direction_of(call.operation);
    const DeviceScaling& scaling = scalings_[call.operation];
    const Scaling& factors = host_scalings_[call.operation];
    const Columns<T> coefficients{spectral + columns.first, static_cast<int>(columns.stride)};
    // The wind family's sums are not yet coefficients, and have one degree more.
    const OrderRows<T> rows{places_.data(),
                            rows_.data(),
                            runs_.data(),
                            (call.is_folded ? scaling.folded_pair : scaling.pair).data(),
                            winds_ ? nullptr : scaling.degree.data(),
                            scaling.order.data(),
                            {fourier + columns.first, coefficients.stride},
                            winds_ ? Columns<T>{reinterpret_cast<T*>(scratch), series} : coefficients,
                            series,
                            static_cast<int>(problem_.ring_count()),
                            factors.resamples ? static_cast<int>(problem_.resampling.orders) : 0};
    const auto resample = [&] {
      if (resampling_ && factors.resamples) resampling_->apply(rows.fourier, series, scratch, stream);
    };
    const auto couple = [&] {
      if (!winds_) return;
      const WindFactors winds{scaling.wind_degree.data(), factors.winds.component[0], factors.winds.component[1]};
      const WindFactors gradients{scaling.degree.data(), factors.gradients.component[0],
                                  factors.gradients.component[1]};
      winds_->apply(direction, call.series, {call.pairs_are_gradients ? gradients : winds, gradients},
                    scaling.order.data(), rows.degrees, coefficients, stream);
    };
    const auto sum = [&] { sums_->run(direction, rows, call.allow_tf32, scratch + wind_bytes(series), stream); };
    if (direction == Direction::to_coefficients) {
      resample();
      sum();
      couple();
    } else {
      couple();
      sum();
      resample();
    }
  }

 private:
  struct DeviceScaling {
    DeviceTable<double> pair;
    DeviceTable<double> folded_pair;
    DeviceTable<double> order;
    DeviceTable<double> degree;  ///< For scalars and gradients.
    DeviceTable<double> wind_degree;
  };

  Index wind_bytes(Index series) const { return winds_ ? winds_->sum_bytes(series) : 0; }

  void upload_places(const Schedule& schedule) {
    std::vector<OrderPlace> places;
    std::vector<FourierRow> rows;
    std::vector<DegreeRun> runs;
    const auto narrow = [](auto size) { return static_cast<int>(size); };
    for (const OwnOrder& own : schedule.orders) {
      const Index lowest = function_order(family_, own.order);
      const std::vector<DegreeRun> own_runs = winds_ ? std::vector{winds_->sum_run(places.size())} : own.runs;
      places.push_back({narrow(own.order), narrow(lowest), narrow(problem_.spectrum.truncation() + 1 - lowest),
                        narrow(std::ssize(problem_.pairs) - problem_.first_pair[own.order]), narrow(rows.size()),
                        narrow(own.rows.size()), narrow(runs.size()), narrow(own_runs.size())});
      rows.insert(rows.end(), own.rows.begin(), own.rows.end());
      runs.insert(runs.end(), own_runs.begin(), own_runs.end());
    }
    places_ = DeviceTable(places);
    rows_ = DeviceTable(rows);
    runs_ = DeviceTable(runs);
  }

  const Problem& problem_;
  Family family_;
  const ByOperation<Scaling>& host_scalings_;
  ByOperation<DeviceScaling> scalings_;
  std::unique_ptr<FamilySums<T>> sums_;
  std::optional<ResamplingStage<T>> resampling_;
  std::optional<WindCoupling<T>> winds_;
  DeviceTable<OrderPlace> places_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<DegreeRun> runs_;
};

}  // namespace tesseral::cuda
