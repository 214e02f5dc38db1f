#pragma once

#include <functional>

namespace tesseral::cuda {

/// How far the instructions' results are from plain sums on the host.
struct InstructionErrors {
  /// In units of a rounding of the sum of the terms' sizes.
  double half_products = 0;
  double double_products = 0;
  /// The mean of the first, with the sign of a growth. A sum that is cut toward zero makes it negative.
  double half_bias = 0;
  bool moves_are_right = true;
};

/// Runs each instruction once on the current GPU. `draw` gives the operands, which are then rounded to their types.
InstructionErrors probe_instructions(const std::function<double()>& draw);

/// Throws Error(unavailable) unless the current GPU, which is `device`, gives known answers. It asks each GPU once.
void check_instructions(int device);

}  // namespace tesseral::cuda
