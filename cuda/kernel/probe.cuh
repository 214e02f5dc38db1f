#pragma once

#include "kernel/launch.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small indices, which are cheaper in 32 bits.
namespace tesseral::cuda {

/// Plain row-major matrices for ProbeInstructions. The halves are in their bits.
struct alignas(16) ProbeOperands {
  std::uint16_t a[16][16];
  std::uint16_t b[16][16];  ///< Its columns 0 to 7 and 8 to 15 are two factors.
  float c[16][8];
  double wide_a[16][4];
  double wide_b[4][8];
  double wide_c[16][8];
};

struct ProbeResults {
  float products[2][16][8];  ///< c + a b
  double wide_product[16][8];
  /// Row 0 of c after copies of 4, 8 and 16 bytes, of which every second one is of zeros.
  float copied[3][8];
  double traded[2][warp_lanes];  ///< The first entries of wide_c, from the lanes that differ in bit 0, and in bit 4.
};

/// One warp runs each instruction of instructions.cuh, with the layouts that its comments state.
struct ProbeInstructions {
  static constexpr int most_threads = warp_lanes;
  static constexpr int resident_blocks = 1;
  static constexpr int matrix_bytes = sizeof(ProbeOperands::a);
  static constexpr int shared_bytes = 2 * matrix_bytes + sizeof(ProbeResults::copied);

  TESSERAL_DEVICE void operator()() const {
    const int lane = thread_index();
    const int g = lane / 4;
    const int t = lane % 4;
    start_copy<16>(16 * lane, &given->a[lane / 2][lane % 2 * 8], true);
    start_copy<16>(matrix_bytes + 16 * lane, &given->b[lane / 2][lane % 2 * 8], true);
    if (lane < 8) start_copy<4>(2 * matrix_bytes + 4 * lane, &given->c[0][lane], lane % 2 == 0);
    if (lane < 4) start_copy<8>(2 * matrix_bytes + 32 + 8 * lane, &given->c[0][2 * lane], lane % 2 == 0);
    if (lane < 2) start_copy<16>(2 * matrix_bytes + 64 + 16 * lane, &given->c[0][4 * lane], lane % 2 == 0);
    finish_copies();
    sync_block();
    if (lane < 24) store(&results->copied[lane / 8][lane % 8], load_shared<float>(2 * matrix_bytes + 4 * lane));
    std::uint32_t a[4];
    std::uint32_t b[4];
    const int row = lane % 16 * 32 + lane / 16 * 16;
    load_matrices<false>(a, row);
    load_matrices<true>(b, matrix_bytes + row);
    for (std::uint32_t& halves : a) halves = to_halves(from_halves(halves)[0], from_halves(halves)[1]);
    float sums[2][4];
    double wide_sums[4];
    TESSERAL_UNROLL()
    for (int i = 0; i < 4; ++i) {
      sums[0][i] = sums[1][i] = load(&given->c[g + i / 2 * 8][2 * t + i % 2]);
      wide_sums[i] = load(&given->wide_c[g + i / 2 * 8][2 * t + i % 2]);
    }
    multiply_add(sums[0], a, b[0], b[1]);
    multiply_add(sums[1], a, b[2], b[3]);
    multiply_add(wide_sums, load(&given->wide_a[g][t]), load(&given->wide_a[g + 8][t]), load(&given->wide_b[t][g]));
    TESSERAL_UNROLL()
    for (int i = 0; i < 4; ++i) {
      store(&results->products[0][g + i / 2 * 8][2 * t + i % 2], sums[0][i]);
      store(&results->products[1][g + i / 2 * 8][2 * t + i % 2], sums[1][i]);
      store(&results->wide_product[g + i / 2 * 8][2 * t + i % 2], wide_sums[i]);
    }
    const double own = look_up(&given->wide_c[lane / 8][lane % 8]);
    store(&results->traded[0][lane], from_lane_xor(own, 1));
    store(&results->traded[1][lane], from_lane_xor(own, 16));
  }

  const ProbeOperands* given;
  ProbeResults* results;
};

}  // namespace tesseral::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
