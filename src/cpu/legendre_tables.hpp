#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/aligned_array.hpp"
#include "math/quadrature.hpp"

// The recurrence that makes the Legendre functions in float64, a tile of degrees at a time.
//
// In the terms of legendre_recurrence(), E_k = Q_2k and O_k = Q_(2k+1) / x depend on x^2 alone:
//
//     O_k = step[2k] E_k - O_(k-1),    E_(k+1) = step[2k+1] x^2 O_k - E_k.
//
// Ring pairs are numbered by position, from the equator, so the ones on which a tile matters are always the first few.

namespace tesseral::cpu {

struct Kernels;

inline constexpr Index tile_degrees = 12;
inline constexpr Index tile_steps = tile_degrees / 2;

/// Every block of positions divides this, or is a multiple of it. Arrays by position are padded to twice this.
inline constexpr Index position_unit = 96;

struct Latitudes {
  Latitudes(const std::vector<RingPair>& pairs, Index rings, DType dtype);

  Index rings;
  Index positions;
  /// Rounding x^2 moves a ring near the pole by 1e-16 / sin theta, which shows in float64 at high degrees. So from this
  /// position on, x^2 is taken as 1 + argument.
  Index polar_from;
  AlignedArray<double> argument;  ///< x^2, or -sin^2 theta from polar_from on.
};

/// Ishioka's recurrence skips the E_k. With O_k = size U_k, U_(k+1) = (slope x^2 + offset) U_k - U_(k-1).
/// Both parities are then summed against the U_k alone, and E_k = (O_k + O_(k-1)) / step[2k] is applied to the
/// coefficients. Only float64 can take that cancellation.
struct DoubleStep {
  double slope = 0;
  double offset = 0;
  double size = 0;
  double to_even = 0;  ///< 1 / step[2k]
};

/// The state (E_k, O_(k-1)) of a position at the start of its first tile.
struct Seed {
  double even = 0;
  double odd = 0;
};

struct OrderTable {
  /// The positions on which some degree matters.
  Index positions() const { return active[tiles - 1]; }

  Index order = 0;
  Index degrees = 0;
  Index tiles = 0;
  double* step = nullptr;          ///< [tiles x tile_degrees]
  double* scale = nullptr;         ///< [tiles x tile_degrees]
  std::int32_t* active = nullptr;  ///< For each tile, the positions on which it is above rounding.
  Seed* seeds = nullptr;           ///< [positions()]
};

/// One for each pair of the order's degrees.
void find_double_steps(const OrderTable& table, std::vector<DoubleStep>& steps);

/// By position. The sectoral value is even x 2^exponent, and odd is 0.
struct SeedScratch {
  AlignedArray<double> even;
  AlignedArray<double> odd;
  AlignedArray<double> exponent;
};

struct KeptOrder {
  Index order = 0;
  Index first_pair = 0;
};

/// The recurrence coefficients and seeds of some orders.
class LegendreTables {
 public:
  LegendreTables(const std::vector<RingPair>& pairs, Index rings, Index truncation, std::span<const KeptOrder> orders,
                 DType dtype, const Kernels& kernels, int threads);

  const Latitudes& latitudes() const { return latitudes_; }
  const OrderTable& operator[](Index index) const { return tables_[index]; }
  Index bytes() const;

 private:
  Latitudes latitudes_;
  std::vector<OrderTable> tables_;
  AlignedArray<double> coefficients_;
  AlignedArray<std::int32_t> active_;
  AlignedArray<Seed> seeds_;
};

}  // namespace tesseral::cpu
