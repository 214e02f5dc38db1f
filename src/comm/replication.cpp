#include "comm/replication.hpp"

#include "base/view_checks.hpp"
#include "comm/relayed_sum.hpp"

namespace tesseral {
namespace {

Index tensor_bytes(const ConstView& view) { return elements_of(view) * size_of(view.dtype()); }

/// Whether a share for each rank would take less time on the wire than it takes to start its message.
bool is_short(const ConstView& view, Index ranks) { return tensor_bytes(view) <= std::max<Index>(64, ranks) << 10; }

}  // namespace

Broadcast::Broadcast(const Group& group, const ConstView& input, const View& output, int root,
                     const Execution& execution)
    : group_(group),
      source_(group.rank() == root ? input : output),
      output_(output),
      root_(root),
      execution_(execution),
      method_([&] {
        if (is_native(group, NativeCollective::Kind::broadcast, output.dtype())) return Method::native;
        return group.size() <= 2 || is_short(output, group.size()) ? Method::tree : Method::shares;
      }()),
      copies_(group, output.dtype(), Arrival::copy, execution,
              {method_ == Method::shares ? group.size() : 1, NativeCollective::Kind::broadcast, root}) {}

// In a binomial tree, counted from the root, a rank's parent is the rank without its lowest bit.
bool Broadcast::is_parent(int parent, int child) const {
  const auto from_root = [&](int rank) { return (rank - root_ + group_.size()) % group_.size(); };
  return child != root_ && (from_root(child) & (from_root(child) - 1)) == from_root(parent);
}

template <class AnyView>
ElementsOf<AnyView> Broadcast::share_of(const AnyView& view, int rank) const {
  return {view, Range{0, elements_of(view)}.share(rank, group_.size())};
}

auto Broadcast::whole() const {
  return RoutingOf([this](int) { return is_root() ? Piece(source_) : Piece(); },
                   [this](int peer) { return peer == root_ ? Place(output_) : Place(); });
}

auto Broadcast::getting() const {
  return RoutingOf(
      [this](int peer) {
        return method_ == Method::shares && is_root() && peer != root_ ? share_of(source_, peer) : Piece();
      },
      [this](int peer) {
        if (method_ == Method::tree) return is_parent(peer, group_.rank()) ? Place(output_) : Place();
        return peer == root_ && !is_root() ? share_of(output_, group_.rank()) : Place();
      });
}

auto Broadcast::passing_on() const {
  return RoutingOf(
      [this](int peer) {
        if (method_ == Method::tree) return is_parent(group_.rank(), peer) ? Piece(source_) : Piece();
        return peer != root_ ? share_of(source_, group_.rank()) : Piece();
      },
      [this](int peer) { return method_ == Method::shares && !is_root() ? share_of(output_, peer) : Place(); });
}

void Broadcast::reserve() const {
  if (method_ == Method::native) return copies_.reserve(whole());
  copies_.reserve(getting());
  copies_.reserve(passing_on());
}

void Broadcast::run() const {
  if (method_ == Method::native) return copies_.run(whole());
  copies_.run(getting());
  copies_.start(passing_on());
  if (output_.present() && !same_elements(source_, output_))
    state_of(group_).backend->copy(source_, output_, execution_.stream);
  copies_.finish(passing_on());
}

AllReduce::AllReduce(const Group& group, Range ranks, const ConstView& input, const View& sum,
                     const Execution& execution, bool may_lend)
    : group_(group),
      ranks_(ranks),
      input_(input),
      sum_(sum),
      execution_(execution),
      is_native_(ranks.size() == group.size() && is_native(group, NativeCollective::Kind::all_reduce, sum.dtype())),
      method_(choose_method()),
      reduce_(group, sum.dtype(), Arrival::sum, execution,
              is_native_ ? Pattern{.peers = 1, .native = NativeCollective::Kind::all_reduce, .may_lend = may_lend}
                         : Pattern{.peers = static_cast<int>(ranks.size()), .may_lend = may_lend}),
      spread_(group, sum.dtype(), Arrival::copy, execution,
              {.peers = static_cast<int>(ranks.size()), .may_lend = may_lend}) {}

AllReduce::Method AllReduce::choose_method() const {
  const Index bytes = tensor_bytes(sum_);
  if (is_native_ || bytes == 0 || ranks_.size() == 1) return Method::whole;
  if (ranks_.size() > 4 && is_short(sum_, ranks_.size()) &&
      RelayedSum(group_, ranks_, input_, sum_, execution_).bytes() <= state_of(group_).options.workspace_limit)
    return Method::relayed;
  // Two ranks send as much either way, but in shares each adds only half.
  const Index most_whole = ranks_.size() == 2 ? Index{64} << 10 : (Index{64} << 10) / ranks_.size();
  return bytes < most_whole ? Method::whole : Method::shares;
}

template <class AnyView>
ElementsOf<AnyView> AllReduce::share_of(const AnyView& view, int rank) const {
  if (!ranks_.contains(rank)) return {};
  const Range all{0, elements_of(view)};
  return {view, method_ == Method::shares ? all.share(rank - ranks_.begin, ranks_.size()) : all};
}

auto AllReduce::reducing() const {
  return RoutingOf([this](int peer) { return share_of(input_, peer); },
                   [this](int peer) { return ranks_.contains(peer) ? share_of(sum_, group_.rank()) : Place(); });
}

auto AllReduce::spreading() const {
  return RoutingOf(
      [this](int peer) { return ranks_.contains(peer) ? share_of<ConstView>(sum_, group_.rank()) : Piece(); },
      [this](int peer) { return share_of(sum_, peer); });
}

void AllReduce::reserve() const {
  if (method_ == Method::relayed) return RelayedSum(group_, ranks_, input_, sum_, execution_).reserve();
  reduce_.reserve(reducing());
  if (method_ == Method::shares) spread_.reserve(spreading());
}

void AllReduce::start() const {
  if (method_ != Method::relayed) reduce_.start(reducing());
}

void AllReduce::turn() const {
  if (method_ != Method::shares) return;
  reduce_.finish(reducing());
  spread_.start(spreading());
}

void AllReduce::finish() const {
  if (method_ == Method::relayed) return RelayedSum(group_, ranks_, input_, sum_, execution_).run();
  if (method_ == Method::shares) return spread_.finish(spreading());
  reduce_.finish(reducing());
}

}  // namespace tesseral
