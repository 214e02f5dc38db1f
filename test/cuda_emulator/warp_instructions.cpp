// The instructions that a warp runs together. Each gathers whole matrices from the lanes' registers, by the formulas of
// the PTX manual's sections on mma and ldmatrix, where lane 4 g + t is thread t of group g.

#include <bit>
#include <cmath>
#include <cstring>

#include "block_state.hpp"
#include "machine.hpp"
#include "tesseral/narrow_floats.hpp"

namespace emulator {
namespace {

using HalfValues = std::array<float, 1U << 16U>;

HalfValues widen_all_halves() noexcept {
  HalfValues values{};
  for (std::size_t bits = 0; bits < values.size(); ++bits)
    values[bits] = std::bit_cast<tesseral::Float16>(static_cast<std::uint16_t>(bits));
  return values;
}

const HalfValues all_halves = widen_all_halves();

template <class Offer>
const Offer& offer_of(const Offers& offers, int lane) {
  return *static_cast<const Offer*>(offers[lane]);
}

/// Sets each lane's d to `rounded` of its sum with a b.
template <class Operands, int Terms, class Rounded>
void add_product(const Offers& offers, const double (&a)[16][Terms], const double (&b)[Terms][8],
                 const Rounded& rounded) {
  for (int row = 0; row < 16; ++row) {
    double sums[8] = {};
    for (int k = 0; k < Terms; ++k) {
      for (int column = 0; column < 8; ++column) sums[column] += a[row][k] * b[k][column];
    }
    for (int column = 0; column < 8; ++column) {
      auto& d = offer_of<Operands>(offers, 4 * (row % 8) + column / 2).d[row / 8 * 2 + column % 2];
      d = rounded(sums[column] + d);
    }
  }
  note_matrix_instruction(16 * 8 * Terms);
}

void multiply_halves(const Offers& offers) {
  double a[16][16];
  double b[16][8];
  for (int lane = 0; lane < lanes; ++lane) {
    const auto& own = offer_of<HalfOperands>(offers, machine().swaps_matrix_lanes ? lane ^ 4 : lane);
    const int g = lane / 4;
    const int t = lane % 4;
    for (int i = 0; i < 8; ++i)
      a[g + i / 2 % 2 * 8][2 * t + i % 2 + i / 4 * 8] = from_half(own.a[i / 2] >> 16 * (i % 2));
    for (int i = 0; i < 4; ++i) b[2 * t + i % 2 + i / 2 * 8][g] = from_half(own.b[i / 2] >> 16 * (i % 2));
  }
  // A tensor core cuts its sum toward zero.
  add_product<HalfOperands>(offers, a, b, [](double sum) {
    return static_cast<float>(std::bit_cast<double>(std::bit_cast<std::uint64_t>(sum) >> 29U << 29U));
  });
}

void multiply_doubles(const Offers& offers) {
  double a[16][4];
  double b[4][8];
  for (int lane = 0; lane < lanes; ++lane) {
    const auto& own = offer_of<DoubleOperands>(offers, lane);
    for (int i = 0; i < 2; ++i) a[lane / 4 + 8 * i][lane % 4] = own.a[i];
    b[lane % 4][lane / 4] = own.b;
  }
  add_product<DoubleOperands>(offers, a, b, std::identity());
}

struct Shuffle {
  const void* value;
  void* result;
  int bytes;
  int mask;
};

void shuffle(const Offers& offers) {
  for (int lane = 0; lane < lanes; ++lane) {
    const auto& own = offer_of<Shuffle>(offers, lane);
    std::memcpy(own.result, offer_of<Shuffle>(offers, lane ^ own.mask).value, own.bytes);
  }
}

struct MatrixRow {
  std::uint32_t* matrices;
  std::array<std::uint16_t, 8> halves;
  bool transposes;
};

void deal_matrices(const Offers& offers) {
  for (int lane = 0; lane < lanes; ++lane) {
    const auto& own = offer_of<MatrixRow>(offers, lane);
    for (int matrix = 0; matrix < 4; ++matrix) {
      const auto entry = [&](int row, int column) -> std::uint32_t {
        if (own.transposes) std::swap(row, column);
        return offer_of<MatrixRow>(offers, 8 * matrix + row).halves[column];
      };
      own.matrices[matrix] = entry(lane / 4, 2 * (lane % 4)) | entry(lane / 4, 2 * (lane % 4) + 1) << 16U;
    }
  }
}

}  // namespace

std::uint32_t to_half(float value) { return std::bit_cast<std::uint16_t>(tesseral::Float16(value)); }
float from_half(std::uint32_t bits) { return all_halves[bits & 0xffffU]; }

void from_lane_xor(const void* value, void* result, int bytes, int mask, int site) {
  const Shuffle own{value, result, bytes, mask};
  meet_warp(&own, shuffle, site);
}

void load_matrices(std::uint32_t* matrices, int row, bool transposes, int site) {
  MatrixRow own{matrices, {}, transposes};
  std::memcpy(own.halves.data(), access_shared(row, 16, 16, false, site), 16);
  meet_warp(&own, deal_matrices, site);
}

void multiply_add(const HalfOperands& operands, int site) { meet_warp(&operands, multiply_halves, site); }
void multiply_add(const DoubleOperands& operands, int site) { meet_warp(&operands, multiply_doubles, site); }

}  // namespace emulator
