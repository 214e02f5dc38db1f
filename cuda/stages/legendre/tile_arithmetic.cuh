#pragma once

#include "kernel/instructions.cuh"
#include "stages/legendre/tile_plan.hpp"

// A warp's products with one tile of the table, on tensor cores, in two arithmetics of one shape.
//
// The warp has 32 columns. Lane 4 g + t has four of them, which are rows g and g + 8 of two matrix products, and of
// those the terms 2 t and 2 t + 1 of each eight. It gets the outputs 2 t and 2 t + 1 of each eight.

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small indices, which are cheaper in 32 bits.
namespace tesseral::cuda {

inline constexpr int lane_columns = 4;

/// A lane's sums for one tile, as [eight outputs][product][register].
template <class Real, int Tile>
struct TileSums {
  TESSERAL_DEVICE Real at(int eight, int output, int column) const {
    return parts[eight][column / 2][column % 2 * 2 + output];
  }

  Real parts[Tile / 8][2][4] = {};
};

/// Float32's accuracy from halves. Each factor is the sum of two, and three of the four products are taken.
///
/// A tensor core cuts its sums toward zero, so it adds only one tile's terms, and those partial sums are added in
/// ordinary float32. Each column's terms of a tile have their own power of two, which keeps any field within a half's
/// range and keeps the fields apart.
class SplitHalves {
 public:
  using Real = float;
  static constexpr int tile = split_tile;
  static constexpr int tile_bytes = tile * tile * 4;
  /// The terms that an object holds.
  static constexpr int held_terms = tile;

  /// A tile is [high, low][degree / 8][position / 8][degree % 8][position % 8].
  static TESSERAL_DEVICE void put(std::byte* table, int degree, int position, double value) {
    auto* const high =
        reinterpret_cast<std::uint16_t*>(table) + (degree / 8 * 4 + position / 8) * 64 + degree % 8 * 8 + position % 8;
    const double scaled = value * table_scale;
    const std::uint32_t rounded = to_halves(static_cast<float>(scaled), 0);
    store(high, static_cast<std::uint16_t>(rounded));
    store(high + tile * tile,
          static_cast<std::uint16_t>(to_halves(static_cast<float>(scaled - from_halves(rounded)[0]), 0)));
  }

  TESSERAL_DEVICE explicit SplitHalves(const float (&terms)[tile / 4][lane_columns]) {
    // Two columns share a shuffle, since only their largest terms' exponents matter.
    unsigned exponents[lane_columns / 2];
    TESSERAL_UNROLL()
    for (int j = 0; j < lane_columns / 2; ++j) {
      // The least whose scale is a float.
      float largest[2] = {0x1p-113F, 0x1p-113F};
      TESSERAL_UNROLL()
      for (int i = 0; i < tile / 2; ++i) largest[i % 2] = fmaxf(largest[i % 2], fabsf(terms[i / 2][2 * j + i % 2]));
      exponents[j] = same_bits<unsigned>(largest[0]) >> 16U | (same_bits<unsigned>(largest[1]) & 0xffff0000U);
      exponents[j] = larger_shorts(exponents[j], from_lane_xor(exponents[j], 1));
      exponents[j] = larger_shorts(exponents[j], from_lane_xor(exponents[j], 2));
    }
    TESSERAL_UNROLL()
    for (int c = 0; c < lane_columns; ++c) {
      const unsigned exponent = exponents[c / 2] << (c % 2 == 0 ? 16U : 0U) & 0x7f800000U;
      // It takes the largest to between 2^14 and 2^15.
      const auto scale = same_bits<float>(((254U + 14) << 23U) - exponent);
      unscale_[c] = same_bits<float>(exponent) * (0x1p-14F / table_scale);
      TESSERAL_UNROLL()
      for (int i = 0; i < tile / 8; ++i) {
        const float first = scale * terms[2 * i][c];
        const float second = scale * terms[2 * i + 1][c];
        const std::uint32_t rounded = high_[c / 2][i / 2][c % 2 + i % 2 * 2] = to_halves(first, second);
        low_[c / 2][i / 2][c % 2 + i % 2 * 2] =
            to_halves(first - from_halves(rounded)[0], second - from_halves(rounded)[1]);
      }
    }
  }

