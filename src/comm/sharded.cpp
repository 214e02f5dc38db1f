#include "comm/sharded.hpp"

#include "base/view_checks.hpp"

namespace tesseral {

void check_pair(const Group& group, const Argument& input, const Argument& output, bool in_place, Terms& terms) {
  check_argument(group, input.name, input.view, input.view.dtype());
  check_argument(group, output.name, output.view, input.view.dtype());
  check_writable(output.name, output.view);
  if (!in_place || !same_elements(input.view, output.view))
    check_disjoint(output.name, output.view, input.name, input.view);
  terms.add("dtype", input.view.dtype());
}

int check_sharding(const Group& group, const Sharding& sharding, int ndim, Terms& terms) {
  const int dim = resolve_dim(sharding.dim, ndim);
  if (sharding.partition.parts() != group.size()) {
    fail(Status::invalid_argument, "the partition has ", sharding.partition.parts(), " parts; it must have ",
         group.size(), ", one for each rank");
  }
  terms.add("dim", dim);
  terms.add("the partition's extent", sharding.partition.extent());
  terms.add("the partition's counts, by their hash", fingerprint(sharding.partition));
  return dim;
}

void zero_padding(const Group& group, const View& part, const Sharding& along, int rank, const Execution& execution) {
  state_of(group).backend->zero(slice_of(part, along.dim, {along.partition.count(rank), along.partition.stored(rank)}),
                                execution.stream);
}

}  // namespace tesseral
