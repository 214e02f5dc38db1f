#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral::cpu {

struct Kernels;

/// Lengths with a larger prime factor go through Bluestein's convolution, which is cheaper from about here on.
inline constexpr Index max_radix = 89;

/// One decimation-in-frequency pass over blocks of radix x span points.
template <class T>
struct FftPass {
  Index radix = 0;
  Index span = 0;
  std::vector<std::complex<T>> twiddles;  ///< [span][radix - 1]
  std::vector<std::complex<T>> roots;     ///< exp(2 pi i k / radix), for the general odd butterfly.
};

/// A forward complex FFT, in place, whose result is left in a scrambled order.
template <class T>
struct FftPlan {
  FftPlan(Index length, const Kernels& kernels);

  /// Complex numbers of work space for each lane.
  Index work_size() const { return convolution ? 2 * convolution->length : length; }
  Index bytes() const;

  Index length;
  std::vector<FftPass<T>> passes;
  std::vector<std::int32_t> slot;  ///< Where each frequency ends up.

  // For Bluestein's algorithm, in place of passes.
  std::unique_ptr<FftPlan> convolution;
  std::vector<std::complex<T>> chirp;
  std::vector<std::complex<T>> filter;  ///< The spectrum of the conjugate chirp, over the convolution's length.
};

/// F_m = direct Z[bin] + mirrored conj(Z[mirror]), where Z is the complex FFT of the ring.
template <class T>
struct OrderFormula {
  std::complex<T> direct;
  std::complex<T> mirrored;
  std::int32_t bin = 0;
  std::int32_t mirror = 0;
};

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