  /// With `IsRough`, only the high halves count, which have the digits of TF32.
  template <bool ToDegrees, bool IsRough>
  TESSERAL_DEVICE void add_tile(int table, int /*first_term*/, TileSums<float, tile>& sums) const {
    const int lane = thread_index() % warp_lanes;
    const int row = table + 16 * (lane % 8) + lane / 8 * (ToDegrees ? 128 : 512);
    TESSERAL_UNROLL()
    for (int eight = 0; eight < tile / 8; ++eight) {
      if (eight == 2) separate();
      std::uint32_t high[4];
      std::uint32_t low[4];
      load_matrices<!ToDegrees>(high, row + eight * (ToDegrees ? 512 : 128));
      if constexpr (!IsRough) load_matrices<!ToDegrees>(low, row + eight * (ToDegrees ? 512 : 128) + tile_bytes / 2);
      TESSERAL_UNROLL()
      for (int j = 0; j < 2; ++j) {
        float part[4] = {};
        // The small products go first, so that only the last two cuts matter.
        if constexpr (!IsRough) {
          TESSERAL_UNROLL()
          for (int s = 0; s < 2; ++s) {
            multiply_add(part, low_[j][s], high[2 * s], high[2 * s + 1]);
            multiply_add(part, high_[j][s], low[2 * s], low[2 * s + 1]);
          }
        }
        TESSERAL_UNROLL()
        for (int s = 0; s < 2; ++s) multiply_add(part, high_[j][s], high[2 * s], high[2 * s + 1]);
        TESSERAL_UNROLL()
        for (int i = 0; i < 4; ++i) sums.parts[eight][j][i] += unscale_[2 * j + i / 2] * part[i];
      }
    }
  }

 private:
  /// It keeps the low halves of the functions that matter out of the subnormals.
  static constexpr float table_scale = 512;

  std::uint32_t high_[2][2][4];  ///< [product][sixteen terms][register]
  std::uint32_t low_[2][2][4];
  float unscale_[lane_columns];
};

class Doubles {
 public:
  using Real = double;
  static constexpr int tile = precise_tile;
  static constexpr int tile_bytes = tile * tile * 8;
  static constexpr int held_terms = 8;

  static TESSERAL_DEVICE void put(std::byte* table, int degree, int position, double value) {
    store(reinterpret_cast<double*>(table + offset_of(degree, position)), value);
  }

  TESSERAL_DEVICE explicit Doubles(const double (&terms)[held_terms / 4][lane_columns]) {
    std::memcpy(terms_, terms, sizeof(terms_));
  }

  template <bool ToDegrees, bool IsRough>
  TESSERAL_DEVICE void add_tile(int table, int first_term, TileSums<double, tile>& sums) const {
    const int term = first_term + 2 * (thread_index() % 4);
    const int output = thread_index() % warp_lanes / 4;
    TESSERAL_UNROLL()
    for (int eight = 0; eight < tile / 8; ++eight) {
      Pack<double> functions;
      if constexpr (ToDegrees) {
        functions = load_shared<Pack<double>>(table + offset_of(output, term) + offset_of(8 * eight, 0));
      } else {
        functions[0] = load_shared<double>(table + offset_of(term, output) + offset_of(0, 8 * eight));
        functions[1] = load_shared<double>(table + offset_of(term + 1, output) + offset_of(0, 8 * eight));
      }
      TESSERAL_UNROLL()
      for (int k = 0; k < 4; ++k) {
        const int column = k % 2 * 2;
        multiply_add(sums.parts[eight][k % 2], terms_[k / 2][column], terms_[k / 2][column + 1], functions[k / 2]);
      }
    }
  }

 private:
  /// A tile is squares of 8 by 8. Their swizzle lets both directions read without bank conflicts.
  static TESSERAL_DEVICE int offset_of(unsigned degree, unsigned position) {
    return 8 * static_cast<int>((degree / 8 * 2 + position / 8) * 64 +
                                ((degree % 8 * 8 + position % 8) ^ (degree % 8 / 2 * 4)));
  }

  double terms_[held_terms / 4][lane_columns];
};

}  // namespace tesseral::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
