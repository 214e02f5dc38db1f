#pragma once

#include <array>
#include <vector>

#include "stages/rings/ring_windows.hpp"

// The tables of the fused ring kernel.
//
// A ring's cells are its own points if its length suits the FFT, and otherwise those of ring_windows.hpp. The even
// cells are the real parts of a complex *row*, and the odd ones its imaginary parts, so that fields never mix. A *slot*
// is 16 bytes of shared memory: one number of each series of a *pack*. A block takes 1, 2, 4 or 8 packs of one ring.

namespace tesseral::cuda {

inline constexpr int slot_bytes = 16;
inline constexpr int most_pack_bits = 3;
/// The slots that a thread holds in registers, while cells take the place of points.
inline constexpr int held_slots = 20;
inline constexpr int most_ring_threads = 512;

/// One pass of a row's FFT. The passes work in place, and leave the bins with their digits reversed.
struct alignas(16) FftPass {
  int radix;
  int stride;
  int first_twiddle;  ///< They are [radix - 1][stride].
  float over_stride;
};

/// Orders m and length - m, which come from the same two bins of a row.
struct alignas(8) BinPair {
  int order;  ///< The lower one.
  std::uint16_t own_place;
  std::uint16_t mirrored_place;
};

/// An order is `own` times its bin, plus `mirrored` times the conjugate of the other bin of its pair. This also turns
/// it to longitude 0, and divides out any window.
template <class T>
struct alignas(16) Untangling {
  T own_re;
  T own_im;
  T mirrored_re;
  T mirrored_im;
};

struct FftRow {
  int length = 0;
  int first_pass = 0;
  int passes = 0;
  int first_pair = 0;  ///< It has length / 2 + 1 pairs, and two untanglings for each.
};

struct alignas(16) FusedRing {
  int number;  ///< Among this rank's.
  int points;
  int orders;
  int first_segment;
  int end_segment;
  FftRow row;
  RingWindow window;  ///< It has no taps if the ring is not spread.
};

/// In the Fourier buffer, the real parts of an order on this rank's ring r are row `first + r`.
struct alignas(8) OrderRow {
  int first;
  int plane;
};

/// The slots from a block's real parts to its imaginary ones. The last term puts the two on different banks.
TESSERAL_ANYWHERE inline int plane_slots(int length, int pack_bits) {
  return ((length << pack_bits) + 7) / 8 * 8 + (pack_bits == 1 || pack_bits == 2 ? pack_bits : 4);
}
/// The slots of one pack's inputs to a window, which repeat their first at the end. Packs start on different banks.
TESSERAL_ANYWHERE inline int input_slots(int inputs, int taps, int pack_bits) {
  return (inputs + taps + 7) / 8 * 8 + (8 >> pack_bits);
}

/// Consecutive rings of a plan whose blocks have room for equally many packs.
struct RingClass {
  int first_ring = 0;
  int rings = 0;
  int longest_row = 0;
  std::array<int, most_pack_bits + 1> shared_bytes{};  ///< By the bits of the packs that a block takes.
};

template <class T>
struct RingPlan {
  /// Whether every ring of this rank fits in a block.
  static bool fits(const TransformPlan& plan, int shared_limit);

  RingPlan(const TransformPlan& plan, int shared_limit);

  std::array<RingClass, most_pack_bits + 1> classes;  ///< By the bits of their most packs.
  std::vector<FusedRing> to_coefficients;
  std::vector<FusedRing> to_grid;
  RingWindows<T> to_cells{Direction::to_coefficients};
  RingWindows<T> to_points{Direction::to_grid};
  std::vector<FftPass> passes;
  std::vector<T> twiddles;  ///< Complex.
  std::vector<BinPair> pairs;
  std::vector<Untangling<T>> untanglings;
  std::vector<OrderRow> order_rows;
};

}  // namespace tesseral::cuda
