#include "comm/redistribution.hpp"

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/stage_timer.hpp"

namespace tesseral {
namespace {

constexpr Index alignment = 16;

bool same_piece(const Piece& a, const Piece& b) {
  return a.elements.begin == b.elements.begin && a.elements.end == b.elements.end && same_elements(a.view, b.view);
}

}  // namespace

Redistribution::Redistribution(const Group& group, Staging& staging, DType dtype, Arrival arrival,
                               const Execution& execution)
    : group_(state_of(group)),
      staging_(staging),
      dtype_(dtype),
      arrival_(arrival),
      execution_(execution),
      quota_(std::max(alignment, round_down(group_.options.workspace_limit / (Index{2} * group_.size), alignment)) /
             size_of(dtype)) {}

Range Redistribution::round_of(const Piece& piece, Index round) const {
  return piece.elements.intersect({piece.elements.begin + round * quota_, piece.elements.begin + (round + 1) * quota_});
}

Index Redistribution::padded_bytes(Range elements) const {
  return round_up(elements.size() * size_of(dtype_), alignment);
}

// The buffer holds what arrives and then what leaves. A rank's own piece is only staged when it is summed.
template <class Visit>
Index Redistribution::for_each_receive(const Routing& routing, Index round, const Visit& visit) const {
  Index offset = 0;
  for (int peer = 0; peer < group_.size; ++peer) {
    if (peer == group_.rank && !sums()) continue;
    const Piece piece = routing.incoming(peer);
    const Range elements = round_of(piece, round);
    if (!elements.empty()) visit(peer, piece, elements, offset);
    offset += padded_bytes(elements);
  }
  return offset;
}

// A piece that goes to several peers in a row is staged once. Returns the end of the buffer.
template <class Visit>
Index Redistribution::for_each_send(const Routing& routing, Index round, const Visit& visit) const {
  Index end = for_each_receive(routing, round, [](int, const Piece&, Range, Index) {});
  Index offset = end;
  Piece previous;
  for (int peer = 0; peer < group_.size; ++peer) {
    const Piece piece = peer == group_.rank ? Piece() : routing.outgoing(peer);
    const Range elements = round_of(piece, round);
    if (elements.empty()) continue;
    const bool is_new = !same_piece(piece, previous);
    if (is_new) offset = std::exchange(end, end + padded_bytes(elements));
    visit(peer, piece, elements, offset, is_new);
    previous = piece;
  }
  return end;
}

void Redistribution::reserve(const Routing& routing) const {
  // The first round is the largest.
  Index repeated = 0;
  const Index bytes = for_each_send(routing, 0, [&](int, const Piece&, Range elements, Index, bool is_new) {
    repeated += is_new ? 0 : padded_bytes(elements);
  });
  staging_.reserve(bytes, Index{2} * group_.size, bytes + repeated);
}

void Redistribution::move(const Piece& piece, Range elements, Index offset, Packing packing) const {
  copy_packed(*group_.backend, packing, piece.view, elements, staging_.data() + offset, execution_.stream);
}

void Redistribution::send_round(const Routing& routing, Index round) const {
  StageTimer timer(*group_.backend, execution_);
  for_each_receive(routing, round, [&](int peer, const Piece&, Range elements, Index offset) {
    if (peer != group_.rank) return staging_.receive(peer, offset, elements.size() * size_of(dtype_));
    const Piece own = routing.outgoing(peer);
    move(own, round_of(own, round), offset, Packing::pack);
  });
  for_each_send(routing, round, [&](int peer, const Piece& piece, Range elements, Index offset, bool is_new) {
    if (is_new) move(piece, elements, offset, Packing::pack);
    staging_.send(peer, offset, elements.size() * size_of(dtype_));
  });
  timer.charge(&Profile::pack);
  staging_.start(execution_);
  timer.charge(&Profile::exchange);
}

void Redistribution::receive_round(const Routing& routing, Index round) const {
  StageTimer timer(*group_.backend, execution_);
  staging_.finish(execution_);
  timer.charge(&Profile::exchange);
  Piece place;
  for_each_receive(routing, round, [&](int, const Piece& piece, Range elements, Index offset) {
    if (arrival_ == Arrival::copy) return move(piece, elements, offset, Packing::unpack);
    const Shape flat{elements.size()};
    if (offset > 0)
      group_.backend->add(staging_.view(offset, dtype_, flat), staging_.view(0, dtype_, flat), execution_.stream);
    place = piece;
  });
  move(place, round_of(place, round), 0, Packing::unpack);
  timer.charge(&Profile::pack);
}

Index Redistribution::rounds(const Routing& routing) const {
  // Both ends of a message count their rounds from the same size, so the ranks need not agree on the number.
  Index longest = 0;
  for (int peer = 0; peer < group_.size; ++peer) {
    if (peer != group_.rank || sums())
      longest = std::max({longest, routing.outgoing(peer).elements.size(), routing.incoming(peer).elements.size()});
  }
  return ceil_div(longest, quota_);
}

void Redistribution::copy_own_piece(const Routing& routing) const {
  const Piece source = routing.outgoing(group_.rank);
  const Piece target = routing.incoming(group_.rank);
  // An own piece that moves is a whole view.
  if (!sums() && !target.elements.empty() && !same_piece(source, target))
    group_.backend->copy(source.view, writable(target.view), execution_.stream);
}

void Redistribution::finish(const Routing& routing) const {
  const DefaultFloatMode mode;
  copy_own_piece(routing);
  for (Index round = 0, count = rounds(routing); round < count; ++round) {
    if (round > 0) send_round(routing, round);
    receive_round(routing, round);
  }
}

void Redistribution::send_all(const Routing& routing) const {
  for (Index round = 0, count = rounds(routing); round < count; ++round) {
    if (round > 0) receive_round(routing, round - 1);
    send_round(routing, round);
  }
}

void Redistribution::receive_last(const Routing& routing) const {
  const DefaultFloatMode mode;
  copy_own_piece(routing);
  if (const Index count = rounds(routing); count > 0) receive_round(routing, count - 1);
}

AllReduce::AllReduce(const Group& group, Range ranks, const ConstView& input, const View& sum,
                     const Execution& execution)
    : rank_(group.rank()),
      ranks_(ranks),
      input_(input),
      sum_(sum),
      in_shares_(ranks.size() > 2 && elements_of(sum) * size_of(sum.dtype()) > (Index{64} << 10) / ranks.size()),
      reduce_(group, sum.dtype(), Arrival::sum, execution),
      spread_(group, sum.dtype(), Arrival::copy, execution) {}

Piece AllReduce::share_of(const ConstView& view, int rank) const {
  if (!ranks_.contains(rank)) return {};
  return in_shares_ ? Piece(view, Range{0, elements_of(view)}.share(rank - ranks_.begin, ranks_.size())) : Piece(view);
}

auto AllReduce::reducing() const {
  return RoutingOf([this](int peer) { return share_of(input_, peer); },
                   [this](int peer) { return ranks_.contains(peer) ? share_of(sum_, rank_) : Piece(); });
}

auto AllReduce::spreading() const {
  return RoutingOf([this](int peer) { return ranks_.contains(peer) ? share_of(sum_, rank_) : Piece(); },
                   [this](int peer) { return share_of(sum_, peer); });
}

void AllReduce::reserve() const {
  reduce_.reserve(reducing());
  if (in_shares_) spread_.reserve(spreading());
}

void AllReduce::start() const { reduce_.start(reducing()); }

void AllReduce::turn() const {
  if (!in_shares_) return;
  reduce_.finish(reducing());
  spread_.start(spreading());
}

void AllReduce::finish() const {
  if (in_shares_) return spread_.finish(spreading());
  reduce_.finish(reducing());
}

}  // namespace tesseral
