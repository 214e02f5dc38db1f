#include "cpu/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <vector>

#include "math/fixed_point.hpp"
#include "tesseral/info.hpp"

// The kernels keep vectors in arrays, which rules out the scalable targets, and need two lanes at least.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128))
// Highway avoids its portable target on older GCCs for a fault in integer multiplication, which no kernel uses.
#define HWY_BROKEN_EMU128 0
#define HWY_TARGET_INCLUDE "cpu/kernels.cpp"

// Highway includes this file again for each instruction set, so the order below matters.
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

#include "cpu/simd/vectors-inl.hpp"
#include "cpu/simd/fft-inl.hpp"
#include "cpu/simd/rings-inl.hpp"
#include "cpu/simd/recurrence-inl.hpp"
#include "cpu/simd/legendre_batch-inl.hpp"
#include "cpu/simd/group_ends-inl.hpp"
#include "cpu/simd/legendre_group-inl.hpp"
#include "cpu/simd/single_field-inl.hpp"
#include "cpu/simd/legendre_stored-inl.hpp"
#include "cpu/simd/legendre_butterfly-inl.hpp"
#include "cpu/simd/factorize-inl.hpp"
#include "cpu/simd/degree_rows-inl.hpp"
#include "cpu/simd/packed-inl.hpp"
#include "cpu/simd/winds-inl.hpp"
#include "cpu/simd/resample-inl.hpp"
#include "cpu/simd/transpose-inl.hpp"
#include "cpu/simd/product-inl.hpp"
#include "cpu/simd/narrow-inl.hpp"
#include "cpu/simd/thin_product-inl.hpp"
#include "cpu/simd/pair_product-inl.hpp"
#include "cpu/simd/degree_sums-inl.hpp"
#include "cpu/simd/logits-inl.hpp"
// clang-format on

namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
constexpr RealKernels<T> real_kernels{
    .lanes = lanes<T>,
    .load_rings = load_rings<T>,
    .fft = fft<T>,
    .store_orders = store_orders<T>,
    .load_orders = load_orders<T>,
    .store_rings = store_rings<T>,
    .load_columns = move_columns<true, T>,
    .store_columns = move_columns<false, T>,
    .read_points = move_points<true, T>,
    .write_points = move_points<false, T>,
    .batch_to_degrees = batch_to_degrees<T>,
    .batch_to_latitudes = batch_to_latitudes<T>,
    .group_to_degrees = group_to_degrees<T>,
    .group_to_latitudes = group_to_latitudes<T>,
    .stored_to_degrees = stored_to_degrees<T>,
    .stored_to_latitudes = stored_to_latitudes<T>,
    .butterfly_to_degrees = butterfly_to_degrees<T>,
    .butterfly_to_latitudes = butterfly_to_latitudes<T>,
    .winds_to_coefficients = winds_to_coefficients<T>,
    .winds_to_sums = winds_to_sums<T>,
    .resample = resample<T>,
    .runs_to_rows = runs_to_rows<T>,
    .rows_to_runs = rows_to_runs<T>,
    .stream_row = stream_row<T>,
    .read_packed = move_packed<true, T>,
    .write_packed = move_packed<false, T>,
    .multiply = multiply<1, T>,
    .multiply_complex = multiply<2, T>,
    .transpose = transpose_tile<T>,
    .scale_lines = scale_lines<T>,
    .sum_degrees = sum_degrees<T, false>,
    .sum_cross_degrees = sum_degrees<T, true>,
    .sum_order = sum_order<T>,
};

template <class T>
constexpr LayerKernels<T> layer_kernels{widen_row<T>, narrow_row<T>, multiply_thin<T>, summarize_logit_row<T>,
                                        find_logit_gradients<T>};

constexpr Kernels kernels{
    real_kernels<float>,
    real_kernels<double>,
    strip_positions,
    grow_seeds,
    tabulate,
    pivoted_qr,
    finish_streaming,
    stream_layers,
    {layer_kernels<Float16>, layer_kernels<BFloat16>, layer_kernels<float>, layer_kernels<double>},
    can_multiply_pairs,
    multiply_pairs};

}  // namespace tesseral::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace tesseral {
namespace cpu {
namespace {

struct Target {
  const char* name;
  const Kernels* kernels;
};

std::vector<Target> supported_targets() {
  // Asked once, since a virtual machine traps each query of the processor.
  static const auto supported = hwy::SupportedTargets();
  std::vector<Target> targets;
  const auto offer = [&](const char* name, std::int64_t bit, const Kernels* kernels) {
    if (kernels != nullptr && (supported & bit) != 0) targets.push_back({name, kernels});
  };
  offer("avx512", HWY_AVX3, HWY_CHOOSE_AVX3(kernels));
  offer("avx2", HWY_AVX2, HWY_CHOOSE_AVX2(kernels));
  offer("neon", HWY_NEON, HWY_CHOOSE_NEON(kernels));
  targets.push_back({"portable", HWY_CHOOSE_FALLBACK(kernels)});
  return targets;
}

}  // namespace

const Kernels& find_kernels(std::string_view instruction_set) {
  std::string names;
  for (const Target& target : supported_targets()) {
    if (instruction_set.empty() || instruction_set == target.name) return *target.kernels;
    names += text(names.empty() ? "" : ", ", target.name);
  }
  fail(Status::unavailable, "instruction_set is \"", instruction_set, "\"; this CPU has ", names);
}

}  // namespace cpu

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Target& target : cpu::supported_targets()) names.emplace_back(target.name);
  return names;
}

}  // namespace tesseral
#endif
