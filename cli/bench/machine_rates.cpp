#include "bench/machine_rates.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#define HWY_TARGET_INCLUDE "bench/machine_rates.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "tesseral/detail/dispatch.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tesseral::cli::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns how many it did. The chains outnumber the latency times the ports of any core.
template <class T>
double run_multiply_adds(T& seed) {
  constexpr int chains = 14;
  constexpr int steps = 200000;
  const hn::ScalableTag<T> tag;
  const auto factor = hn::Set(tag, seed);
  hn::Vec<decltype(tag)> sums[chains];
  for (int i = 0; i < chains; ++i) sums[i] = hn::Set(tag, seed + static_cast<T>(i));
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 14
    for (auto& sum : sums) sum = hn::MulAdd(factor, factor, sum);
  }
  for (const auto& sum : sums) seed += hn::GetLane(sum);
  return double{chains} * steps * static_cast<double>(hn::Lanes(tag));
}

double probe(bool single, volatile double& sink) {
  const auto run = [&](auto seed) {
    const double done = run_multiply_adds(seed);
    sink = seed;
    return done;
  };
  return single ? run(static_cast<float>(sink)) : run(static_cast<double>(sink));
}

}  // namespace tesseral::cli::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tesseral::cli {
namespace {

HWY_EXPORT(probe);

/// `work` returns how much it did.
template <class Work>
double best_rate(int tries, const Work& work) {
  double best = 0;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double done = work();
    best = std::max(best, done / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

double multiply_add_rate(DType dtype) {
  return best_rate(20, [dtype] {
    volatile double sink = 1;
    return HWY_DYNAMIC_DISPATCH(probe)(by_precision(dtype, true, false), sink);
  });
}

double copy_bandwidth(Index bytes) {
  const auto size = static_cast<std::size_t>(std::clamp<Index>(bytes, 1 << 16, 1 << 28));
  const std::vector<char> source(size, 1);
  std::vector<char> target(size);
  // Through a volatile pointer, the copy cannot be left out.
  char* volatile to = target.data();
  return best_rate(4, [&] {
    std::memcpy(to, source.data(), size);
    return 2 * static_cast<double>(size);
  });
}

}  // namespace tesseral::cli
#endif
