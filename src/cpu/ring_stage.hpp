#pragma once

#include <bit>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"
#include "cpu/ring_bands.hpp"
#include "cpu/ring_points.hpp"

namespace tesseral::cpu {

/// The FFTs of one rank's rings. A batch has one ring of one series in each vector lane.
template <class T>
class RingStage {
 public:
  RingStage(const TransformPlan& plan, const Kernels& kernels)
      : schedule_(plan.schedule),
        longest_ring_(plan.problem.grid.longest_ring()),
        kernels_(kernels.of<T>()),
        finish_streaming_(kernels.finish_streaming),
        threads_(plan.threads),
        points_(plan, kernels),
        bands_(plan, kernels) {
    const Index work_size = bands_.work_size;
    for (Index m = 0; m < plan.problem.orders(); ++m) paired_rows_.push_back({{0, 1}, 2 * m, 1});
    // A few cache lines of each order, if their FFTs fit the second-level cache. Where the tallest band is like
    // HEALPix's belt, it has most of the points, and decides that.
    const auto tallest = std::ranges::max_element(bands_.bands, {}, [](const Band& band) { return band.rings.size(); });
    const Index usual_size =
        !bands_.bands.empty() && !tallest->longitudes.empty() ? tallest->plan->work_size() : work_size;
    const auto lines = std::bit_floor<std::uint64_t>(
        std::clamp<Index>(Index{800 << 10} / (usual_size * cache_line), 1, most_task_lines));
    task_lanes_ = static_cast<Index>(lines) * line;
    for (int thread = 0; thread < threads_; ++thread) {
      scratch_.push_back({AlignedArray<T>(work_size * task_lanes_), AlignedArray<T>(points_.joined_size()),
                          AlignedArray<T>(2 * plan.problem.orders() * kernels_.lanes)});
    }
  }

  Index bytes() const {
    const Scratch& one = scratch_.front();
    return threads_ * (one.work.bytes() + one.joined.bytes() + one.paired.bytes()) + bands_.bytes() +
           static_cast<Index>(schedule_.nested_places.size() * sizeof(std::int32_t));
  }

  const RingPoints<T>& points() const { return points_; }

  void transform(Direction direction, const GridFields& grid, T* pieces, T* fourier) const {
    const Index fields = grid.size();
    const Index bytes = schedule_.rings.size() * longest_ring_ * fields * Index{sizeof(T)};
    const bool is_far = bytes >= streaming_bytes;
    const Index tasks = ceil_div(bands_.tallest * fields, task_lanes_);
    const Index grain = ceil_div(Index{1} << 17, task_lanes_ * longest_ring_);
    parallel_for(threads_, std::ssize(bands_.bands) * tasks, grain, [&](Index index, int thread) {
      const Band& band = bands_.bands[index / tasks];
      if (band.mirror && 2 * fields <= kernels_.lanes) {
        if (*band.mirror > band.rings.begin && index % tasks == 0)
          transform_pair(direction, grid, pieces, fourier, band, scratch_[thread]);
        return;
      }
      const Index first = band.rings.begin * fields + index % tasks * task_lanes_;
      const Range lanes = Range{0, band.rings.end * fields}.intersect({first, first + task_lanes_});
      if (lanes.empty()) return;
      // A reduced grid's rings give each order few neighbouring lines, so streaming pays only a whole line at a time.
      const bool streams = is_far && (band.rings.size() > 2 || stores_whole_lines());
      LaneOrders<T> orders{schedule_.ring_rows, fourier, fields, lanes, streams, bytes >= fetching_bytes};
      std::array<LaneNumber<T>, most_task_lines * line> longitude_of;
      if (!band.longitudes.empty()) {
        for (Index lane = 0; lane < task_lanes_; ++lane)
          longitude_of[lane] = band.longitude_of[std::min(first + lane, lanes.end - 1) / fields - band.rings.begin];
        orders.turns = band.turns.data();
        orders.longitudes = std::ssize(band.longitudes);
        orders.longitude_of = longitude_of.data();
      }
      const Task task{grid, pieces, *band.plan, orders, scratch_[thread], is_far};
      if (direction == Direction::to_coefficients) {
        to_orders(task);
      } else {
        to_points(task);
      }
      if (streams) finish_streaming_();
    });
  }

