#pragma once

#include "comm/agreement.hpp"
#include "comm/redistribution.hpp"
#include "layout/partitions.hpp"
#include "tesseral/collectives.hpp"

// What the collectives on sharded tensors share.

namespace tesseral {

/// An argument of a collective, with the name that errors give it.
struct Named {
  const char* name;
  const ConstView& view;
};

/// Checks both views and that they have one dtype. With `in_place`, they may be the very same elements.
void check_pair(const Group& group, Named input, Named output, bool in_place, Terms& terms);

/// Checks that the sharding fits the group and a tensor of `ndim` dimensions, and returns its dimension from 0.
int check_sharding(const Group& group, const Sharding& sharding, int ndim, Terms& terms);

inline Shape with_extent(Shape shape, int dim, Index extent) {
  shape[dim] = extent;
  return shape;
}

/// A rank's part without its padding.
inline ConstView owned_entries(const ConstView& part, const Sharding& along, int rank) {
  return part.slice(along.dim, 0, along.partition.count(rank));
}

void zero_padding(const Group& group, const View& part, const Sharding& along, int rank, const Execution& execution);

}  // namespace tesseral
