#include "cpu/stages.hpp"

#include <optional>

#include "cpu/coefficient_stage.hpp"
#include "cpu/legendre_stage.hpp"
#include "cpu/resampling_stage.hpp"
#include "cpu/ring_stage.hpp"

namespace tesseral::cpu {
namespace {

template <class T>
class Stages final : public TransformStages {
 public:
  Stages(const TransformPlan& plan, const Kernels& kernels)
      : scalings_(plan.scalings),
        rings_(plan, kernels),
        legendre_(plan, kernels),
        coefficients_(plan, kernels),
        max_fields_(chunk_fields(plan.problem)) {
    const auto own_below = [&](Index order) {
      return static_cast<Index>(std::ranges::count_if(plan.schedule.orders, [&](const OwnOrder& own) {
        return own.order < std::min(order, plan.problem.resampling.orders);
      }));
    };
    const Range others{own_below(1), own_below(plan.problem.orders())};
    if (others.begin > 0) zonal_resampling_.emplace(plan, Range{0, 1}, kernels);
    if (!others.empty()) resampling_.emplace(plan, others, kernels);
  }

  // A group of float32 fields costs as much as three and a half single ones, and a group of float64 as much as six.
  ChunkPolicy chunk_policy() const override {
    return {.max_fields = max_fields_, .max_singles = sizeof(T) == 4 ? 2 : 4};
  }
  Index bytes() const override {
    return rings_.bytes() + legendre_.bytes() + coefficients_.bytes() +
           (zonal_resampling_ ? zonal_resampling_->bytes() : 0) + (resampling_ ? resampling_->bytes() : 0);
  }

  void move_grid(Direction direction, int team, const BlockFields& grid, std::byte* pieces,
                 Stream /*stream*/) override {
    rings_.move_pieces(direction, team, grid, reals(pieces));
  }
  void transform_rings(Direction direction, const BlockFields& grid, std::byte* pieces, std::byte* fourier,
                       Stream /*stream*/) override {
    rings_.transform(direction, grid, reals(pieces), reals(fourier));
  }
  void transform_orders(Direction direction, const LegendreSums& sums, std::byte* fourier, std::byte* spectral,
                        Stream /*stream*/) override {
    if (direction == Direction::to_coefficients) resample(sums, reals(fourier));
    legendre_.transform(direction, sums, reals(fourier), reals(spectral));
    if (direction == Direction::to_grid) resample(sums, reals(fourier));
  }
  void move_coefficients(Direction direction, int team, const BlockFields& coefficients, std::byte* spectral,
                         Stream /*stream*/) override {
    coefficients_.move(direction, team, coefficients, reals(spectral));
  }

 private:
  /// Large chunks share the recurrence among more fields, but half a chunk is faster if it stays in the last cache.
  static Index chunk_fields(const Problem& problem) {
    constexpr Index half = max_chunk_fields / 2;
    const Index bytes = half * problem.grid.rings() * problem.orders() * Index{2 * sizeof(T)};
    return bytes <= Index{16} << 20 ? half : max_chunk_fields;
  }
  void resample(const LegendreSums& sums, T* fourier) const {
    if (!scalings_[sums.scaling].resamples) return;
    if (zonal_resampling_) zonal_resampling_->apply(fourier, sums.fields);
    if (resampling_) resampling_->apply(fourier, sums.fields);
  }

  static T* reals(std::byte* buffer) { return reinterpret_cast<T*>(buffer); }

  const std::vector<Scaling>& scalings_;
  RingStage<T> rings_;
  LegendreStage<T> legendre_;
  CoefficientStage<T> coefficients_;
  Index max_fields_;
  std::optional<ResamplingStage<T, double>> zonal_resampling_;  ///< Order 0 carries the mean, so it takes float64.
  std::optional<ResamplingStage<T, T>> resampling_;
};

}  // namespace

std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, const Kernels& kernels) {
  if (plan.problem.dtype == DType::f32) return std::make_unique<Stages<float>>(plan, kernels);
  return std::make_unique<Stages<double>>(plan, kernels);
}

}  // namespace tesseral::cpu
