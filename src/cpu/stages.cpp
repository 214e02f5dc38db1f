#include "cpu/stages.hpp"

#include <optional>

#include "cpu/coefficient_stage.hpp"
#include "cpu/convolution_loops.hpp"
#include "cpu/eastward_stage.hpp"
#include "cpu/legendre_stage.hpp"
#include "cpu/packed_stage.hpp"
#include "cpu/resampling_stage.hpp"
#include "cpu/ring_stage.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cpu {
namespace {

/// The series that fill a vector of the batched Legendre kernels, on the widest instruction set.
constexpr Index vector_series = 8;

/// The FFT's vectors then fall on whole cache lines, and an odd number of lines keeps the orders in different cache
/// sets. Multiples of a line of float32 suit any number of series.
RowPadding pad_row(Index skipped, Index rings) {
  constexpr Index line = cache_line / sizeof(float);
  return {skipped % line, stride_apart<float>(skipped % line + rings)};
}

template <class T>
class Stages final : public TransformStages {
 public:
  Stages(const TransformPlan& plan, const Kernels& kernels)
      : schedule_(plan.schedule),
        threads_(plan.threads),
        scalings_(plan.scalings),
        rings_(plan, kernels),
        eastward_(plan),
        legendre_(plan, kernels),
        max_fields_(chunk_fields(plan.problem)),
        max_singles_(sizeof(T) == 8 || FamilySums<T>::is_small(plan.problem) ? max_single_fields : 3),
        max_singles_apart_(plan.problem.grid.is_reduced() ? 0 : legendre_.most_singles()) {
    if (plan.schedule.packed) {
      packed_.emplace(plan, kernels);
    } else {
      rectangular_.emplace(plan, kernels);
    }
    const auto own_below = [&](Index order) {
      return static_cast<Index>(std::ranges::count_if(plan.schedule.orders, [&](const OwnOrder& own) {
        return own.order < std::min(order, plan.problem.resampling.orders);
      }));
    };
    const Range others{own_below(1), own_below(plan.problem.orders())};
    if (others.begin > 0) zonal_resampling_.emplace(plan, Range{0, 1}, kernels);
    if (!others.empty()) resampling_.emplace(plan, others, kernels);
  }

  ChunkPolicy chunk_policy() const override {
    return {.vector_series = vector_series,
            .max_family_series = max_fields_,
            .max_summed_series = max_summed_series,
            .max_singles = max_singles_,
            .max_singles_apart = max_singles_apart_,
            .overlapped_series = max_vector_bytes / sizeof(float),
            .workspace_limit = Index{256} << 20};
  }
  Index bytes() const override {
    return rings_.bytes() + legendre_.bytes() + (rectangular_ ? rectangular_->bytes() : 0) +
           (zonal_resampling_ ? zonal_resampling_->bytes() : 0) + (resampling_ ? resampling_->bytes() : 0);
  }

  void move_grid(Direction direction, int team, const GridFields& grid, std::byte* pieces, Stream /*stream*/) override {
    rings_.points().move_pieces(direction, team, grid, reals(pieces));
  }
  void transform_rings(Direction direction, const GridFields& grid, std::byte* pieces, std::byte* fourier,
                       Stream /*stream*/) override {
    rings_.transform(direction, grid, reals(pieces), reals(fourier));
  }
  void differentiate(Direction direction, std::span<const EastwardSource> sources, Index summed, std::byte* fourier,
                     std::byte* derived, Stream /*stream*/) override {
    if (direction == Direction::to_grid) {
      eastward_.template apply<true>(sources, summed, reals(fourier), reals(derived));
    } else {
      eastward_.template apply<false>(sources, summed, reals(fourier), reals(derived));
    }
  }
  void drop_orders(bool is_of_synthesis, Index series, std::byte* fourier, Stream /*stream*/) override {
    for_each_index(
        threads_, series, std::ssize(schedule_.dropping_rings), most_dropped_orders(schedule_),
        DropOrders<T>{
            {schedule_.ring_rows.data(), reals(fourier), series}, schedule_.dropping_rings.data(), is_of_synthesis});
  }
  void fold_orders(Index series, std::byte* fourier, Stream /*stream*/) override {
    for_each_index(
        threads_, series, std::ssize(schedule_.aliased_orders), 1,
        FoldOrders<T>{{schedule_.ring_rows.data(), reals(fourier), series}, schedule_.aliased_orders.data()});
  }
  void iterate(const IterationStep& step, Stream /*stream*/) override {
    for_each_index(threads_, step.count, 1, 1, Iterate<T>(step));
  }
  void transform_orders(const LegendreSums& sums, std::byte* fourier, std::byte* spectral, Stream /*stream*/) override {
    const Direction direction = direction_of(sums.operation);
    if (direction == Direction::to_coefficients) resample(sums, reals(fourier));
    legendre_.transform(sums, reals(fourier), reals(spectral));
    if (direction == Direction::to_grid) resample(sums, reals(fourier));
  }
  void move_coefficients(Direction direction, int team, const CoefficientFields& coefficients, std::byte* spectral,
                         Stream /*stream*/) override {
    if (packed_) return packed_->move(direction, coefficients, reals(spectral));
    rectangular_->move(direction, team, coefficients, reals(spectral));
  }
  void move_by_degree(Direction direction, const DegreeMajorFields& spectra, std::byte* spectral,
                      Stream /*stream*/) override {
    constexpr bool has_pairs = spectral_index<T>(0, 1, 2) == 1;
    launch_move<has_pairs>(direction, spectra, reals(spectral),
                           [&](const auto& kernel) { move_rows(threads_, kernel); });
  }

 private:
  /// Large chunks share the recurrence among more fields, but half a chunk is faster if it stays in the last cache.
  static Index chunk_fields(const Problem& problem) {
    constexpr Index half = max_chunk_fields / 2;
    const Index bytes = half * problem.ring_count() * problem.orders() * Index{2 * sizeof(T)};
    return bytes <= Index{16} << 20 ? half : max_chunk_fields;
  }
  void resample(const LegendreSums& sums, T* fourier) const {
    if (!scalings_[sums.operation].resamples) return;
    if (zonal_resampling_) zonal_resampling_->apply(fourier, sums.series);
    if (resampling_) resampling_->apply(fourier, sums.series);
  }

  static T* reals(std::byte* buffer) { return reinterpret_cast<T*>(buffer); }

  const Schedule& schedule_;
  int threads_;
  const ByOperation<Scaling>& scalings_;
  RingStage<T> rings_;
  EastwardStage<T> eastward_;
  LegendreStage<T> legendre_;
  std::optional<PackedStage<T>> packed_;
  std::optional<CoefficientStage<T>> rectangular_;
  Index max_fields_;
  /// A vector of float32 fields costs as much as four single ones by the recurrence. All ranks must agree on it, so it
  /// depends on the problem alone.
  Index max_singles_;
  /// It pays unless a reduced grid's fields can share the FFTs' vectors.
  Index max_singles_apart_;
  std::optional<ResamplingStage<T, double>> zonal_resampling_;  ///< Order 0 carries the mean, so it takes float64.
  std::optional<ResamplingStage<T, T>> resampling_;
};

}  // namespace

BufferPolicy buffer_policy() { return {vector_series, pad_row, true, ring_cost}; }

std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, const Kernels& kernels) {
  return with_precision(plan.problem.dtype, [&]<class T>(T) -> std::unique_ptr<TransformStages> {
    return std::make_unique<Stages<T>>(plan, kernels);
  });
}

}  // namespace tesseral::cpu
