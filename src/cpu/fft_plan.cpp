#include "cpu/fft_plan.hpp"

#include <optional>

#include "cpu/aligned_array.hpp"
#include "cpu/kernels.hpp"
#include "math/roots_of_unity.hpp"

namespace tesseral::cpu {
namespace {

using Precise = std::complex<long double>;

/// Powers of two first and the largest prime last, where it needs no twiddles.
std::vector<Index> radices_of(Index length) {
  std::vector<Index> radices;
  const auto take = [&](Index radix) {
    radices.push_back(radix);
    length /= radix;
  };
  while (length % 8 == 0 && (length % 16 != 0 || length % 32 == 0)) take(8);
  while (length % 4 == 0) take(4);
  for (Index prime = 2; length > 1; ++prime) {
    while (length % prime == 0) take(prime);
  }
  return radices;
}

/// Cycles for each point of a pass, roughly, as measured with AVX2.
double direct_cost(Index radix) {
  constexpr std::array<double, 9> fixed{0, 0, 3, 4.3, 4.5, 6, 0, 7, 6.5};
  if (radix <= 8) return fixed.at(radix);
  if (radix > max_direct_radix) return HUGE_VAL;
  return 5 + 1.1 * static_cast<double>(round_up(radix / 2, direct_outputs));
}

/// How a pass is done, and its cycles for each point.
struct PassMethod {
  std::optional<Index> convolution;  ///< Its length, unless the direct sum is cheaper.
  double cost;
};

PassMethod choose_method(Index prime) {
  PassMethod best{{}, direct_cost(prime)};
  if (prime <= 8) return best;
  const auto consider = [&](Index length) {
    double cost = 5;
    for (const Index radix : radices_of(length)) cost += 2 * direct_cost(radix);
    cost = 3 + cost * static_cast<double>(length) / static_cast<double>(prime);
    if (cost < best.cost) best = {length, cost};
  };
  consider(prime - 1);
  for (Index length = round_up(2 * prime - 3, 8); length < 3 * prime; length += 8) consider(length);
  return best;
}

template <class T>
std::vector<T> waves_of(Index prime) {
  const RootsOfUnity turn(prime);
  std::vector<T> waves;
  for (Index first = 1; 2 * first < prime; first += direct_outputs) {
    for (Index k = 1; 2 * k < prime; ++k) {
      for (Index q = first; q < first + direct_outputs; ++q) waves.push_back(static_cast<T>(turn(k * q).real()));
      for (Index q = first; q < first + direct_outputs; ++q) waves.push_back(static_cast<T>(-turn(k * q).imag()));
    }
  }
  return waves;
}

/// Without `kernels`, which make Rader's filters, every prime is a direct sum.
template <class T>
void plan_passes(FftPlan<T>& plan, const Kernels* kernels) {
  const RootsOfUnity turn(plan.length);
  Index block = plan.length;
  for (const Index radix : radices_of(plan.length)) {
    FftPass<T> pass{radix, block / radix, {}, {}, {}};
    for (Index j = 0; pass.span > 1 && j < pass.span; ++j) {
      for (Index q = 1; q < radix; ++q) pass.twiddles.emplace_back(turn(j * q * (plan.length / block)));
    }
    if (const auto padded = kernels != nullptr ? choose_method(radix).convolution : std::nullopt) {
      pass.rader = std::make_shared<const RaderPlan<T>>(radix, *padded, *kernels);
      plan.scratch_size = std::max(plan.scratch_size, 2 * *padded);
    } else if (radix > 8) {
      pass.waves = waves_of<T>(radix);
    }
    block = pass.span;
    plan.passes.push_back(std::move(pass));
  }
  for (Index frequency = 0; frequency < plan.length; ++frequency) {
    Index slot = 0;
    Index digits = frequency;
    for (const FftPass<T>& pass : plan.passes) {
      slot += digits % pass.radix * pass.span;
      digits /= pass.radix;
    }
    plan.slot.push_back(static_cast<std::int32_t>(slot));
  }
}

/// Those of the first number whose powers reach every nonzero remainder, up to the one that is 1 again.
std::vector<std::int32_t> generator_powers(Index prime) {
  for (Index generator = 2;; ++generator) {
    std::vector<std::int32_t> powers{1};
    do {
      powers.push_back(static_cast<std::int32_t>(powers.back() * generator % prime));
    } while (powers.back() != 1);
    if (std::ssize(powers) == prime) return powers;
  }
}

template <class T>
Index bytes_of(const std::vector<T>& values) {
  return static_cast<Index>(values.capacity() * sizeof(T));
}

}  // namespace

double ring_cost(Index length, Index orders) {
  // The copies between the caller's arrays and the lanes, for each point, and those to the Fourier buffer, for each
  // order.
  constexpr double of_point = 20;
  constexpr double of_order = 32;
  constexpr double of_ring = 1500;
  const Index packed = length % 2 == 0 ? length / 2 : length;
  double passes = 0;
  for (const Index radix : radices_of(packed)) passes += choose_method(radix).cost;
  return of_ring + passes * static_cast<double>(packed) + of_point * static_cast<double>(length) +
         of_order * static_cast<double>(orders);
}

template <class T>
FftPlan<T>::FftPlan(Index length, const Kernels& kernels) : length(length) {
  plan_passes(*this, &kernels);
}

template <class T>
FftPlan<T>::FftPlan(Index length) : length(length) {
  plan_passes(*this, nullptr);
}

template <class T>
Index FftPlan<T>::bytes() const {
  Index total = bytes_of(slot);
  for (const FftPass<T>& pass : passes) {
    total += bytes_of(pass.twiddles) + bytes_of(pass.waves);
    if (pass.rader)
      total += pass.rader->convolution.bytes() + bytes_of(pass.rader->powers) + bytes_of(pass.rader->filter);
  }
  return total;
}

template <class T>
RaderPlan<T>::RaderPlan(Index prime, Index padded, const Kernels& kernels)
    : convolution(padded), powers(generator_powers(prime)) {
  const FftPlan<double> precise(padded);
  const Index lanes = kernels.f64.lanes;
  const AlignedArray<double> work(2 * padded * lanes);
  const RootsOfUnity turn(prime);
  // Tap k is the root to the power g^-k, for negative k too.
  for (Index k = 2 - prime; k < prime - 1; ++k) {
    const Precise root = turn(powers[(prime - 1 - k) % (prime - 1)]);
    const Index at = (k + padded) % padded;
    work[2 * at * lanes] = static_cast<double>(root.real());
    work[(2 * at + 1) * lanes] = static_cast<double>(root.imag());
  }
  kernels.f64.fft(precise, work.data(), {});
  for (const Index at : precise.slot)
    filter.emplace_back(std::complex(work[2 * at * lanes], work[(2 * at + 1) * lanes]) / static_cast<double>(padded));
}

template <class T>
RingPlan<T>::RingPlan(Index length, std::span<const Precise> shifts, const Kernels& kernels)
    : length(length), fft(length % 2 == 0 ? length / 2 : length, kernels) {
  const bool packed = length % 2 == 0;
  const RootsOfUnity turn(length);

  formulas.reserve(shifts.size());
  for (Index m = 0; m < std::ssize(shifts); ++m) {
    const Precise shift = shifts[m];
    // The even points have the spectrum (Z_m + conj Z_-m) / 2, and the odd points (Z_m - conj Z_-m) / 2i.
    const Precise odd = Precise(0, -0.5L) * turn(m);
    formulas.push_back({std::complex<T>(packed ? shift * (0.5L + odd) : shift),
                        std::complex<T>(packed ? shift * (0.5L - odd) : Precise()),
                        static_cast<std::int32_t>(m % fft.length),
                        static_cast<std::int32_t>((fft.length - m % fft.length) % fft.length)});
  }
  result_slot.reserve(length);
  for (std::int32_t k = 0; k < length; ++k)
    result_slot.push_back(packed ? 2 * fft.slot[k / 2] + k % 2 : 2 * fft.slot[k]);
}

template <class T>
Index RingPlan<T>::bytes() const {
  return fft.bytes() + bytes_of(formulas) + bytes_of(result_slot);
}

template struct FftPlan<float>;
template struct FftPlan<double>;
template struct RingPlan<float>;
template struct RingPlan<double>;

}  // namespace tesseral::cpu
