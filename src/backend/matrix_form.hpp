#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "tesseral/view.hpp"

namespace tesseral {

/// A matrix as BLAS describes it.
struct MatrixForm {
  bool row_major = true;
  int leading = 1;  ///< The stride between rows if row-major, and otherwise between columns.
};

/// Empty if BLAS cannot read the matrix where it lies.
inline std::optional<MatrixForm> matrix_form(const ConstView& matrix) {
  for (const int fast : {1, 0}) {
    const Index run = std::max<Index>(1, matrix.shape()[fast]);
    const Index leading = matrix.shape()[1 - fast] > 1 ? matrix.strides()[1 - fast] : run;
    if ((run == 1 || matrix.strides()[fast] == 1) && leading >= run && leading <= std::numeric_limits<int>::max()) {
      return MatrixForm{fast == 1, static_cast<int>(leading)};
    }
  }
  return std::nullopt;
}

}  // namespace tesseral
