#pragma once

#include <array>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/rows.hpp"

namespace tesseral::cpu {

/// Transposes between the spectral buffer, [order][degree][field], and a rectangular [field][degree][order].
/// It takes a few rows at a time, and writes them through a scratch array, so that they reach memory whole.
template <class T>
class CoefficientStage {
 public:
  CoefficientStage(const TransformPlan& plan, const Kernels& kernels)
      : schedule_(plan.schedule),
        kernels_(kernels.of<T>()),
        finish_streaming_(kernels.finish_streaming),
        threads_(plan.threads),
        vector_fields_(kernels.f64.lanes) {
    // An odd number of cache lines keeps the rows in different cache sets.
    constexpr Index line = max_vector_bytes / sizeof(T);
    row_stride_ = (ceil_div(2 * std::ssize(schedule_.links.front().block_runs), line) | 1) * line;
    for (int thread = 0; thread < threads_; ++thread) rows_.emplace_back(scratch_rows * row_stride_ + line);
  }

  Index bytes() const { return threads_ * rows_.front().bytes(); }

  void move(Direction direction, int team, const CoefficientFields& coefficients, T* spectral) const {
    const Block& block = schedule_.coefficient_block;
    const Index fields = coefficients.size();
    const Index step = std::max<Index>(2, max_chunk_fields / fields);
    const Index rows = direction == Direction::to_coefficients ? block.stored[0] : block.count[0];
    const Index grain = ceil_div(Index{1} << 9, block.stored[1] + 1);
    const bool streams = direction == Direction::to_coefficients ? coefficients.call_bytes >= streaming_bytes
                                                                 : streams_to(spectral, fields);
    parallel_for(threads_, block.stored[1] > 0 ? ceil_div(rows, step) : 0, grain, [&](Index index, int thread) {
      const Range local = Range{0, rows}.intersect({index * step, (index + 1) * step});
      const Range degrees{block.offset[0] + local.begin, block.offset[0] + local.end};
      const auto orders =
          static_cast<std::size_t>(orders_of(std::min(degrees.end, block.offset[0] + block.count[0]) - 1));
      const DegreeRows<T> job{std::span(schedule_.links[team].block_runs).first(orders),
                              spectral,
                              fields,
                              degrees,
                              rows_[thread].data(),
                              row_stride_,
                              streams && direction == Direction::to_grid};
      if (direction == Direction::to_coefficients) {
        write_rows(job, coefficients.arrays, streams);
      } else {
        read_rows(job, coefficients.arrays);
      }
      if (streams) finish_streaming_();
    });
  }

 private:
  using Arrays = std::span<const CoefficientSeries>;
  static constexpr Index scratch_rows = 2 * max_summed_series;

  bool streams_to(const T* spectral, Index fields) const {
    const bool whole_lines = vector_fields_ * 8 == cache_line && fields % vector_fields_ == 0 &&
                             reinterpret_cast<std::uintptr_t>(spectral) % cache_line == 0;
    // About half of a block lies inside the triangle.
    return whole_lines && schedule_.coefficient_block.count.elements() * fields * Index{sizeof(T)} >= streaming_bytes;
  }

  /// How many of the block's orders hold a coefficient of this degree.
  Index orders_of(Index degree) const {
    const Block& block = schedule_.coefficient_block;
    if (degree >= block.offset[0] + block.count[0]) return 0;
    return std::clamp<Index>(degree + 1 - block.offset[1], 0, std::ssize(schedule_.links.front().block_runs));
  }

  /// Calls `visit(index, degree, array, row, staged)` for each of the caller's rows, and its place in the scratch
  /// array.
  template <class Visit>
  void visit_rows(const DegreeRows<T>& job, Arrays arrays, const Visit& visit) const {
    for (Index field = 0; field < job.fields; ++field) {
      const CoefficientSeries& array = arrays[field];
      for (Index l = job.degrees.begin; l < job.degrees.end; ++l) {
        const Index index = (l - job.degrees.begin) * job.fields + field;
        T* row = array.data != nullptr ? array.real_part<T>(l - schedule_.coefficient_block.offset[0], 0) : nullptr;
        visit(index, l, array, row, job.rows + index * row_stride_);
      }
    }
  }

  void write_rows(const DegreeRows<T>& job, Arrays arrays, bool streams) const {
    const Index stored = schedule_.coefficient_block.stored[1];
    kernels_.runs_to_rows(job);
    visit_rows(job, arrays, [&](Index, Index l, const CoefficientSeries& array, T* row, T* staged) {
      if (row == nullptr) return;
      const Index orders = orders_of(l);
      if (array.twin != CoefficientSeries::no_twin) {
        const T* twin = staged + (array.twin - (&array - arrays.data())) * row_stride_;
        for (Index i = 0; i < 2 * orders; ++i) staged[i] += twin[i];
      }
      if (array.is_dense()) {
        if (streams) return kernels_.stream_row(staged, 2 * orders, row, 2 * stored);
        copy_row(staged, 1, row, 1, 2 * orders);
        return zero_row(row + 2 * orders, 1, 2 * (stored - orders));
      }
      for (const Index part : {0, 1}) {
        T* first = row + part * array.imaginary;
        copy_row(staged + part, 2, first, array.column_stride, orders);
        zero_row(first + orders * array.column_stride, array.column_stride, stored - orders);
      }
    });
  }

  void read_rows(DegreeRows<T> job, Arrays arrays) const {
    std::array<const T*, scratch_rows> places;
    job.places = places.data();
    job.orders_in_place = job.fields > 1 ? round_down(schedule_.coefficient_block.count[1], vector_fields_) : 0;
    visit_rows(job, arrays, [&](Index index, Index, const CoefficientSeries& array, const T* row, const T*) {
      places[index] = row;
      if (row == nullptr || !array.is_dense()) job.orders_in_place = 0;
    });
    visit_rows(job, arrays, [&](Index, Index l, const CoefficientSeries& array, const T* row, T* staged) {
      const Range orders = Range{0, orders_of(l)}.intersect({job.orders_in_place, orders_of(l)});
      if (orders.empty()) return;
      staged += 2 * orders.begin;
      if (row == nullptr) return zero_row(staged, 1, 2 * orders.size());
      row += orders.begin * array.column_stride;
      if (array.is_dense()) return copy_row(row, 1, staged, 1, 2 * orders.size());
      for (const Index part : {0, 1})
        copy_row(row + part * array.imaginary, array.column_stride, staged + part, 2, orders.size());
    });
    kernels_.rows_to_runs(job);
  }

  const Schedule& schedule_;
  const RealKernels<T>& kernels_;
  void (*finish_streaming_)();
  int threads_;
  Index vector_fields_;  ///< Fields in a vector.
  Index row_stride_ = 0;
  std::vector<AlignedArray<T>> rows_;
};

}  // namespace tesseral::cpu
