#pragma once

#include "runtime/blas.hpp"
#include "stages/legendre/buckets.hpp"
#include "stages/legendre/legendre_functions.cuh"
#include "stages/legendre/order_rows.cuh"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {

/// Where one order's operands lie among its bucket's, in bytes for one series.
struct PanelPlace {
  Index rings_offset;
  Index sums_offset;
  int positions;
  int steps;
  bool is_precise;  ///< Whether they are float64.
};

/// The products' operands, in the scratch space.
template <class T>
struct Panels {
  __device__ void put(const PanelPlace& place, Index offset, Index at, double re, double im) const {
    std::byte* panel = scratch + offset * rows.series;
    if (place.is_precise) {
      reinterpret_cast<Pair<double>*>(panel)[at] = {re, im};
    } else {
      reinterpret_cast<Pair<T>*>(panel)[at] = {static_cast<T>(re), static_cast<T>(im)};
    }
  }

  __device__ Pair<double> get(const PanelPlace& place, Index offset, Index at) const {
    const std::byte* panel = scratch + offset * rows.series;
    if (place.is_precise) return reinterpret_cast<const Pair<double>*>(panel)[at];
    const Pair<T> value = reinterpret_cast<const Pair<T>*>(panel)[at];
    return {value.re, value.im};
  }

  OrderRows<T> rows;
  const PanelPlace* places;
  std::byte* scratch;
};

/// Between the Fourier buffer and the weighted sums and differences of mirrored rings. Padding becomes zeros.
template <class T, bool Folds>
struct FoldRings : Panels<T> {
  __device__ void operator()(Index series, Index position, Index order) const {
    const PanelPlace& panel = this->places[order];
    if (position >= panel.positions) return;
    const OrderRows<T>& rows = this->rows;
    const Index even = position * rows.series + series;
    const Index odd = even + Index{panel.positions} * rows.series;
    const auto north = rows.template ring<double>(rows.places[order], static_cast<int>(position), false);
    const auto south = rows.template ring<double>(rows.places[order], static_cast<int>(position), true);
    if constexpr (Folds) {
      const Pair<double> n = rows.fourier.get(north, series);
      const Pair<double> s = rows.fourier.get(south, series);
      this->put(panel, panel.rings_offset, even, n.re + s.re, n.im + s.im);
      this->put(panel, panel.rings_offset, odd, n.re - s.re, n.im - s.im);
    } else {
      const Pair<double> e = this->get(panel, panel.rings_offset, even);
      const Pair<double> o = this->get(panel, panel.rings_offset, odd);
      rows.fourier.put(north, series, {e.re + o.re, e.im + o.im});
      rows.fourier.put(south, series, {e.re - o.re, e.im - o.im});
    }
  }
};

/// Between the sums by parity and the rows of the degrees. Padding becomes zeros.
template <class T, bool Stores>
struct MoveDegrees : Panels<T> {
  __device__ void operator()(Index series, Index i, Index order) const {
    const PanelPlace& panel = this->places[order];
    if (i >= Index{2} * panel.steps) return;
    const OrderRows<T>& rows = this->rows;
    const Index at = (i % 2 * panel.steps + i / 2) * rows.series + series;
    const auto row = rows.template degree<double>(rows.places[order], static_cast<int>(i / 2), static_cast<int>(i % 2));
    if constexpr (Stores) {
      rows.degrees.put(row, series, this->get(panel, panel.sums_offset, at));
    } else {
      const Pair<double> given = rows.degrees.get(row, series);
      this->put(panel, panel.sums_offset, at, given.re, rows.places[order].order == 0 ? 0 : given.im);
    }
  }
};

template <class T>
struct GenerateBucket {
  __device__ void operator()(Index position, Index in_bucket, Index /*z*/) const {
    T* const column = table + 2 * in_bucket * steps * positions + position;
    functions.for_each_degree(
        static_cast<int>(first_order + in_bucket), static_cast<int>(position), static_cast<int>(2 * steps),
        [&](int i, double value) { column[(i % 2 * steps + i / 2) * positions] = static_cast<T>(value); });
  }

