#include "comm/redistribution.hpp"

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/stage_timer.hpp"

namespace tesseral {
namespace {

constexpr Index alignment = 16;

template <class AnyView>
bool same_piece(const Piece& a, const ElementsOf<AnyView>& b) {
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

Range Redistribution::round_of(Range elements, Index round) const {
  return elements.intersect({elements.begin + round * quota_, elements.begin + (round + 1) * quota_});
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
    const Place place = routing.incoming(peer);
    const Range elements = round_of(place.elements, round);
    if (!elements.empty()) visit(peer, place, elements, offset);
    offset += padded_bytes(elements);
  }
  return offset;
}

// A piece that goes to several peers in a row is staged once. Returns the end of the buffer.
template <class Visit>
Index Redistribution::for_each_send(const Routing& routing, Index round, const Visit& visit) const {
  Index end = for_each_receive(routing, round, [](int, const Place&, Range, Index) {});
  Index offset = end;
  Piece previous;
  for (int peer = 0; peer < group_.size; ++peer) {
    const Piece piece = peer == group_.rank ? Piece() : routing.outgoing(peer);
    const Range elements = round_of(piece.elements, round);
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

void Redistribution::send_round(const Routing& routing, Index round) const {
  StageTimer timer(*group_.backend, execution_);
  for_each_receive(routing, round, [&](int peer, const Place&, Range elements, Index offset) {
    if (peer != group_.rank) return staging_.receive(peer, offset, elements.size() * size_of(dtype_));
    const Piece own = routing.outgoing(peer);
    pack(*group_.backend, own.view, round_of(own.elements, round), staging_.data() + offset, execution_.stream);
  });
  for_each_send(routing, round, [&](int peer, const Piece& piece, Range elements, Index offset, bool is_new) {
    if (is_new) pack(*group_.backend, piece.view, elements, staging_.data() + offset, execution_.stream);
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
  Place sum;
  for_each_receive(routing, round, [&](int, const Place& place, Range elements, Index offset) {
    if (arrival_ == Arrival::copy)
      return unpack(*group_.backend, staging_.data() + offset, place.view, elements, execution_.stream);
    const Shape flat{elements.size()};
    if (offset > 0)
      group_.backend->add(staging_.view(offset, dtype_, flat), staging_.view(0, dtype_, flat), execution_.stream);
    sum = place;
  });
  unpack(*group_.backend, staging_.data(), sum.view, round_of(sum.elements, round), execution_.stream);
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
  const Place target = routing.incoming(group_.rank);
  // An own piece that moves is a whole view.
  if (!sums() && !target.elements.empty() && !same_piece(source, target))
    group_.backend->copy(source.view, target.view, execution_.stream);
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

template <class AnyView>
ElementsOf<AnyView> AllReduce::share_of(const AnyView& view, int rank) const {
  if (!ranks_.contains(rank)) return {};
  const Range all{0, elements_of(view)};
  return {view, in_shares_ ? all.share(rank - ranks_.begin, ranks_.size()) : all};
}

auto AllReduce::reducing() const {
  return RoutingOf([this](int peer) { return share_of(input_, peer); },
                   [this](int peer) { return ranks_.contains(peer) ? share_of(sum_, rank_) : Place(); });
}

auto AllReduce::spreading() const {
  return RoutingOf([this](int peer) { return ranks_.contains(peer) ? share_of<ConstView>(sum_, rank_) : Piece(); },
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
