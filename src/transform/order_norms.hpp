#pragma once

#include <memory>
#include <span>
#include <vector>

#include "comm/group_state.hpp"

namespace tesseral {

/// The mean squares of packed spectra on the CPU, in one pass. Each order is whole on one rank, so its plain sum has
/// the same bits on any mesh. Only the orders' sums are then added in fixed point.
class OrderNorms {
 public:
  /// It takes up to `capacity` fields at once.
  OrderNorms(const Group& group, const DegreeTable& table, Index capacity);

  /// Sums weights[l] c_m |a_lm|^2. Collective.
  void find(const ConstView& coefficients, std::span<const double> weights, Range fields);
  /// A sum of the last find(), for a field counted from its first.
  double at(Index field) const { return totals_[field]; }
  /// False if its squares may have left the range of a double.
  bool is_sound(Index field) const;

 private:
  Group group_;
  const DegreeTable& table_;
  std::vector<double> own_sums_;    ///< [own order][field]
  std::shared_ptr<Words> largest_;  ///< For each field, the bits of its largest sum of one order.
  std::shared_ptr<Words> words_;    ///< The high words of all fields, and then the low ones.
  std::vector<double> totals_;
  bool has_doubles_ = false;
};

}  // namespace tesseral
