#pragma once

#include "blas.hpp"
#include "legendre_kernels.cuh"
#include "legendre_tables.cuh"
#include "resampling_stage.cuh"
#include "tesseral/detail/dispatch.hpp"
#include "wind_coupling.cuh"

namespace tesseral::cuda {

/// The Legendre sums of one rank's orders, for one family.
template <class T>
class LegendreStage {
 public:
  LegendreStage(const TransformPlan& plan, Family family, Kernels kernels, const Blas& blas)
      : problem_(plan.problem),
        family_(family),
        host_scalings_(plan.scalings),
        buckets_(plan, family),
        tables_(plan, family, buckets_),
        blas_(blas),
        resampling_(plan, family, blas_),
        scalings_(plan.scalings.map([](const Scaling& scaling) {
          return DeviceScaling{DeviceTable(scaling.pair), DeviceTable(scaling.order), DeviceTable(scaling.degree),
                               DeviceTable(scaling.winds.degree)};
        })) {
    std::vector<OrderPlace> places;
    std::vector<FourierRow> rows;
    std::vector<DegreeRun> runs;
    const auto narrow = [](auto size) { return static_cast<int>(size); };
    for (const Bucket& bucket : buckets_.buckets) {
      for (Index index = 0; index < bucket.orders.size(); ++index) {
        const OwnOrder& own = plan.schedule.orders[bucket.orders.begin + index];
        const Index earlier = index * 4 * size_of(bucket.dtype);
        places.push_back({narrow(own.order), narrow(std::ssize(problem_.pairs) - problem_.first_pair[own.order]),
                          narrow(bucket.positions), narrow(bucket.steps), narrow(rows.size()), narrow(own.rows.size()),
                          narrow(runs.size()), narrow(own.runs.size()),
                          bucket.rings_offset + earlier * bucket.positions, bucket.sums_offset + earlier * bucket.steps,
                          bucket.dtype == DType::f64});
        rows.insert(rows.end(), own.rows.begin(), own.rows.end());
        runs.insert(runs.end(), own.runs.begin(), own.runs.end());
      }
    }
    if (family == Family::wind) winds_ = WindCoupling<T>(problem_.spectrum.truncation(), kernels, places);
    places_ = DeviceTable(places);
    rows_ = DeviceTable(rows);
    runs_ = DeviceTable(runs);
  }

  Index bytes() const {
    return tables_.bytes() + places_.bytes() + rows_.bytes() + runs_.bytes() + winds_.bytes() + resampling_.bytes();
  }
  Index scratch_bytes(Index fields) const {
    return std::max(buckets_.field_bytes * fields + winds_.scratch_bytes(fields), resampling_.scratch_bytes(fields));
  }

  void transform(const LegendreSums& sums, T* all_fourier, T* all_spectral, std::byte* scratch, Stream stream) const {
    const FamilyColumns columns = sums.columns(family_);
    if (buckets_.buckets.empty() || columns.count == 0) return;
    T* const fourier = all_fourier + columns.first;
    T* const spectral = all_spectral + 2 * columns.first;
    const Bucket& largest = buckets_.buckets.front();
    const Index orders = buckets_.buckets.back().orders.end;
    const DeviceScaling& scaling = scalings_[sums.operation];
    const Scaling& factors = host_scalings_[sums.operation];
    const Panels<T> panels{places_.data(), scratch, columns.count, columns.stride};
    const Index truncation = problem_.spectrum.truncation();
    with_direction(direction_of(sums.operation), [&](auto forward) {
      const auto resample = [&] {
        if (factors.resamples) resampling_.apply(fourier, columns.count, columns.stride, scratch, stream);
      };
      const auto fold = [&] {
        launch(stream, {columns.count, largest.positions, orders}, Warp::row,
               FoldRings<T, forward()>{panels, rows_.data(), scaling.pair.data(), fourier, problem_.grid.rings(),
                                       factors.resamples ? problem_.resampling.orders : 0});
      };
      const auto couple = [&](bool of_gradients, Index first, Index count, Index second) {
        const std::array<double, 2>& component = (of_gradients ? factors.gradients : factors.winds).component;
        winds_.template apply<forward()>(
            {panels, runs_.data(), (of_gradients ? scaling.degree : scaling.wind_degree).data(), scaling.order.data(),
             component[0], component[1], spectral, static_cast<int>(first), static_cast<int>(second)},
            count, scratch + buckets_.field_bytes * columns.count, stream);
      };
      const auto scale = [&] {
        if (family_ == Family::wind) {
          couple(sums.pairs_are_gradients, 0, sums.series.wind_pairs, sums.series.wind_pairs);
          return couple(true, 2 * sums.series.wind_pairs, sums.series.northward, 0);
        }
        launch(stream, {columns.count, 2 * largest.steps, orders}, Warp::row,
               ScaleDegrees<T, forward()>{panels, runs_.data(), scaling.degree.data(), scaling.order.data(), spectral,
                                          truncation});
      };
      const auto multiply_all = [&] {
        for (const Bucket& bucket : buckets_.buckets) multiply(forward, bucket, columns.count, scratch, stream);
      };
      if (forward) {
        resample();
        fold();
        multiply_all();
        scale();
      } else {
        scale();
        multiply_all();
        fold();
        resample();
      }
    });
  }

 private:
  // cuBLAS is column-major, so it sees each matrix transposed, with the fields' parts as the rows.
  void multiply(bool to_degrees, const Bucket& bucket, Index fields, std::byte* scratch, Stream stream) const {
    const Index parts = 2 * fields;
    const Index size = size_of(bucket.dtype);
    const std::byte* table = tables_.table(bucket, stream);
    const BlasMatrix rings{scratch + bucket.rings_offset * fields, parts, false, parts * bucket.positions};
    const BlasMatrix sums{scratch + bucket.sums_offset * fields, parts, false, parts * bucket.steps};
    const Index terms = to_degrees ? bucket.positions : bucket.steps;
    // The rounding of one float32 sum grows with its length, and would pass the bound from about here on.
    const Index block = by_precision<Index>(bucket.dtype, 512, terms);
    for (Index first = 0; first < terms; first += block) {
      BlasMatrix source = to_degrees ? rings : sums;
      source.data = static_cast<const std::byte*>(source.data) + first * parts * size;
      const BlasMatrix functions{table + first * (to_degrees ? 1 : bucket.positions) * size, bucket.positions,
                                 !to_degrees, bucket.steps * bucket.positions};
      blas_.multiply({bucket.dtype, parts, to_degrees ? bucket.steps : bucket.positions, std::min(block, terms - first),
                      source, functions, to_degrees ? sums : rings, first > 0, bucket.matrices()},
                     stream);
    }
  }

  struct DeviceScaling {
    DeviceTable<double> pair;
    DeviceTable<double> order;
    DeviceTable<double> degree;  ///< For scalars and gradients.
    DeviceTable<double> wind_degree;
  };

  const Problem& problem_;
  Family family_;
  const ByOperation<Scaling>& host_scalings_;
  BucketPlan buckets_;
  LegendreTables tables_;
  const Blas& blas_;
  ResamplingStage<T> resampling_;
  ByOperation<DeviceScaling> scalings_;
  WindCoupling<T> winds_;
  DeviceTable<OrderPlace> places_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<DegreeRun> runs_;
};

}  // namespace tesseral::cuda
