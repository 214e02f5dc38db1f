#pragma once

#include <array>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/rows.hpp"

namespace tesseral::cpu {

/// More series in a chunk would leave the caches.
inline constexpr Index max_summed_series = 64;

/// Transposes between the spectral buffer, [order][degree][field], and a rectangular [field][degree][order].
/// It takes a few rows at a time. Those of a large array are written through scratch rows, to reach memory whole.
template <class T>
class CoefficientStage {
 public:
  CoefficientStage(const TransformPlan& plan, const Kernels& kernels)
      : schedule_(plan.schedule),
        kernels_(kernels.of<T>()),
        finish_streaming_(kernels.finish_streaming),
        threads_(plan.threads),
        vector_fields_(kernels.f64.lanes) {
    constexpr Index spare_vector = max_vector_bytes / sizeof(T);
    row_stride_ = stride_apart<T>(2 * std::ssize(schedule_.links.front().block_runs));
    const Index rows = plan.problem.families.scalar && plan.problem.families.wind ? scratch_rows : 2 * max_chunk_fields;
    for (int thread = 0; thread < threads_; ++thread) {
      Scratch& own = scratch_.emplace_back(Scratch{AlignedArray<T>(rows * row_stride_ + spare_vector), {}});
      for (Index row = 0; row < rows; ++row) own.rows[row] = own.numbers.data() + row * row_stride_;
    }
  }

  Index bytes() const { return threads_ * scratch_.front().numbers.bytes(); }

