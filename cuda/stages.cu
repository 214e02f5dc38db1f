#include <cstdlib>
#include <list>
#include <string_view>

#include "base/fail.hpp"
#include "chirp_ring_stage.cuh"
#include "coefficient_stage.cuh"
#include "eastward_stage.cuh"
#include "legendre_stage.cuh"
#include "ring_stage.cuh"
#include "stages.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

template <class T, template <class> class Rings>
class Stages final : public TransformStages {
 public:
  Stages(const TransformPlan& plan, int device, bool allow_tf32, Kernels kernels)
      : device_(device),
        rings_(plan, device, max_summed_series),
        eastward_(plan),
        blas_(device, allow_tf32),
        coefficients_(plan.schedule) {
    for (const Family family : {Family::scalar, Family::wind}) {
      if (plan.problem.families.has(family)) legendre_.emplace_back(plan, family, kernels, blas_);
    }
  }

  // The tables are read once for each chunk, so larger chunks are cheaper for each field.
  ChunkPolicy chunk_policy() const override { return {.max_family_series = max_summed_series, .max_singles = 0}; }
  Index bytes() const override {
    Index total = rings_.bytes() + Blas::workspace_bytes + coefficients_.bytes();
    for (const LegendreStage<T>& family : legendre_) total += family.bytes();
    return total;
  }
  Index scratch_bytes(Index series) const override {
    Index most = rings_.scratch_bytes(series);
    for (const LegendreStage<T>& family : legendre_) most = std::max(most, family.scratch_bytes(series));
    return most;
  }
  void use_scratch(std::byte* scratch) override { scratch_ = scratch; }

  void move_grid(Direction direction, int team, const GridFields& grid, std::byte* pieces, Stream stream) override {
    const DeviceScope scope(device_);
    rings_.segments().move_pieces(direction, team, grid, reinterpret_cast<T*>(pieces), stream);
  }

  void transform_rings(Direction direction, const GridFields& grid, std::byte* pieces, std::byte* fourier,
                       Stream stream) override {
    const DeviceScope scope(device_);
    rings_.transform(direction, grid, reinterpret_cast<T*>(pieces), reinterpret_cast<T*>(fourier), scratch_, stream);
  }

  void differentiate(Direction direction, std::span<const EastwardSource> sources, Index summed, std::byte* fourier,
                     std::byte* derived, Stream stream) override {
    const DeviceScope scope(device_);
    eastward_.apply(direction, sources, summed, reinterpret_cast<T*>(fourier), reinterpret_cast<T*>(derived), stream);
  }

  void transform_orders(const LegendreSums& sums, std::byte* fourier, std::byte* spectral, Stream stream) override {
    const DeviceScope scope(device_);
    for (const LegendreStage<T>& family : legendre_)
      family.transform(sums, reinterpret_cast<T*>(fourier), reinterpret_cast<T*>(spectral), scratch_, stream);
  }

  void move_coefficients(Direction direction, int team, const CoefficientFields& coefficients, std::byte* spectral,
                         Stream stream) override {
    const DeviceScope scope(device_);
    coefficients_.move(direction, team, coefficients, reinterpret_cast<T*>(spectral), stream);
  }

 private:
  int device_;
  Rings<T> rings_;
  EastwardStage<T> eastward_;
  Blas blas_;
  std::list<LegendreStage<T>> legendre_;  ///< For each family.
  CoefficientStage<T> coefficients_;
  std::byte* scratch_ = nullptr;
};

Kernels chosen_kernels() {
  const char* given = std::getenv("TESSERAL_CUDA_KERNELS");
  if (given == nullptr || *given == '\0') return Kernels::current;
  if (std::string_view(given) != "0.1")
    fail(Status::invalid_argument, "TESSERAL_CUDA_KERNELS is ", given, "; it must be 0.1, or not set");
  return Kernels::release_0_1;
}

}  // namespace

std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, int device, bool allow_tf32) {
  const Kernels kernels = chosen_kernels();
  const auto make = [&]<class T>(T) -> std::unique_ptr<TransformStages> {
    if (kernels == Kernels::release_0_1 && plan.problem.grid.is_reduced())
      return std::make_unique<Stages<T, ChirpRingStage>>(plan, device, allow_tf32, kernels);
    return std::make_unique<Stages<T, RingStage>>(plan, device, allow_tf32, kernels);
  };
  return with_precision(plan.problem.dtype, make);
}

}  // namespace tesseral::cuda
