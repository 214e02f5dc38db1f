#include "tesseral/scatter.hpp"

#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "comm/redistribution.hpp"
#include "layout/layout_form.hpp"
#include "transform/blocks.hpp"

namespace tesseral {
namespace {

/// Joins the runs that follow each other both in the block and in the whole field.
std::vector<FieldRun> joined(const std::vector<FieldRun>& runs) {
  std::vector<FieldRun> longer;
  for (const FieldRun& run : runs) {
    if (!longer.empty() && longer.back().row == run.row &&
        longer.back().in_whole + longer.back().count == run.in_whole &&
        longer.back().in_block + longer.back().count == run.in_block) {
      longer.back().count += run.count;
    } else {
      longer.push_back(run);
    }
  }
  return longer;
}

/// Between whole fields on the root and the ranks' blocks. Only owned entries travel.
///
/// A block that is no box of the whole field is a list of runs, orders or segments, and a round moves one of each rank.
class RootRouting final : public Routing {
 public:
  RootRouting(const Group& group, const Layout& layout, const ConstView& source, const View& target, int root,
              bool scatters)
      : group_(group),
        layout_(layout),
        source_(source),
        target_(target),
        whole_(scatters ? source : target),
        block_(scatters ? target : source),
        root_(root),
        scatters_(scatters) {}

  Piece outgoing(int peer) const override { return scatters_ ? in_whole(source_, peer) : in_block(source_, peer); }
  Place incoming(int peer) const override { return scatters_ ? in_block(target_, peer) : in_whole(target_, peer); }

  void run(const char* call, const Execution& execution) {
    const Redistribution copies(group_, block_.dtype(), Arrival::copy, execution);
    const auto prepare = [&](Terms& terms) {
      check(terms);
      list_runs();
      for (round_ = 0; round_ < rounds_; ++round_) copies.reserve(*this);
    };
    // Only the root knows how many levels there are, so the arrays are checked after it has told the others.
    agree_on_call(group_, call, [&](Terms& terms) {
      terms.add("whether the layout divides levels", layout_.divides_levels());
      if (!layout_.divides_levels()) prepare(terms);
    });
    if (layout_.divides_levels()) {
      const bool tells = group_.rank() == root_ && whole_.ndim() >= 2;
      const bool is_level_last = tells && std::abs(whole_.strides()[-2]) < std::abs(whole_.strides()[-1]);
      const Index told =
          tells ? 2 * std::clamp<Index>(whole_.shape()[-2], 0, Index{1} << 60) + (is_level_last ? 1 : 0) : 0;
      const Index heard = group_maximum(group_, told);
      levels_ = heard / 2;
      sends_by_entry_ = heard % 2 == 1;
      agree_on_call(group_, call, prepare);
    }
    for (round_ = 0; round_ < rounds_; ++round_) copies.run(*this);
  }

 private:
  bool is_box() const { return state_of(layout_).kind == LayoutForm::Kind::boxes; }

  void list_runs() {
    if (is_box()) return;
    runs_.resize(group_.size());
    for (int rank = 0; rank < group_.size(); ++rank) {
      if (rank == group_.rank() || group_.rank() == root_) runs_[rank] = joined(state_of(layout_).runs(rank));
      rounds_ = std::max(rounds_, std::ssize(runs_[rank]));
    }
  }

  template <class AnyView>
  ElementsOf<AnyView> in_whole(const AnyView& whole, int peer) const {
    if (group_.rank() != root_) return {};
    if (is_box()) return box_of(whole, layout_.block(peer).offset, layout_.block(peer).count);
    if (round_ >= std::ssize(runs_[peer])) return {};
    const FieldRun& run = runs_[peer][round_];
    const AnyView part = whole.slice(-1, run.in_whole, run.count);
    if (layout_.global_shape().size() == 2) return part.select(-2, run.row);
    const Block levels = layout_.levels(levels_, peer);
    return in_message_order(layout_.divides_levels() ? part.slice(-2, levels.offset[0], levels.count[0]) : part);
  }
  template <class AnyView>
  ElementsOf<AnyView> in_block(const AnyView& block, int peer) const {
    if (peer != root_) return {};
    if (is_box()) return owned_part(block, layout_.block(group_.rank()));
    const std::vector<FieldRun>& own = runs_[group_.rank()];
    if (round_ >= std::ssize(own)) return {};
    return in_message_order(block.slice(-1, own[round_].in_block, own[round_].count));
  }
  template <class AnyView>
  AnyView in_message_order(AnyView run) const {
    for (int dim = run.ndim() - 1; sends_by_entry_ && dim > 0; --dim) run = run.transposed(dim, dim - 1);
    return run;
  }

  void check(Terms& terms) const {
    check_between("root", root_, 0, group_.size() - 1);
    if (layout_.ranks() != group_.size()) {
      fail(Status::invalid_argument, "layout has ", layout_.ranks(), " blocks; the mesh needs ", group_.size());
    }
    check_argument(group_, "block", block_, block_.dtype());
    const Shape stored = layout_.block(group_.rank()).stored;
    Shape leading = check_trailing_shape("block", block_, stored);
    if (layout_.divides_levels() && leading.size() > 0) leading[-1] = levels_;
    check_shape("block", block_, own_leading(layout_, leading).concat(stored));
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
    terms.add("the layout's counts, by their hash", state_of(layout_).fingerprints());
  }

  const Group& group_;
  const Layout& layout_;
  const ConstView& source_;
  const View& target_;
  const ConstView& whole_;
  const ConstView& block_;
  int root_;
  bool scatters_;
  Index levels_ = 0;
  /// Whether a message has each entry's fields together, as the root's array does. Packing then transposes nothing.
  bool sends_by_entry_ = false;
  std::vector<std::vector<FieldRun>> runs_;  ///< By rank. Only the root lists those of the others.
  Index rounds_ = 1;
  Index round_ = 0;
};

/// Zeros the entries with m > l of a block whose first entry is at `offset`.
void zero_above_diagonal(Backend& backend, const Layout& layout, const View& block, const Shape& offset,
                         Stream stream) {
  if (layout.space() != Layout::Space::coefficients || layout.is_packed()) return;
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
  Backend& backend = *state_of(mesh.group()).backend;
  const Block own = layout.block(mesh.group().rank());
  zero_padding(backend, block, own, execution.stream);
  zero_above_diagonal(backend, layout, owned_part(block, own), own.offset, execution.stream);
}

void gather(const Mesh& mesh, const Layout& layout, const ConstView& block, const View& whole, int root,
            const Execution& execution) {
  RootRouting(mesh.group(), layout, block, whole, root, false).run("gather", execution);
  if (mesh.group().rank() == root)
    zero_above_diagonal(*state_of(mesh.group()).backend, layout, whole, {0, 0}, execution.stream);
}

}  // namespace tesseral
