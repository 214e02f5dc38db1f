#pragma once

#include <array>
#include <complex>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/rows.hpp"

namespace tesseral::cpu {

/// Transposes between the spectral buffer, [order][degree][field], and the caller's [field][degree][order].
/// It takes a few rows at a time, and writes them through a scratch array, so that they reach memory whole.
template <class T>
class CoefficientStage {
 public:
  CoefficientStage(const TransformPlan& plan, const Kernels& kernels)
      : schedule_(plan.schedule),
        kernels_(kernels.of<T>()),
        finish_streaming_(kernels.finish_streaming),
        threads_(plan.threads),
        group_(kernels.f64.lanes) {
    // An odd number of cache lines keeps the rows in different cache sets.
    constexpr Index line = max_vector_bytes / sizeof(T);
    row_stride_ = (ceil_div(2 * std::ssize(schedule_.links.front().block_runs), line) | 1) * line;
    for (int thread = 0; thread < threads_; ++thread) rows_.emplace_back(scratch_rows * row_stride_ + line);
  }

  Index bytes() const { return threads_ * rows_.front().bytes(); }

  void move(Direction direction, int team, const BlockFields& coefficients, T* spectral) const {
    if (schedule_.packed) return move_packed(direction, coefficients, spectral);
    const Block& block = schedule_.coefficient_block;
    const Index fields = coefficients.series();
    const BlockArray<Complex> array(coefficients);
    const Index step = std::max<Index>(2, max_chunk_fields / fields);
    const Index rows = direction == Direction::to_coefficients ? block.stored[0] : block.count[0];
    const Index grain = ceil_div(Index{1} << 9, block.stored[1] + 1);
    const bool streams = direction == Direction::to_coefficients ? coefficients.bytes() >= streaming_bytes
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
      direction == Direction::to_coefficients ? write_rows(job, array, streams) : read_rows(job, array);
      if (streams) finish_streaming_();
    });
  }

 private:
  using Complex = std::complex<T>;
  static constexpr Index scratch_rows = 2 * max_chunk_fields;

  bool streams_to(const T* spectral, Index fields) const {
    const bool whole_lines = group_ * 8 == cache_line && fields % group_ == 0 &&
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

  /// Calls `visit(index, degree, row, staged)` for each of the caller's rows, and its place in the scratch array.
  template <class Visit>
  void visit_rows(const DegreeRows<T>& job, const BlockArray<Complex>& array, const Visit& visit) const {
    for (Index field = 0; field < job.fields; ++field) {
      for (Index l = job.degrees.begin; l < job.degrees.end; ++l) {
        const Index index = (l - job.degrees.begin) * job.fields + field;
        visit(index, l, array(field, l - schedule_.coefficient_block.offset[0]),
              reinterpret_cast<Complex*>(job.rows + index * row_stride_));
      }
    }
  }

  void write_rows(const DegreeRows<T>& job, const BlockArray<Complex>& array, bool streams) const {
    const Index stored = schedule_.coefficient_block.stored[1];
    kernels_.runs_to_rows(job);
    visit_rows(job, array, [&](Index, Index l, StridedRow<Complex> row, const Complex* staged) {
      if (row.data == nullptr) return;
      const Index orders = orders_of(l);
      if (streams && row.stride == 1)
        return kernels_.stream_row(reinterpret_cast<const T*>(staged), 2 * orders, reinterpret_cast<T*>(row.data),
                                   2 * stored);
      copy_row(staged, 1, row.data, row.stride, orders);
      zero_row(row.data + orders * row.stride, row.stride, stored - orders);
    });
  }

  void read_rows(DegreeRows<T> job, const BlockArray<Complex>& array) const {
    std::array<const T*, scratch_rows> places{};
    job.places = places.data();
    job.orders_in_place = job.fields > 1 ? round_down(schedule_.coefficient_block.count[1], group_) : 0;
    visit_rows(job, array, [&](Index index, Index, StridedRow<Complex> row, const Complex*) {
      places[index] = reinterpret_cast<const T*>(row.data);
      if (row.data == nullptr || row.stride != 1) job.orders_in_place = 0;
    });
    visit_rows(job, array, [&](Index, Index l, StridedRow<Complex> row, Complex* staged) {
      const Range orders = Range{0, orders_of(l)}.intersect({job.orders_in_place, orders_of(l)});
      if (orders.empty()) return;
      row.data != nullptr ? copy_row(&row[orders.begin], row.stride, staged + orders.begin, 1, orders.size())
                          : zero_row(staged + orders.begin, 1, orders.size());
    });
    kernels_.rows_to_runs(job);
  }

  /// The buffer is [coefficient][field] in the caller's own order, and a strip of it stays in the first-level cache.
  void move_packed(Direction direction, const BlockFields& coefficients, T* spectral) const {
    const Index fields = coefficients.series();
    const Index count = schedule_.coefficient_block.count[0];
    const Index strip = round_up(Index{16 << 10} / (fields * Index{sizeof(Complex)}), 8);
    const BlockArray<LooseComplex<T>> array(coefficients);
    parallel_for(threads_, ceil_div(count, strip), 16, [&](Index index, int) {
      const Range entries{index * strip, std::min(count, (index + 1) * strip)};
      for (Index field = 0; field < fields; ++field) {
        const StridedRow<LooseComplex<T>> row = array(field, 0);
        const StridedRow<T> re{spectral + spectral_index<T>(field, 0, fields), 2 * fields};
        const StridedRow<T> im{spectral + spectral_index<T>(field, 1, fields), 2 * fields};
        for (Index i = entries.begin; i < entries.end; ++i) {
          if (direction == Direction::to_grid) {
            const LooseComplex<T> value = row.data != nullptr ? row[i] : LooseComplex<T>{};
            re[i] = value.re;
            im[i] = value.im;
          } else if (row.data != nullptr) {
            row[i] = {re[i], im[i]};
          }
        }
      }
    });
  }

  const Schedule& schedule_;
  const RealKernels<T>& kernels_;
  void (*finish_streaming_)();
  int threads_;
  Index group_;  ///< Fields in a vector.
  Index row_stride_ = 0;
  std::vector<AlignedArray<T>> rows_;
};

}  // namespace tesseral::cpu
