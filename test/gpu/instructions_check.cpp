// Compares each instruction of cuda/kernel/instructions.cuh with plain sums on the host, on random operands. It is
// built for a GPU and for the emulator, and the two should print about the same.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "kernel/self_check.hpp"

int main() try {
  constexpr int rounds = 200;
  std::mt19937_64 random(1);
  tesseral::cuda::InstructionErrors worst;
  for (int round = 0; round < rounds; ++round) {
    // Every second round has operands of very different sizes, subnormal halves among them.
    const tesseral::cuda::InstructionErrors errors = tesseral::cuda::probe_instructions([&] {
      const int exponent = round % 2 == 0 ? 0 : std::uniform_int_distribution(-18, 8)(random);
      return std::ldexp(std::normal_distribution()(random), exponent);
    });
    worst = {std::max(worst.half_products, errors.half_products),
             std::max(worst.double_products, errors.double_products), worst.half_bias + errors.half_bias / rounds,
             worst.moves_are_right && errors.moves_are_right};
  }
  std::printf(
      "in roundings, products of halves are off by %.2f with a bias of %.2f, and of doubles by %.2f; moves are %s\n",
      worst.half_products, worst.half_bias, worst.double_products, worst.moves_are_right ? "right" : "WRONG");
  // A GPU cuts each of its 17 terms two bits below the largest one's last, and then their sum. Doubles are rounded five
  // times.
  return worst.half_products <= 17.0 / 4 + 1 && worst.double_products <= 2.5 && worst.moves_are_right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
