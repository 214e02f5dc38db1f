#include <cstdlib>
#include <list>
#include <string_view>

#include "base/fail.hpp"
#include "stages/coefficient_stage.cuh"
#include "stages/legendre/legendre_stage.cuh"
#include "stages/rings/cufft_rings.cuh"
#include "stages/rings/eastward_stage.cuh"
#include "stages/rings/fused_rings.cuh"
#include "stages/stages.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

enum class Method { by_rule, fused, libraries };

Method chosen_method() {
  const char* const variable = std::getenv("TESSERAL_CUDA_METHOD");
  const std::string_view given = variable == nullptr ? "" : variable;
  if (given.empty()) return Method::by_rule;
  if (given != "fused" && given != "libraries")
    fail(Status::invalid_argument, "TESSERAL_CUDA_METHOD is ", variable, "; it must be fused or libraries, or not set");
  return given == "fused" ? Method::fused : Method::libraries;
}

/// The kernels number one series' rows in 32 bits.
void check_size(const TransformPlan& plan) {
  constexpr Index limit = Index{1} << 30;
  Index most = std::max(plan.schedule.fourier_route.size, plan.schedule.coefficient_block.stored.elements());
  for (const TeamLink& link : plan.schedule.links) most = std::max(most, link.spectral_route.size);
  if (most > limit) {
    fail(Status::limit_exceeded, "one field takes ", most, " numbers in a buffer of this GPU, and the limit is ", limit,
         "; divide it over more ranks");
  }
}

/// The series of the narrowest matrix instruction.
constexpr Index vector_series = 8;

ChunkPolicy policy_for(const TransformPlan& plan) {
  // The tables are read once for each chunk. But on several ranks, only another chunk's work hides one's messages.
  const Index series = plan.is_serial ? 1024 : 256;
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return {.vector_series = vector_series,
          .max_family_series = series,
          .max_summed_series = series,
          .workspace_limit = static_cast<Index>(total / 16)};
}

template <class T>
class Stages final : public TransformStages {
 public:
  Stages(const TransformPlan& plan, int device, Method method)
      : device_(device),
        schedule_(plan.schedule),
        policy_(policy_for(plan)),
        segments_(plan.schedule),
        eastward_(plan),
        ring_rows_(schedule_.ring_rows),
        dropping_rings_(schedule_.dropping_rings),
        aliased_orders_(schedule_.aliased_orders),
        coefficients_(plan.schedule) {
    if (const int limit = shared_memory_limit(); method != Method::libraries && RingPlan<T>::fits(plan, limit)) {
      rings_ = std::make_unique<FusedRings<T>>(RingPlan<T>(plan, limit), segments_);
    } else {
      rings_ = std::make_unique<CufftRings<T>>(plan, segments_, device, policy_.max_summed_series);
    }
    if (plan.schedule.orders.empty()) return;
    const bool suits = sizeof(T) == 4 || plan.problem.spectrum.truncation() <= highest_fused_float64_truncation;
    const bool fuses = method == Method::by_rule ? suits : method == Method::fused;
    if (!fuses || plan.problem.resampling.orders > 0) blas_.emplace(device);
    for (const Family family : {Family::scalar, Family::wind}) {
      if (plan.problem.families.has(family)) legendre_.emplace_back(plan, family, fuses, blas_);
    }
  }

  ChunkPolicy chunk_policy() const override { return policy_; }
  Index bytes() const override {
    Index total =
        segments_.bytes() + rings_->bytes() + dropping_rings_.bytes() + aliased_orders_.bytes() + coefficients_.bytes();
    for (const LegendreStage<T>& family : legendre_) total += family.bytes();
    return total;
  }
  Index scratch_bytes(Index series) const override { return blas_bytes(series) + stage_bytes(series); }
  void use_scratch(std::byte* scratch, Index series) override {
    if (blas_) blas_->use_workspace(scratch, blas_bytes(series));
    scratch_ = scratch + blas_bytes(series);
  }

  void move_grid(Direction direction, int team, const GridFields& grid, std::byte* pieces, Stream stream) override {
    const DeviceScope scope(device_);
    segments_.move_pieces(direction, team, grid, reinterpret_cast<T*>(pieces), stream);
  }

  void transform_rings(Direction direction, const GridFields& grid, std::byte* pieces, std::byte* fourier,
                       Stream stream) override {
    const DeviceScope scope(device_);
    rings_->transform(direction, grid, reinterpret_cast<T*>(pieces), reinterpret_cast<T*>(fourier), scratch_, stream);
  }

  void differentiate(Direction direction, std::span<const EastwardSource> sources, Index summed, std::byte* fourier,
                     std::byte* derived, Stream stream) override {
    const DeviceScope scope(device_);
    eastward_.apply(direction, sources, summed, reinterpret_cast<T*>(fourier), reinterpret_cast<T*>(derived), stream);
  }

  void drop_orders(bool is_of_synthesis, Index series, std::byte* fourier, Stream stream) override {
    const DeviceScope scope(device_);
    for_each_index(
        stream, {series, std::ssize(schedule_.dropping_rings), most_dropped_orders(schedule_)}, Warp::row,
        DropOrders<T>{
            {ring_rows_.data(), reinterpret_cast<T*>(fourier), series}, dropping_rings_.data(), is_of_synthesis});
  }

  void fold_orders(Index series, std::byte* fourier, Stream stream) override {
    const DeviceScope scope(device_);
    for_each_index(stream, {series, std::ssize(schedule_.aliased_orders)}, Warp::row,
                   FoldOrders<T>{{ring_rows_.data(), reinterpret_cast<T*>(fourier), series}, aliased_orders_.data()});
  }

  void iterate(const IterationStep& step, Stream stream) override {
    const DeviceScope scope(device_);
    for_each_index(stream, {step.count}, Warp::row, Iterate<T>(step));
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

  void move_by_degree(Direction direction, const DegreeMajorFields& spectra, std::byte* spectral,
                      Stream stream) override {
    const DeviceScope scope(device_);
    launch_move<false>(direction, spectra, reinterpret_cast<T*>(spectral), [&](const auto& kernel) {
      for_each_index(stream, {spectra.chunk.size(), spectra.rows}, Warp::row, kernel);
    });
  }

 private:
  Index stage_bytes(Index series) const {
    Index most = rings_->scratch_bytes(series);
    for (const LegendreStage<T>& family : legendre_) most = std::max(most, family.scratch_bytes(series));
    return most;
  }
  /// The products' operands lie in the scratch space, so cuBLAS needs no more than they take.
  Index blas_bytes(Index series) const { return blas_ && series > 0 ? Blas::workspace_for(stage_bytes(series)) : 0; }

  int device_;
  const Schedule& schedule_;
  ChunkPolicy policy_;
  SegmentTables segments_;
  std::unique_ptr<RingStage<T>> rings_;
  EastwardStage<T> eastward_;
  DeviceTable<FourierRow> ring_rows_;
  DeviceTable<DroppingRing> dropping_rings_;
  DeviceTable<AliasedOrders> aliased_orders_;
  std::optional<Blas> blas_;
  std::list<LegendreStage<T>> legendre_;  ///< For each family.
  CoefficientStage<T> coefficients_;
  std::byte* scratch_ = nullptr;
};

}  // namespace

BufferPolicy buffer_policy() { return {.vector_series = vector_series}; }

std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, int device) {
  check_size(plan);
  return with_precision(plan.problem.dtype, [&]<class T>(T) -> std::unique_ptr<TransformStages> {
    return std::make_unique<Stages<T>>(plan, device, chosen_method());
  });
}

}  // namespace tesseral::cuda