 private:
  static constexpr Index line = cache_line / sizeof(T);
  static constexpr Index most_task_lines = 8;
  using Band = RingBand<T>;
  using Scratch = RingScratch<T>;
  using Task = RingTask<T>;

  bool stores_whole_lines() const { return kernels_.lanes == line; }

  void to_orders(const Task& task) const {
    const Index lanes = kernels_.lanes;
    const bool by_columns = points_.has_columns(task);
    if (by_columns) points_.move_columns(task, kernels_.load_columns);
    for (Index first = task.orders.series.begin; first < task.orders.series.end; first += lanes) {
      const Range batch = task.batch_from(first, lanes);
      if (!by_columns) points_.template move_rings<true>(task, batch, task.work_of(first));
      const Range coming = Range{0, schedule_.rings.end * task.grid.size()}.intersect({batch.end, batch.end + lanes});
      kernels_.fft(task.plan.fft, task.work_of(first),
                   task.is_far && !coming.empty() ? points_.to_fetch(task, coming) : Stretches<T>{});
    }
    kernels_.store_orders(task.plan, task.scratch.work.data(), task.orders);
  }

  void to_points(const Task& task) const {
    const bool by_columns = points_.has_columns(task);
    kernels_.load_orders(task.plan, task.orders, task.scratch.work.data());
    for (Index first = task.orders.series.begin; first < task.orders.series.end; first += kernels_.lanes) {
      const Range batch = task.batch_from(first, kernels_.lanes);
      // Stores of whole lines to many rings outrun the hardware's own fetching.
      const bool fetches = task.is_far && (stores_whole_lines() || !points_.are_in_place(task, batch));
      kernels_.fft(task.plan.fft, task.work_of(first), fetches ? points_.to_fetch(task, batch) : Stretches<T>{});
      if (!by_columns) points_.template move_rings<false>(task, batch, task.work_of(first));
    }
    if (by_columns) points_.move_columns(task, kernels_.store_columns);
  }

  /// A reduced grid has only two rings of most lengths. With few series, one batch takes both.
  void transform_pair(Direction direction, const GridFields& grid, T* pieces, T* fourier, const Band& band,
                      const Scratch& scratch) const {
    const Index fields = grid.size();
    const Index north = band.rings.begin;
    const Index lanes = kernels_.lanes;
    const std::span<const FourierRow> rows = schedule_.ring_rows;
    const Index kept = first_false({0, std::ssize(rows)}, [&](Index m) { return rows[m].rings.contains(north); });
    const LaneOrders<T> orders{std::span(paired_rows_).first(kept), scratch.paired.data(), lanes, {0, lanes}};
    const Task task{grid, pieces, *band.plan, orders, scratch, false, *band.mirror - north};
    const auto for_each_number = [&](const auto& visit) {
      T* paired = scratch.paired.data();
      for (Index m = 0; m < kept; ++m, paired += 2 * lanes) {
        T* real = fourier + (rows[m].offset + north - rows[m].rings.begin) * fields;
        for (Index field = 0; field < fields; ++field) {
          for (const Index part : {0, 1}) {
            T* number = real + part * rows[m].plane * fields + field;
            visit(number[0], paired[part * lanes + field]);
            visit(number[task.ring_step * fields], paired[part * lanes + fields + field]);
          }
        }
      }
    };
    const Range batch{north * fields, (north + 2) * fields};
    T* work = scratch.work.data();
    if (direction == Direction::to_coefficients) {
      points_.template move_rings<true>(task, batch, work);
      kernels_.fft(task.plan.fft, work, {});
      kernels_.store_orders(task.plan, work, orders);
      for_each_number([](T& number, const T& lane) { number = lane; });
    } else {
      for_each_number([](const T& number, T& lane) { lane = number; });
      kernels_.load_orders(task.plan, orders, work);
      kernels_.fft(task.plan.fft, work, {});
      points_.template move_rings<false>(task, batch, work);
    }
  }

  const Schedule& schedule_;
  Index longest_ring_;
  const RealKernels<T>& kernels_;
  void (*finish_streaming_)();
  int threads_;
  RingPoints<T> points_;
  RingBands<T> bands_;
  std::vector<FourierRow> paired_rows_;
  Index task_lanes_ = 0;
  std::vector<Scratch> scratch_;
};

}  // namespace tesseral::cpu
