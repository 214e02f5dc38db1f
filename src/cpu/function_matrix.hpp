#pragma once

#include <span>
#include <vector>

#include "cpu/kernels.hpp"

namespace tesseral::cpu {

/// One order's E_k and O_k in float64, from which the stored tables are made. Below rounding they are 0.
class FunctionMatrix {
 public:
  FunctionMatrix(const Latitudes& latitudes, const OrderTable& table, const Kernels& kernels)
      : table_(table), stride_(round_up(positions(), position_unit)), values_(table.tiles * tile_degrees * stride_) {
    kernels.tabulate(latitudes, table, values_.data(), stride_);
  }

  /// Turns them into the orthonormal Legendre functions, given cos theta by position.
  void normalize(std::span<const double> cosines) {
    for (Index i = 0; i < table_.degrees; ++i) {
      double* row = values_.data() + i * stride_;
      for (Index position = 0, end = positions(); position < end; ++position)
        row[position] *= table_.scale[i] * (i % 2 == 1 ? cosines[position] : 1);
    }
  }

  const OrderTable& table() const { return table_; }
  Index positions() const { return table_.positions(); }
  /// Step k of a parity is degree m + 2k + parity.
  Index steps(Index parity) const { return (table_.degrees + 1 - parity) / 2; }
  /// By position. The odd functions reach as far as the even ones.
  const double* function(Index parity, Index step) const { return values_.data() + (2 * step + parity) * stride_; }

 private:
  const OrderTable& table_;
  Index stride_;
  std::vector<double> values_;
};

}  // namespace tesseral::cpu