  LegendreFunctions functions;
  T* table;
  Index first_order;
  Index steps;
  Index positions;
};

/// The sums as strided-batched cuBLAS products, with copies on both sides.
template <class T>
class CublasSums final : public FamilySums<T> {
 public:
  CublasSums(const TransformPlan& plan, Family family, Index table_limit, const Blas& blas)
      : buckets_(plan, family, table_limit),
        table_(allocate_device(buckets_.table_bytes)),
        recurrences_(std::in_place, plan, family),
        blas_(blas) {
    std::vector<PanelPlace> places;
    for (const Bucket& bucket : buckets_.buckets) {
      for (Index index = 0; index < bucket.orders.size(); ++index) {
        const Index earlier = index * 4 * size_of(bucket.dtype);
        places.push_back({bucket.rings_offset + earlier * bucket.positions, bucket.sums_offset + earlier * bucket.steps,
                          static_cast<int>(bucket.positions), static_cast<int>(bucket.steps),
                          bucket.dtype == DType::f64});
      }
    }
    places_ = DeviceTable(places);
    if (!buckets_.keeps_tables) return;
    for (const Bucket& bucket : buckets_.buckets) generate(bucket, nullptr);
    check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
    recurrences_.reset();
  }

  Index bytes() const override {
    return buckets_.table_bytes + places_.bytes() + (recurrences_ ? recurrences_->bytes() : 0);
  }
  Index scratch_bytes(Index series) const override { return buckets_.field_bytes * series; }

  void run(Direction direction, const OrderRows<T>& rows, bool allow_tf32, std::byte* scratch,
           Stream stream) const override {
    const Bucket& largest = buckets_.buckets.front();
    const Index orders = buckets_.buckets.back().orders.end;
    const Panels<T> panels{rows, places_.data(), scratch};
    with_direction(direction, [&](auto to_degrees) {
      const auto fold = [&] {
        for_each_index(stream, {rows.series, largest.positions, orders}, Warp::row, FoldRings<T, to_degrees()>{panels});
      };
      const auto move_degrees = [&] {
        for_each_index(stream, {rows.series, 2 * largest.steps, orders}, Warp::row,
                       MoveDegrees<T, to_degrees()>{panels});
      };
      if (to_degrees) fold();
      if (!to_degrees) move_degrees();
      for (const Bucket& bucket : buckets_.buckets)
        multiply(to_degrees, bucket, rows.series, allow_tf32, scratch, stream);
      if (to_degrees) move_degrees();
      if (!to_degrees) fold();
    });
  }

 private:
  void generate(const Bucket& bucket, Stream stream) const {
    with_precision(bucket.dtype, [&]<class Real>(Real) {
      for_each_index(
          stream, {bucket.positions, bucket.orders.size()}, Warp::row,
          GenerateBucket<Real>{recurrences_->functions(), reinterpret_cast<Real*>(table_.get() + bucket.table_offset),
                               bucket.orders.begin, bucket.steps, bucket.positions});
    });
  }

  // cuBLAS is column-major, so it sees each matrix transposed, with the fields' parts as the rows.
  void multiply(bool to_degrees, const Bucket& bucket, Index fields, bool allow_tf32, std::byte* scratch,
                Stream stream) const {
    if (recurrences_) generate(bucket, stream);
    const Index parts = 2 * fields;
    const Index size = size_of(bucket.dtype);
    const std::byte* table = table_.get() + bucket.table_offset;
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
                      source, functions, to_degrees ? sums : rings, first > 0, bucket.matrices(), false, allow_tf32},
                     stream);
    }
  }

  BucketPlan buckets_;
  Memory table_;
  std::optional<Recurrences> recurrences_;  ///< Kept if each call generates the tables.
  const Blas& blas_;
  DeviceTable<PanelPlace> places_;
};

}  // namespace tesseral::cuda
