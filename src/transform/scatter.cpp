#include "tesseral/scatter.hpp"

#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "transform/blocks.hpp"

namespace tesseral {
namespace {

/// The checks and the messages that scatter and gather share. Only owned entries travel.
class RootExchange {
 public:
  RootExchange(const Mesh& mesh, const Layout& layout, int root) : group_(mesh.group()), layout_(layout), root_(root) {}

  bool is_root() const { return group_.rank() == root_; }
  Backend& backend() const { return *group_.state().backend; }
  Staging& staging() const { return group_.state().staging(); }

  void prepare(const ConstView& whole, const ConstView& block, Terms& terms) {
    check_between("root", root_, 0, group_.size() - 1);
    if (layout_.ranks() != group_.size()) {
      fail(Status::invalid_argument, "layout has ", layout_.ranks(), " blocks; the mesh needs ", group_.size());
    }
    dtype_ = block.dtype();
    check_argument(group_, "block", block, dtype_);
    leading_ = check_trailing_shape("block", block, layout_.block(group_.rank()).stored);
    if (is_root()) {
      check_argument(group_, "whole", whole, dtype_);
      check_shape("whole", whole, leading_.concat(layout_.global_shape()));
      check_disjoint("block", block, "whole", whole);
    }
    terms.add("root", root_);
    terms.add("dtype", dtype_);
    terms.add("the leading dimensions", leading_);
    terms.add("the layout's shape", layout_.global_shape());
    terms.add("the layout's fingerprint", fingerprint(layout_));
    const Index bytes =
        is_root() ? whole.shape().elements() * size_of(dtype_) - bytes_of(root_) : bytes_of(group_.rank());
    staging().reserve(bytes, group_.size(), bytes);
  }

  /// Calls `visit(peer, offset, bytes, staged, block)` for each message of this rank.
  template <class Visit>
  void for_each_message(const Visit& visit) const {
    Index offset = 0;
    for (int rank = 0; rank < group_.size(); ++rank) {
      if (rank == root_ || (!is_root() && rank != group_.rank())) continue;
      const Block block = layout_.block(rank);
      visit(is_root() ? rank : root_, offset, bytes_of(rank),
            staging().view(offset, dtype_, leading_.concat(block.count)), block);
      offset += bytes_of(rank);
    }
  }

 private:
  Index bytes_of(int rank) const {
    return leading_.elements() * layout_.block(rank).count.elements() * size_of(dtype_);
  }

  const Group& group_;
  const Layout& layout_;
  int root_;
  DType dtype_ = DType::f64;
  Shape leading_;
};

/// Zeros the entries with m > l of a block whose first entry is at `offset`.
void zero_above_diagonal(Backend& backend, const View& block, const Shape& offset, Stream stream) {
  for (Index row = 0; row < block.shape()[-2]; ++row) {
    const Index first = std::max<Index>(0, offset[0] + row + 1 - offset[1]);
    if (first >= block.shape()[-1]) return;
    backend.zero(block.slice(-2, row, 1).slice(-1, first, block.shape()[-1] - first), stream);
  }
}

}  // namespace

void scatter(const Mesh& mesh, const Layout& layout, const ConstView& whole, const View& block, int root,
             const Execution& execution) {
  RootExchange job(mesh, layout, root);
  agree_on_call(mesh.group(), "scatter", [&](Terms& terms) {
    job.prepare(whole, block, terms);
    check_writable("block", block);
  });
  const Block own = layout.block(mesh.group().rank());
  job.for_each_message([&](int peer, Index offset, Index bytes, const View& staged, const Block& part) {
    if (!job.is_root()) return job.staging().receive(peer, offset, bytes);
    job.backend().copy(part_of(whole, part), staged, execution.stream);
    job.staging().send(peer, offset, bytes);
  });
  job.staging().exchange(execution);
  const View owned = owned_part(block, own);
  const ConstView source = job.is_root() ? part_of(whole, own) : job.staging().view(0, owned.dtype(), owned.shape());
  job.backend().copy(source, owned, execution.stream);
  zero_padding(job.backend(), block, own, execution.stream);
  if (layout.space() == Layout::Space::coefficients)
    zero_above_diagonal(job.backend(), owned, own.offset, execution.stream);
}

void gather(const Mesh& mesh, const Layout& layout, const ConstView& block, const View& whole, int root,
            const Execution& execution) {
  RootExchange job(mesh, layout, root);
  agree_on_call(mesh.group(), "gather", [&](Terms& terms) {
    job.prepare(whole, block, terms);
    if (job.is_root()) check_writable("whole", whole);
  });
  const Block own = layout.block(mesh.group().rank());
  job.for_each_message([&](int peer, Index offset, Index bytes, const View& staged, const Block&) {
    if (job.is_root()) return job.staging().receive(peer, offset, bytes);
    job.backend().copy(owned_part(block, own), staged, execution.stream);
    job.staging().send(peer, offset, bytes);
  });
  job.staging().exchange(execution);
  if (!job.is_root()) return;
  job.backend().copy(owned_part(block, own), part_of(whole, own), execution.stream);
  job.for_each_message([&](int, Index, Index, const View& staged, const Block& part) {
    job.backend().copy(staged, part_of(whole, part), execution.stream);
  });
  if (layout.space() == Layout::Space::coefficients)
    zero_above_diagonal(job.backend(), whole, {0, 0}, execution.stream);
}

}  // namespace tesseral
