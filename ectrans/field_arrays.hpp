#pragma once

#include <algorithm>
#include <climits>

#include "setup.hpp"

// How the routines read ecTrans's grid arrays and spectra.

namespace tesseral::ectrans {

/// The blocks that hold one rank's points.
class Blocks {
 public:
  Blocks(Arguments& arguments, const Resolution& resolution)
      : points_(resolution.own_points()),
        length_(arguments.integer("KPROMA", static_cast<int>(std::max<Index>(1, points_)), 1, INT_MAX)) {}

  /// An array may have more room than the blocks take.
  Array of(const Array& array) const {
    return array.first(0, (points_ + length_ - 1) / length_).first(-1, std::min(length_, points_));
  }

  /// Calls `visit(in_blocks, in_row)` with equal parts of [blocks, fields, block length] and of [fields, points].
  template <class Visit>
  void pair_up(const View& blocked, const View& rows, const Visit& visit) const {
    const Index whole = points_ / length_;
    const Index rest = points_ % length_;
    const Shape strides{length_ * rows.strides()[1], rows.strides()[0], rows.strides()[1]};
    if (whole > 0)
      visit(blocked.slice(0, 0, whole), View(rows.data(), rows.dtype(), {whole, rows.shape()[0], length_}, strides));
    if (rest > 0) visit(blocked.select(0, whole).slice(1, 0, rest), rows.slice(1, whole * length_, rest));
  }

 private:
  Index points_;
  Index length_;
};

/// The level set of each field, from an argument such as KVSETUV. It may be left out if there is one level set.
inline std::vector<int> level_owners(Arguments& arguments, const Machine& machine, const char* name,
                                     Index fields_if_absent, std::optional<Index> count = {}) {
  if (auto owners = arguments.indices(name, machine.level_sets(), count)) return *owners;
  if (fields_if_absent > 0 && machine.level_sets() > 1)
    stop(name, " is missing, and there are ", machine.level_sets(), " level sets");
  return std::vector<int>(fields_if_absent);
}

/// Room for a few fields at a time, for the calls of the library that need each field in one row.
class FieldRows {
 public:
  static constexpr Index capacity = 16;

  /// `length` counts reals.
  FieldRows(Index fields, Index length, DType dtype) : numbers_({std::min(fields, capacity), length}, dtype) {}

  View reals(Index fields) { return numbers_.view().slice(0, 0, fields); }
  View complex(Index fields) {
    return {numbers_.view().data(), complex_of(numbers_.dtype()), {fields, numbers_.shape()[1] / 2}};
  }

 private:
  Tensor numbers_;
};

inline void clear(const View& array) {
  const double zero = 0;
  Shape strides;
  while (strides.size() < array.ndim()) strides.push_back(0);
  copy({&zero, array.dtype(), array.shape(), strides}, array);
}

}  // namespace tesseral::ectrans
