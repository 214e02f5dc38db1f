#include "tesseral/scatter.hpp"

#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "comm/redistribution.hpp"
#include "transform/blocks.hpp"

namespace tesseral {
namespace {

/// Between whole fields on the root and the ranks' blocks. Only owned entries travel.
class RootRouting final : public Routing {
 public:
  RootRouting(const Group& group, const Layout& layout, const ConstView& whole, const ConstView& block, int root,
              bool scatters)
      : group_(group), layout_(layout), whole_(whole), block_(block), root_(root), scatters_(scatters) {}

  Piece outgoing(int peer) const override { return scatters_ ? in_whole(peer) : in_block(peer); }
  Piece incoming(int peer) const override { return scatters_ ? in_block(peer) : in_whole(peer); }

  void run(const char* call, const Execution& execution) const {
    const Redistribution copies(group_, block_.dtype(), Arrival::copy, execution);
    agree_on_call(group_, call, [&](Terms& terms) {
      check(terms);
      copies.reserve(*this);
    });
    copies.run(*this);
  }

 private:
  Piece in_whole(int peer) const {
    return group_.rank() == root_ ? Piece(part_of(whole_, layout_.block(peer))) : Piece();
  }
  Piece in_block(int peer) const {
    return peer == root_ ? Piece(owned_part(block_, layout_.block(group_.rank()))) : Piece();
  }

  void check(Terms& terms) const {
    check_between("root", root_, 0, group_.size() - 1);
    if (layout_.ranks() != group_.size()) {
      fail(Status::invalid_argument, "layout has ", layout_.ranks(), " blocks; the mesh needs ", group_.size());
    }
    check_argument(group_, "block", block_, block_.dtype());
    const Shape leading = check_trailing_shape("block", block_, layout_.block(group_.rank()).stored);
    if (scatters_) check_writable("block", block_);
    if (group_.rank() == root_) {
      check_argument(group_, "whole", whole_, block_.dtype());
      check_shape("whole", whole_, leading.concat(layout_.global_shape()));
      check_disjoint("block", block_, "whole", whole_);
      if (!scatters_) check_writable("whole", whole_);
    }
    terms.add("root", root_);
    terms.add("dtype", block_.dtype());
    terms.add("the leading dimensions", leading);
    terms.add("the layout's shape", layout_.global_shape());
    terms.add("the layout's counts, by their hash",
              Shape{fingerprint(layout_.partition(0)), fingerprint(layout_.partition(1))});
  }

  const Group& group_;
  const Layout& layout_;
  const ConstView& whole_;
  const ConstView& block_;
  int root_;
  bool scatters_;
};

/// Zeros the entries with m > l of a block whose first entry is at `offset`.
void zero_above_diagonal(Backend& backend, const Layout& layout, const View& block, const Shape& offset,
                         Stream stream) {
  if (layout.space() != Layout::Space::coefficients) return;
  for (Index row = 0; row < block.shape()[-2]; ++row) {
    const Index first = std::max<Index>(0, offset[0] + row + 1 - offset[1]);
    if (first >= block.shape()[-1]) return;
    backend.zero(block.slice(-2, row, 1).slice(-1, first, block.shape()[-1] - first), stream);
  }
}

}  // namespace

void scatter(const Mesh& mesh, const Layout& layout, const ConstView& whole, const View& block, int root,
             const Execution& execution) {
  RootRouting(mesh.group(), layout, whole, block, root, true).run("scatter", execution);
  Backend& backend = *mesh.group().state().backend;
  const Block own = layout.block(mesh.group().rank());
  zero_padding(backend, block, own, execution.stream);
  zero_above_diagonal(backend, layout, owned_part(block, own), own.offset, execution.stream);
}

void gather(const Mesh& mesh, const Layout& layout, const ConstView& block, const View& whole, int root,
            const Execution& execution) {
  RootRouting(mesh.group(), layout, whole, block, root, false).run("gather", execution);
  if (mesh.group().rank() == root)
    zero_above_diagonal(*mesh.group().state().backend, layout, whole, {0, 0}, execution.stream);
}

}  // namespace tesseral
