#include "cpu/stages.hpp"

#include "cpu/coefficient_stage.hpp"
#include "cpu/legendre_stage.hpp"
#include "cpu/ring_stage.hpp"

namespace tesseral::cpu {
namespace {

template <class T>
class Stages final : public TransformStages {
 public:
  Stages(const TransformPlan& plan, const Kernels& kernels)
      : rings_(plan, kernels),
        legendre_(plan, kernels),
        coefficients_(plan, kernels),
        max_fields_(chunk_fields(plan.problem)) {}

  // A group of float32 fields costs as much as three and a half single ones, and a group of float64 as much as six.
  ChunkPolicy chunk_policy() const override {
    return {.max_fields = max_fields_, .max_singles = sizeof(T) == 4 ? 2 : 4};
  }
  Index bytes() const override { return rings_.bytes() + legendre_.bytes() + coefficients_.bytes(); }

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
    legendre_.transform(direction, sums, reals(fourier), reals(spectral));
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
  static T* reals(std::byte* buffer) { return reinterpret_cast<T*>(buffer); }

  RingStage<T> rings_;
  LegendreStage<T> legendre_;
  CoefficientStage<T> coefficients_;
  Index max_fields_;
};

}  // namespace

std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, const Kernels& kernels) {
  if (plan.problem.dtype == DType::f32) return std::make_unique<Stages<float>>(plan, kernels);
  return std::make_unique<Stages<double>>(plan, kernels);
}

}  // namespace tesseral::cpu
