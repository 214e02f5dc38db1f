#pragma once

#include <vector>

#include "schedule/schedule.hpp"
#include "tesseral/export.h"

// The eastward derivative of order m on a ring is i m F_m / (radius cos(latitude)). On a pole, only order 1 has one,
// and it is the northward derivative turned by a quarter.

namespace tesseral {

/// The series of the Fourier buffer that an eastward derivative is made from.
struct EastwardSource {
  int values = 0;
  int northward = 0;  ///< Read only on a pole.
};

struct EastwardRing {
  double factor = 0;  ///< 1 / (radius cos(latitude)), or on a pole the sign of the turn.
  bool is_pole = false;
};

/// For each ring whose FFT this rank computes.
inline std::vector<EastwardRing> eastward_rings(const Problem& problem, Range rings) {
  std::vector<EastwardRing> factors;
  for (Index ring = rings.begin; ring < rings.end; ++ring) {
    const Index pair = problem.pair_of(ring);
    const bool is_north = (ring == pair) != problem.grid.options().south_first;
    if (problem.pairs[pair].sin == 0) {
      factors.push_back({is_north ? -1.0 : 1.0, true});
    } else {
      factors.push_back({static_cast<double>(1 / (problem.radius * problem.pairs[pair].sin)), false});
    }
  }
  return factors;
}

/// One order on one ring. The derivatives have a Fourier buffer of their own, with the same rows.
template <class T>
class EastwardOrder {
 public:
  TESSERAL_ANYWHERE EastwardOrder(const FourierRow& row, Index order, Index ring, const EastwardRing& factors,
                                  T* fourier, Index summed, T* derived, Index derivatives)
      : from_(fourier + (row.offset + ring - row.rings.begin) * summed),
        to_(derived + (row.offset + ring - row.rings.begin) * derivatives),
        from_plane_(row.plane * summed),
        to_plane_(row.plane * derivatives),
        factor_(static_cast<T>(factors.factor * static_cast<double>(factors.is_pole && order != 1 ? 0 : order))),
        is_pole_(factors.is_pole) {}

  /// Towards the grid it writes `count` derivatives, whose sources follow each other. The transpose adds to those.
  template <bool ToGrid>
  TESSERAL_ANYWHERE void apply(Index derivative, const EastwardSource& source, Index count = 1) const {
    T* real = from_ + (is_pole_ ? source.northward : source.values);
    T* imaginary = real + from_plane_;
    T* derived_real = to_ + derivative;
    T* derived_imaginary = derived_real + to_plane_;
    const T factor = factor_;
    for (Index i = 0; i < count; ++i) {
      if constexpr (ToGrid) {
        derived_real[i] = -factor * imaginary[i];
        derived_imaginary[i] = factor * real[i];
      } else {
        real[i] += factor * derived_imaginary[i];
        imaginary[i] -= factor * derived_real[i];
      }
    }
  }

 private:
  T* from_;
  T* to_;
  Index from_plane_;
  Index to_plane_;
  T factor_;
  bool is_pole_;
};

}  // namespace tesseral
