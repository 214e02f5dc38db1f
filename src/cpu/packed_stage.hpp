#pragma once

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {

/// Between the spectral buffer, which is [coefficient][series] in the caller's own order, and packed arrays.
template <class T>
class PackedStage {
 public:
  PackedStage(const TransformPlan& plan, const Kernels& kernels)
      : kernels_(kernels.of<T>()), count_(plan.schedule.coefficient_block.count[0]), threads_(plan.threads) {}

  void move(Direction direction, const CoefficientFields& coefficients, T* spectral) const {
    // A strip of the buffer stays in the first-level cache.
    const Index strip = round_up(Index{16 << 10} / (coefficients.size() * Index{2 * sizeof(T)}), 8);
    const auto kernel = direction == Direction::to_grid ? kernels_.read_packed : kernels_.write_packed;
    parallel_for(threads_, ceil_div(count_, strip), 16, [&](Index index, int) {
      kernel({coefficients.arrays, spectral, {index * strip, std::min(count_, (index + 1) * strip)}, 2 * strip});
    });
  }

 private:
  const RealKernels<T>& kernels_;
  Index count_;
  int threads_;
};

}  // namespace tesseral::cpu
