#pragma once

#include <array>
#include <vector>

namespace tesseral {

enum class Operation { analysis, adjoint_analysis, synthesis, adjoint_synthesis };

/// Every stage is a linear map, and runs either as itself or as its transpose.
enum class Direction { to_coefficients, to_grid };

constexpr Direction direction_of(Operation operation) {
  const bool to_grid = operation == Operation::synthesis || operation == Operation::adjoint_analysis;
  return to_grid ? Direction::to_grid : Direction::to_coefficients;
}

constexpr Operation adjoint_of(Operation operation) {
  if (operation == Operation::analysis) return Operation::adjoint_analysis;
  if (operation == Operation::adjoint_analysis) return Operation::analysis;
  return operation == Operation::synthesis ? Operation::adjoint_synthesis : Operation::synthesis;
}

/// One T for each operation.
template <class T>
struct ByOperation {
  const T& operator[](Operation operation) const {
    if (operation == Operation::analysis) return analysis;
    if (operation == Operation::adjoint_analysis) return adjoint_analysis;
    return operation == Operation::synthesis ? synthesis : adjoint_synthesis;
  }
  template <class Make>
  auto map(const Make& make) const -> ByOperation<decltype(make(std::declval<const T&>()))> {
    return {make(analysis), make(adjoint_analysis), make(synthesis), make(adjoint_synthesis)};
  }

  T analysis;
  T adjoint_analysis;
  T synthesis;
  T adjoint_synthesis;
};

inline constexpr ByOperation<Operation> all_operations{Operation::analysis, Operation::adjoint_analysis,
                                                       Operation::synthesis, Operation::adjoint_synthesis};

/// The factors of the two spectra that go with a wind.
struct WindScaling {
  std::vector<double> degree;
  std::array<double, 2> component{};  ///< For the vorticity and the divergence.
};

/// The diagonal factors around the Legendre sums. They are all that tells an operation from the other one's adjoint.
struct Scaling {
  std::vector<double> pair;
  /// In its place beside folded orders, which lack the factor of half a ring's length that two FFTs would give.
  std::vector<double> folded_pair;
  std::vector<double> order;
  std::vector<double> degree;  ///< For scalars.
  WindScaling winds;
  WindScaling gradients;  ///< A gradient is the wind whose velocity potential is the scalar.
  /// Whether the problem's resampling takes the place of `pair`, on the orders that it covers.
  bool resamples = false;
};

}  // namespace tesseral
