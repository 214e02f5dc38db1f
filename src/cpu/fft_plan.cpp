#include "cpu/fft_plan.hpp"

#include "cpu/aligned_array.hpp"
#include "cpu/kernels.hpp"
#include "math/fft_lengths.hpp"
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

template <class T>
void plan_passes(FftPlan<T>& plan, const std::vector<Index>& radices) {
  const RootsOfUnity turn(plan.length);
  Index block = plan.length;
  for (const Index radix : radices) {
    FftPass<T> pass{radix, block / radix, {}, {}};
    for (Index j = 0; j < pass.span; ++j) {
      for (Index q = 1; q < radix; ++q) pass.twiddles.emplace_back(turn(j * q * (plan.length / block)));
    }
    for (Index k = 0; k < radix; ++k) pass.roots.emplace_back(turn((radix - k) * (plan.length / radix)));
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

// jk = (j^2 + k^2 - (k - j)^2) / 2 turns the transform into a convolution with a chirp.
template <class T>
void plan_bluestein(FftPlan<T>& plan, const Kernels& kernels) {
  const Index padded = smooth_length_from(2 * plan.length - 1);
  plan.convolution = std::make_unique<FftPlan<T>>(padded, kernels);

  const FftPlan<double> precise(padded, kernels);
  const Index lanes = kernels.f64.lanes;
  const AlignedArray<double> work(2 * padded * lanes);
  const RootsOfUnity turn(2 * plan.length);
  for (Index k = 0; k < plan.length; ++k) {
    const Precise chirp = turn(k * k);
    plan.chirp.emplace_back(chirp);
    plan.slot.push_back(static_cast<std::int32_t>(k));
    for (const Index at : {k, (padded - k) % padded}) {
      work[2 * at * lanes] = static_cast<double>(chirp.real());
      work[(2 * at + 1) * lanes] = -static_cast<double>(chirp.imag());
    }
  }
  kernels.f64.fft(precise, work.data(), {});
  for (const Index at : precise.slot) {
    plan.filter.emplace_back(std::complex(work[2 * at * lanes], work[(2 * at + 1) * lanes]) /
                             static_cast<double>(padded));
  }
}

template <class T>
Index bytes_of(const std::vector<T>& values) {
  return static_cast<Index>(values.capacity() * sizeof(T));
}

}  // namespace

template <class T>
FftPlan<T>::FftPlan(Index length, const Kernels& kernels) : length(length) {
  const std::vector<Index> radices = radices_of(length);
  if (radices.empty() || radices.back() <= max_radix) {
    plan_passes(*this, radices);
  } else {
    plan_bluestein(*this, kernels);
  }
}

template <class T>
Index FftPlan<T>::bytes() const {
  Index total = bytes_of(slot) + bytes_of(chirp) + bytes_of(filter) + (convolution ? convolution->bytes() : 0);
  for (const FftPass<T>& pass : passes) total += bytes_of(pass.twiddles) + bytes_of(pass.roots);
  return total;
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
