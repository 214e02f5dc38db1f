#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "tesseral/group.hpp"

namespace tesseral {

/// Sums c_m |a_lm|^2 over the orders of each degree, with the same bits however a group's ranks divide them.
class DegreePowers {
 public:
  DegreePowers(const Group& group, const DegreeTable& table);

  /// The most fields in one call of find().
  Index capacity() const { return capacity_; }
  /// Collective.
  void find(const ConstView& coefficients, Range fields, Stream stream);
  /// A sum of the last find(), for a field counted from its first.
  long double at(Index field, Index degree) const;

 private:
  using SharedWords = std::shared_ptr<std::vector<std::uint64_t>>;

  Group group_;
  const DegreeTable& table_;
  Index capacity_;
  Memory on_device_;
  SharedWords largest_;
  SharedWords sums_;
};

}  // namespace tesseral
