#include "coefficient_stage.cuh"
#include "legendre_stage.cuh"
#include "reduced_ring_stage.cuh"
#include "ring_stage.cuh"
#include "stages.hpp"

namespace tesseral::cuda {
namespace {

// The tables are read once for each chunk, so larger chunks are cheaper for each field.
constexpr Index max_chunk_fields = 64;

template <class T, template <class> class Rings>
class Stages final : public TransformStages {
 public:
  Stages(const TransformPlan& plan, int device, bool allow_tf32)
      : device_(device),
        rings_(plan, device, max_chunk_fields),
        legendre_(plan, device, allow_tf32),
        coefficients_(plan.schedule) {}

  ChunkPolicy chunk_policy() const override { return {.max_fields = max_chunk_fields, .max_singles = 0}; }
  Index bytes() const override { return rings_.bytes() + legendre_.bytes() + coefficients_.bytes(); }
  Index scratch_bytes(Index fields) const override {
    return std::max(rings_.scratch_bytes(fields), legendre_.scratch_bytes(fields));
  }
  void use_scratch(std::byte* scratch) override { scratch_ = scratch; }

  void move_grid(Direction direction, int team, const BlockFields& grid, std::byte* pieces, Stream stream) override {
    const DeviceScope scope(device_);
    rings_.move_pieces(direction, team, grid, reinterpret_cast<T*>(pieces), stream);
  }

  void transform_rings(Direction direction, const BlockFields& grid, std::byte* pieces, std::byte* fourier,
                       Stream stream) override {
    const DeviceScope scope(device_);
    rings_.transform(direction, grid, reinterpret_cast<T*>(pieces), reinterpret_cast<T*>(fourier), scratch_, stream);
  }

  void transform_orders(Direction direction, const LegendreSums& sums, std::byte* fourier, std::byte* spectral,
                        Stream stream) override {
    const DeviceScope scope(device_);
    legendre_.transform(direction, sums, reinterpret_cast<T*>(fourier), reinterpret_cast<T*>(spectral), scratch_,
                        stream);
  }

  void move_coefficients(Direction direction, int team, const BlockFields& coefficients, std::byte* spectral,
                         Stream stream) override {
    const DeviceScope scope(device_);
    coefficients_.move(direction, team, coefficients, reinterpret_cast<T*>(spectral), stream);
  }

 private:
  int device_;
  Rings<T> rings_;
  LegendreStage<T> legendre_;
  CoefficientStage<T> coefficients_;
  std::byte* scratch_ = nullptr;
};

}  // namespace

std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, int device, bool allow_tf32) {
  const auto make = [&]<class T>(T) -> std::unique_ptr<TransformStages> {
    if (plan.problem.grid.is_reduced()) return std::make_unique<Stages<T, ReducedRingStage>>(plan, device, allow_tf32);
    return std::make_unique<Stages<T, RingStage>>(plan, device, allow_tf32);
  };
  return plan.problem.dtype == DType::f32 ? make(float{}) : make(double{});
}

}  // namespace tesseral::cuda
