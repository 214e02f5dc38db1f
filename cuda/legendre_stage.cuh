#pragma once

#include "blas.hpp"
#include "legendre_tables.cuh"

namespace tesseral::cuda {

/// Where one order's numbers lie.
struct OrderPlace {
  int order;
  int kept_positions;
  int positions;  ///< Its bucket's, like the steps.
  int steps;
  int first_row;
  int row_count;
  int first_run;
  int run_count;
  Index rings_offset;
  Index sums_offset;
  bool precise;  ///< Whether its panels are float64.
};

/// The GEMMs' operands, in the scratch space.
template <class T>
struct Panels {
  __device__ void put(const OrderPlace& place, Index offset, Index at, double re, double im) const {
    std::byte* panel = scratch + offset * fields;
    if (place.precise) {
      reinterpret_cast<Pair<double>*>(panel)[at] = {re, im};
    } else {
      reinterpret_cast<Pair<T>*>(panel)[at] = {static_cast<T>(re), static_cast<T>(im)};
    }
  }

  __device__ Pair<double> get(const OrderPlace& place, Index offset, Index at) const {
    const std::byte* panel = scratch + offset * fields;
    if (place.precise) return reinterpret_cast<const Pair<double>*>(panel)[at];
    const Pair<T> value = reinterpret_cast<const Pair<T>*>(panel)[at];
    return {value.re, value.im};
  }

  const OrderPlace* places;
  std::byte* scratch;
  Index fields;
};

/// Between the Fourier buffer and the weighted sums and differences of mirrored rings. Padding becomes zeros.
template <class T, bool Folds>
struct FoldRings {
  struct Ring {
    T* real;
    Index plane;
  };

  __device__ Ring find(const OrderPlace& place, Index ring, Index field) const {
    const FourierRow& row = last_at_most(rows + place.first_row, place.row_count, ring,
                                         [](const FourierRow& one) { return one.rings.begin; });
    return {fourier + (row.offset + ring - row.rings.begin) * panels.fields + field, row.plane * panels.fields};
  }

  __device__ void operator()(Index field, Index position, Index order) const {
    const OrderPlace& place = panels.places[order];
    if (position >= (Folds ? place.positions : place.kept_positions)) return;
    const Index even = position * panels.fields + field;
    const Index odd = even + place.positions * panels.fields;
    if (position >= place.kept_positions) {
      panels.put(place, place.rings_offset, even, 0, 0);
      return panels.put(place, place.rings_offset, odd, 0, 0);
    }
    const Index pair = (rings - 1) / 2 - position;
    const Ring north = find(place, pair, field);
    const Ring south = find(place, rings - 1 - pair, field);
    // The equator is its own mirror image, and its odd functions are zero.
    const double weight = weights[pair] * (Folds && north.real == south.real ? 0.5 : 1);
    if constexpr (Folds) {
      const Pair<double> n{north.real[0], north.real[north.plane]};
      const Pair<double> s{south.real[0], south.real[south.plane]};
      panels.put(place, place.rings_offset, even, weight * (n.re + s.re), weight * (n.im + s.im));
      panels.put(place, place.rings_offset, odd, weight * (n.re - s.re), weight * (n.im - s.im));
    } else {
      const Pair<double> e = panels.get(place, place.rings_offset, even);
      const Pair<double> o = panels.get(place, place.rings_offset, odd);
      south.real[0] = static_cast<T>(weight * (e.re - o.re));
      south.real[south.plane] = static_cast<T>(weight * (e.im - o.im));
      north.real[0] = static_cast<T>(weight * (e.re + o.re));
      north.real[north.plane] = static_cast<T>(weight * (e.im + o.im));
    }
  }

  Panels<T> panels;
  const FourierRow* rows;
  const double* weights;
  T* fourier;
  Index rings;
};

/// Between the sums by parity and the spectral buffer, with the scaling. Padding becomes zeros.
template <class T, bool Stores>
struct ScaleDegrees {
  __device__ void operator()(Index field, Index i, Index order) const {
    const OrderPlace& place = panels.places[order];
    if (i >= 2 * place.steps) return;
    const Index at = (i % 2 * place.steps + i / 2) * panels.fields + field;
    const Index degree = place.order + i;
    if (degree > truncation) {
      if (!Stores) panels.put(place, place.sums_offset, at, 0, 0);
      return;
    }
    const DegreeRun& run = last_at_most(runs + place.first_run, place.run_count, degree,
                                        [](const DegreeRun& one) { return one.degrees.begin; });
    Pair<T>& number =
        reinterpret_cast<Pair<T>*>(spectral + (run.offset + 2 * (degree - run.degrees.begin)) * panels.fields)[field];
    const double factor = degree_factors[degree] * order_factors[place.order];
    if constexpr (Stores) {
      const Pair<double> sum = panels.get(place, place.sums_offset, at);
      number = {static_cast<T>(factor * sum.re), static_cast<T>(factor * sum.im)};
    } else {
      const Pair<T> given = number;
      panels.put(place, place.sums_offset, at, factor * given.re, place.order == 0 ? 0 : factor * given.im);
    }
  }

  Panels<T> panels;
  const DegreeRun* runs;
  const double* degree_factors;
  const double* order_factors;
  T* spectral;
  Index truncation;
};

/// The Legendre sums of one rank's orders.
template <class T>
class LegendreStage {
 public:
  LegendreStage(const TransformPlan& plan, int device, bool allow_tf32)
      : problem_(plan.problem), buckets_(plan), tables_(plan, buckets_), blas_(device, allow_tf32) {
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
    places_ = DeviceTable(places);
    rows_ = DeviceTable(rows);
    runs_ = DeviceTable(runs);
    for (const Scaling& scaling : plan.scalings)
      scalings_.push_back({DeviceTable(scaling.pair), DeviceTable(scaling.degree), DeviceTable(scaling.order)});
  }

  Index bytes() const {
    return tables_.bytes() + Blas::workspace_bytes + places_.bytes() + rows_.bytes() + runs_.bytes();
  }
  Index scratch_bytes(Index fields) const { return buckets_.field_bytes * fields; }

  void transform(Direction direction, const LegendreSums& sums, T* fourier, T* spectral, std::byte* scratch,
                 Stream stream) const {
    if (buckets_.buckets.empty()) return;
    const Bucket& largest = buckets_.buckets.front();
    const Index orders = buckets_.buckets.back().orders.end;
    const DeviceScaling& scaling = scalings_[sums.scaling];
    const Panels<T> panels{places_.data(), scratch, sums.fields};
    with_direction(direction, [&](auto forward) {
      const auto fold = [&] {
        launch(stream, {sums.fields, largest.positions, orders}, Warp::row,
               FoldRings<T, forward()>{panels, rows_.data(), scaling.pair.data(), fourier, problem_.grid.rings()});
      };
      const auto scale = [&] {
        launch(stream, {sums.fields, 2 * largest.steps, orders}, Warp::row,
               ScaleDegrees<T, forward()>{panels, runs_.data(), scaling.degree.data(), scaling.order.data(), spectral,
                                          problem_.spectrum.truncation()});
      };
      forward ? fold() : scale();
      for (const Bucket& bucket : buckets_.buckets) multiply(forward, bucket, sums.fields, scratch, stream);
      forward ? scale() : fold();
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
  BucketPlan buckets_;
  LegendreTables tables_;
  Blas blas_;
  DeviceTable<OrderPlace> places_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<DegreeRun> runs_;
  std::vector<DeviceScaling> scalings_;
};

}  // namespace tesseral::cuda
