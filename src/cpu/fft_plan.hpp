#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral::cpu {

struct Kernels;

/// The largest prime whose pass may be a direct sum.
inline constexpr Index max_direct_radix = 127;
/// The pairs of outputs that such a sum holds in registers.
inline constexpr Index direct_outputs = 3;

template <class T>
struct RaderPlan;

/// One decimation-in-frequency pass over blocks of radix x span points.
template <class T>
struct FftPass {
  Index radix = 0;
  Index span = 0;
  std::vector<std::complex<T>> twiddles;  ///< [span][radix - 1]
  /// For a direct sum of a prime above 7: [block of outputs][pair of inputs][cosine, sine][output of the block].
  std::vector<T> waves;
  std::shared_ptr<const RaderPlan<T>> rader;  ///< In its place, where that is cheaper.
};

/// A forward complex FFT, in place, whose result is left in a scrambled order.
template <class T>
struct FftPlan {
  FftPlan(Index length, const Kernels& kernels);
  /// With direct sums for all primes.
  explicit FftPlan(Index length);

  /// Complex numbers of work space for each lane.
  Index work_size() const { return length + scratch_size; }
  Index bytes() const;

  Index length;
  Index scratch_size = 0;
  std::vector<FftPass<T>> passes;
  std::vector<std::int32_t> slot;  ///< Where each frequency ends up.
};

/// Rader's algorithm: numbered by the powers of a generator g, the transform of a prime p is a cyclic convolution of
/// length p - 1. Zeros pad it where that length has no fast FFT.
template <class T>
struct RaderPlan {
  RaderPlan(Index prime, Index padded, const Kernels& kernels);

  FftPlan<T> convolution;
  std::vector<std::int32_t> powers;     ///< g^k modulo p, for k from 0 to p - 1.
  std::vector<std::complex<T>> filter;  ///< The spectrum of the roots of unity, over the convolution's length.
};

/// F_m = direct Z[bin] + mirrored conj(Z[mirror]), where Z is the complex FFT of the ring.
template <class T>
struct OrderFormula {
  std::complex<T> direct;
  std::complex<T> mirrored;
  std::int32_t bin = 0;
  std::int32_t mirror = 0;
};

/// The cycles that a vector of rings takes, roughly.
double ring_cost(Index length, Index orders);

/// The real FFT of rings of one length. An even ring is packed into half as many complex numbers. Rings are never
/// paired, since one would then leak into the other.
template <class T>
struct RingPlan {
  /// `shifts` has exp(-i m first_longitude) for each order.
  RingPlan(Index length, std::span<const std::complex<long double>> shifts, const Kernels& kernels);

  /// Vectors of work space. The few spare ones put neighbouring batches in different cache sets.
  Index work_size() const { return 2 * fft.work_size() + 4; }
  Index bytes() const;

  Index length;
  FftPlan<T> fft;
  std::vector<OrderFormula<T>> formulas;  ///< For each order, past the Nyquist limit too.
  std::vector<std::int32_t> result_slot;  ///< The vector that holds each point after the FFT towards the grid.
};

}  // namespace tesseral::cpu
