#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "tesseral/group.hpp"

namespace tesseral {

/// Sums c_m Re(a_lm conj(b_lm)) over the orders of each degree, with the same bits however a group's ranks divide them.
class DegreePowers {
 public:
  DegreePowers(const Group& group, const DegreeTable& table);

  /// The most fields in one call of find().
  Index capacity() const { return capacity_; }
  /// Without an `other`, b is a. Collective.
  void find(const ConstView& coefficients, const ConstView* other, Range fields, Stream stream);
  /// A sum of the last find(), for a field counted from its first.
  long double at(Index field, Index degree) const;

 private:
  using SharedWords = std::shared_ptr<std::vector<std::uint64_t>>;

  Group group_;
  const DegreeTable& table_;
  Index capacity_;
  Index to_other_ = 0;  ///< From an entry of largest_ to that of b, in the last find().
  Memory on_device_;
  SharedWords largest_;
  SharedWords sums_;
};

}  // namespace tesseral
