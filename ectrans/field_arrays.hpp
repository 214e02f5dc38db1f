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

inline void clear(const View& array) {
  const double zero = 0;
  Shape strides;
  while (strides.size() < array.ndim()) strides.push_back(0);
  copy({&zero, array.dtype(), array.shape(), strides}, array);
}

}  // namespace tesseral::ectrans
