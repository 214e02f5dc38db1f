#pragma once

#include "blas.hpp"
#include "legendre_kernels.cuh"
#include "legendre_tables.cuh"
#include "resampling_stage.cuh"

namespace tesseral::cuda {

/// The Legendre sums of one rank's orders.
template <class T>
class LegendreStage {
 public:
  LegendreStage(const TransformPlan& plan, int device, bool allow_tf32)
      : problem_(plan.problem),
        host_scalings_(plan.scalings),
        buckets_(plan),
        tables_(plan, buckets_),
        blas_(device, allow_tf32),
        resampling_(plan, blas_) {
    std::vector<OrderPlace> places;
    std::vector<FourierRow> rows;
    std::vector<DegreeRun> runs;
    std::vector<WindStep> wind_steps;
    const auto narrow = [](auto size) { return static_cast<int>(size); };
    for (const Bucket& bucket : buckets_.buckets) {
      for (Index index = 0; index < bucket.orders.size(); ++index) {
        const OwnOrder& own = plan.schedule.orders[bucket.orders.begin + index];
        const Index earlier = index * 4 * size_of(bucket.dtype);
        places.push_back({narrow(own.order), narrow(std::ssize(problem_.pairs) - problem_.first_pair[own.order]),
                          narrow(bucket.positions), narrow(bucket.steps), narrow(rows.size()), narrow(own.rows.size()),
                          narrow(runs.size()), narrow(own.runs.size()),
                          bucket.rings_offset + earlier * bucket.positions, bucket.sums_offset + earlier * bucket.steps,
                          bucket.dtype == DType::f64, std::ssize(wind_steps)});
        if (problem_.components == 2) append_wind_steps(own.order, problem_.spectrum.truncation(), wind_steps);
        rows.insert(rows.end(), own.rows.begin(), own.rows.end());
        runs.insert(runs.end(), own.runs.begin(), own.runs.end());
      }
    }
    places_ = DeviceTable(places);
    rows_ = DeviceTable(rows);
    runs_ = DeviceTable(runs);
    wind_steps_ = DeviceTable(wind_steps);
    for (const Scaling& scaling : plan.scalings)
      scalings_.push_back({DeviceTable(scaling.pair), DeviceTable(scaling.degree), DeviceTable(scaling.order)});
  }

  Index bytes() const {
    return tables_.bytes() + Blas::workspace_bytes + places_.bytes() + rows_.bytes() + runs_.bytes() +
           wind_steps_.bytes() + resampling_.bytes();
  }
  Index scratch_bytes(Index fields) const {
    return std::max(buckets_.field_bytes * fields, resampling_.scratch_bytes(fields));
  }

  void transform(Direction direction, const LegendreSums& sums, T* fourier, T* spectral, std::byte* scratch,
                 Stream stream) const {
    if (buckets_.buckets.empty()) return;
    const Bucket& largest = buckets_.buckets.front();
    const Index orders = buckets_.buckets.back().orders.end;
    const DeviceScaling& scaling = scalings_[sums.scaling];
    const Scaling& factors = host_scalings_[sums.scaling];
    const Panels<T> panels{places_.data(), scratch, sums.fields};
    with_direction(direction, [&](auto forward) {
      const auto fold = [&] {
        launch(stream, {sums.fields, largest.positions, orders}, Warp::row,
               FoldRings<T, forward()>{panels, rows_.data(), scaling.pair.data(), fourier, problem_.grid.rings(),
                                       factors.resamples ? problem_.resampling.orders : 0});
      };
      const auto scale = [&] {
        if (problem_.components == 2) {
          return launch(stream, {sums.fields / 2, orders}, Warp::row,
                        CoupleWinds<T, forward()>{panels, runs_.data(), wind_steps_.data(), scaling.degree.data(),
                                                  scaling.order.data(), factors.component[0], factors.component[1],
                                                  spectral, static_cast<int>(problem_.spectrum.truncation())});
        }
        launch(stream, {sums.fields, 2 * largest.steps, orders}, Warp::row,
               ScaleDegrees<T, forward()>{panels, runs_.data(), scaling.degree.data(), scaling.order.data(), spectral,
                                          problem_.spectrum.truncation()});
      };
      if (forward && factors.resamples) resampling_.apply(fourier, sums.fields, scratch, stream);
      forward ? fold() : scale();
      for (const Bucket& bucket : buckets_.buckets) multiply(forward, bucket, sums.fields, scratch, stream);
      forward ? scale() : fold();
      if (!forward && factors.resamples) resampling_.apply(fourier, sums.fields, scratch, stream);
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
    const Index block = bucket.dtype == DType::f32 ? 512 : terms;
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
    DeviceTable<double> degree;
    DeviceTable<double> order;
  };

  const Problem& problem_;
  const std::vector<Scaling>& host_scalings_;
  BucketPlan buckets_;
  LegendreTables tables_;
  Blas blas_;
  ResamplingStage<T> resampling_;
  DeviceTable<WindStep> wind_steps_;
  DeviceTable<OrderPlace> places_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<DegreeRun> runs_;
  std::vector<DeviceScaling> scalings_;
};

}  // namespace tesseral::cuda
