#pragma once

#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "comm/redistribution.hpp"
#include "layout/partitions.hpp"
#include "tesseral/collectives.hpp"

// What the collectives on sharded tensors share.

namespace tesseral {

/// Checks both views and that they have one dtype. With `in_place`, they may be the very same elements.
void check_pair(const Group& group, const Argument& input, const Argument& output, bool in_place, Terms& terms);

/// Checks that the sharding fits the group and a tensor of `ndim` dimensions, and returns its dimension from 0.
int check_sharding(const Group& group, const Sharding& sharding, int ndim, Terms& terms);

/// A rank's part without its padding.
template <class AnyView>
AnyView owned_entries(const AnyView& part, const Sharding& along, int rank) {
  return part.slice(along.dim, 0, along.partition.count(rank));
}

void zero_padding(const Group& group, const View& part, const Sharding& along, int rank, const Execution& execution);

}  // namespace tesseral
