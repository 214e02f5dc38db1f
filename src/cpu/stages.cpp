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
      : rings_(plan, kernels), legendre_(plan, kernels), coefficients_(plan, kernels) {}

  // A group of float32 fields costs as much as three and a half single ones, and a group of float64 as much as six.
  ChunkPolicy chunk_policy() const override {
    return {.max_fields = max_chunk_fields, .max_singles = sizeof(T) == 4 ? 2 : 4};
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
  static T* reals(std::byte* buffer) { return reinterpret_cast<T*>(buffer); }

  RingStage<T> rings_;
  LegendreStage<T> legendre_;
  CoefficientStage<T> coefficients_;
};

}  // namespace

std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, const Kernels& kernels) {
  if (plan.problem.dtype == DType::f32) return std::make_unique<Stages<float>>(plan, kernels);
  return std::make_unique<Stages<double>>(plan, kernels);
}

}  // namespace tesseral::cpu