  void move(Direction direction, int team, const CoefficientFields& coefficients, T* spectral) const {
    const Block& block = schedule_.coefficient_block;
    const Index fields = coefficients.size();
    const auto has_degrees_first = [](const CoefficientSeries& array) {
      return std::abs(array.row_stride) < std::abs(array.column_stride);
    };
    if (std::ranges::any_of(coefficients.arrays, has_degrees_first))
      return move_by_order(direction, team, coefficients.arrays, spectral);
    const Index step = std::max<Index>(2, max_chunk_fields / fields);
    const Index rows = direction == Direction::to_coefficients ? block.stored[0] : block.count[0];
    const Index grain = ceil_div(Index{1} << 9, block.stored[1] + 1);
    const bool streams = direction == Direction::to_coefficients ? coefficients.call_bytes >= streaming_bytes
                                                                 : streams_to(spectral, fields);
    const bool is_far = block.count.elements() * fields * Index{sizeof(T)} >= fetching_bytes;
    parallel_for(threads_, block.stored[1] > 0 ? ceil_div(rows, step) : 0, grain, [&](Index index, int thread) {
      const Range local = Range{0, rows}.intersect({index * step, (index + 1) * step});
      const Range degrees{block.offset[0] + local.begin, block.offset[0] + local.end};
      const auto orders =
          static_cast<std::size_t>(orders_of(std::min(degrees.end, block.offset[0] + block.count[0]) - 1));
      std::array<T*, scratch_rows> places;
      const bool streams_to_buffer = streams && direction == Direction::to_grid;
      DegreeRows<T> job{.runs = std::span(schedule_.links[team].block_runs).first(orders),
                        .spectral = spectral,
                        .fields = fields,
                        .degrees = degrees,
                        .streams = streams_to_buffer,
                        .fetches = is_far && !streams_to_buffer,
                        .places = places.data(),
                        .staged = scratch_[thread].rows.data()};
      if (locate_rows(degrees, coefficients.arrays, places) && (direction == Direction::to_grid || !streams))
        job.orders_in_place = round_down(block.count[1], fields > 1 ? vector_fields_ : 1);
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

  struct Scratch {
    AlignedArray<T> numbers;
    std::array<T*, scratch_rows> rows;
  };

  /// Where the degree runs faster than the order, each order is like a short packed array.
  void move_by_order(Direction direction, int team, Arrays arrays, T* spectral) const {
    const Block& block = schedule_.coefficient_block;
    const std::vector<DegreeRun>& runs = schedule_.links[team].block_runs;
    const Index fields = std::ssize(arrays);
    const bool reads = direction == Direction::to_grid;
    const Index grain = ceil_div(Index{1} << 14, fields * block.stored[0] + 1);
    parallel_for(threads_, block.stored[0] > 0 ? block.stored[1] : 0, grain, [&](Index column, int) {
      const Index count = column < std::ssize(runs) ? runs[column].degrees.size() : 0;
      const Index first = count > 0 ? runs[column].degrees.begin - block.offset[0] : 0;
      std::array<CoefficientSeries, max_summed_series> packed;
      Index ahead = 0;
      for (Index field = 0; field < fields; ++field) {
        const CoefficientSeries& array = arrays[field];
        packed[field] = array;
        if (array.data == nullptr) continue;
        packed[field].data = reinterpret_cast<std::byte*>(array.real_part<T>(first, column));
        packed[field].column_stride = array.row_stride;
        ahead = array.column_stride;
        if (reads) continue;
        zero_entries(array, {0, first}, column);
        zero_entries(array, {first + count, block.stored[0]}, column);
      }
      if (count == 0) return;
      (reads ? kernels_.read_packed : kernels_.write_packed)(
          {std::span(packed).first(fields), spectral + runs[column].offset * fields, {0, count}, ahead});
    });
  }

  static void zero_entries(const CoefficientSeries& array, Range rows, Index column) {
    if (rows.empty()) return;
    T* const first = array.real_part<T>(rows.begin, column);
    if (array.row_stride == 2 && array.imaginary == 1) return zero_row(first, 1, 2 * rows.size());
    for (const Index part : {0, 1}) zero_row(first + part * array.imaginary, array.row_stride, rows.size());
  }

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

  /// Finds the caller's rows, and says whether all are arrays of complex numbers that get nothing added.
  bool locate_rows(Range degrees, Arrays arrays, std::array<T*, scratch_rows>& places) const {
    bool are_plain = true;
    const Index first_row = degrees.begin - schedule_.coefficient_block.offset[0];
    for (Index field = 0; field < std::ssize(arrays); ++field) {
      const CoefficientSeries& array = arrays[field];
      are_plain = are_plain && array.data != nullptr && array.is_dense() && array.twin == CoefficientSeries::no_twin &&
                  !array.accumulates;
      for (Index row = 0; row < degrees.size(); ++row)
        places[row * std::ssize(arrays) + field] =
            array.data != nullptr ? array.real_part<T>(first_row + row, 0) : nullptr;
    }
    return are_plain;
  }

  /// Calls `visit(array, row, staged, orders)` for each of the caller's rows, with the orders that pass through
  /// `staged`.
  template <class Visit>
  void visit_rows(const DegreeRows<T>& job, Arrays arrays, const Visit& visit) const {
    for (Index l = job.degrees.begin, index = 0; l < job.degrees.end; ++l) {
      const Range orders{std::min(job.orders_in_place, orders_of(l)), orders_of(l)};
      for (Index field = 0; field < job.fields; ++field, ++index)
        visit(arrays[field], job.places[index], job.staged[index], orders);
    }
  }

  void write_rows(const DegreeRows<T>& job, Arrays arrays, bool streams) const {
    const Index stored = schedule_.coefficient_block.stored[1];
    kernels_.runs_to_rows(job);
    visit_rows(job, arrays, [&](const CoefficientSeries& array, T* row, T* staged, Range orders) {
      if (row == nullptr) return;
      if (array.twin != CoefficientSeries::no_twin) {
        const T* twin = staged + (array.twin - (&array - arrays.data())) * row_stride_;
        for (Index i = 0; i < 2 * orders.end; ++i) staged[i] += twin[i];
      }
      for (Index m = 0; array.accumulates && m < orders.end; ++m) {
        staged[2 * m] += row[m * array.column_stride];
        staged[2 * m + 1] += row[m * array.column_stride + array.imaginary];
      }
      if (array.is_dense()) {
        if (streams) return kernels_.stream_row(staged, 2 * orders.end, row, 2 * stored);
        if (!orders.empty()) copy_row(staged + 2 * orders.begin, 1, row + 2 * orders.begin, 1, 2 * orders.size());
        return zero_row(row + 2 * orders.end, 1, 2 * (stored - orders.end));
      }
      for (const Index part : {0, 1}) {
        T* first = row + part * array.imaginary;
        copy_row(staged + part, 2, first, array.column_stride, orders.end);
        zero_row(first + orders.end * array.column_stride, array.column_stride, stored - orders.end);
      }
    });
  }

  void read_rows(const DegreeRows<T>& job, Arrays arrays) const {
    const auto stage = [&](const CoefficientSeries& array, const T* row, T* staged, Range orders) {
      if (orders.empty()) return;
      staged += 2 * orders.begin;
      if (row == nullptr) return zero_row(staged, 1, 2 * orders.size());
      row += orders.begin * array.column_stride;
      if (array.is_dense()) return copy_row(row, 1, staged, 1, 2 * orders.size());
      for (const Index part : {0, 1})
        copy_row(row + part * array.imaginary, array.column_stride, staged + part, 2, orders.size());
    };
    if (job.orders_in_place < std::ssize(job.runs)) visit_rows(job, arrays, stage);
    kernels_.rows_to_runs(job);
  }

  const Schedule& schedule_;
  const RealKernels<T>& kernels_;
  void (*finish_streaming_)();
  int threads_;
  Index vector_fields_;  ///< Fields in a vector.
  Index row_stride_ = 0;
  std::vector<Scratch> scratch_;
};

}  // namespace tesseral::cpu
