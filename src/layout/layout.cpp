#include "tesseral/layout.hpp"

#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/view_checks.hpp"

namespace tesseral {

Layout::Layout(Space space, Partition rows, Partition columns, int rank)
    : space_(space), rows_(std::move(rows)), columns_(std::move(columns)), rank_(rank) {
  check_between("a layout's number of blocks", Index{rows_.parts()} * columns_.parts(), 1,
                std::numeric_limits<int>::max(), Status::limit_exceeded);
  check_between("rank", rank, 0, ranks() - 1);
}

const Partition& Layout::partition(int dim) const { return resolve_dim(dim, 2) == 0 ? rows_ : columns_; }

Block Layout::block(int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  const int h = rank / columns_.parts();
  const int w = rank % columns_.parts();
  return {.offset = {rows_.offset(h), columns_.offset(w)},
          .count = {rows_.count(h), columns_.count(w)},
          .stored = {rows_.stored(h), columns_.stored(w)}};
}

}  // namespace tesseral
