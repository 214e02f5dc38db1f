#include "comm/redistribution.hpp"

#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/communicator.hpp"
#include "comm/stage_timer.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral {
namespace {

constexpr Index alignment = 16;
/// Copying a shorter piece costs less than the second round of the agreement that lending takes.
constexpr Index min_lent_bytes = Index{64} << 10;

template <class AnyView>
bool same_piece(const Piece& a, const ElementsOf<AnyView>& b) {
  return a.elements.begin == b.elements.begin && a.elements.end == b.elements.end && same_elements(a.view, b.view);
}

Index round_bytes(const Group& group, const Pattern& pattern) {
  const Index peers = pattern.peers > 0 ? pattern.peers : group.size();
  return std::max(alignment, round_down(state_of(group).options.workspace_limit / (2 * peers), alignment));
}

}  // namespace

Redistribution::Redistribution(const Group& group, DType dtype, Arrival arrival, const Execution& execution,
                               const Pattern& pattern)
    : group_(group),
      dtype_(dtype),
      arrival_(arrival),
      execution_(execution),
      pattern_(pattern),
      quota_(round_bytes(group, pattern) / size_of(dtype)) {}

Redistribution::Redistribution(const Group& group, Staging& staging, DType dtype, Arrival arrival,
                               const Execution& execution, const Pattern& pattern)
    : Redistribution(group, dtype, arrival, execution, pattern) {
  own_staging_ = &staging;
}

Range Redistribution::round_of(Range elements, Index round) const {
  return elements.intersect({elements.begin + round * quota_, elements.begin + (round + 1) * quota_});
}

Index Redistribution::padded_bytes(Range elements) const { return round_up(bytes_of(elements), alignment); }

/// Where one round of a piece lies, or null if the piece is staged. The other end of the message need not know which.
std::byte* Redistribution::lent_memory(const ConstView& view, Range elements, Index round) const {
  if (bytes_of(elements) < min_lent_bytes || !pattern_.may_lend || group_.size() == 1) return nullptr;
  if (!may_lend_memory(group_) || !is_row_major_without_gaps(view)) return nullptr;
  // Sends and receives share one type of pointer. A receive only ever gets that of an output.
  return static_cast<std::byte*>(const_cast<void*>(view.data())) + round_of(elements, round).begin * size_of(dtype_);
}

/// If a sum can be taken in its place, the rank whose term is there first. The first two terms commute, so it is either
/// of them: the own one if that is there already, and otherwise one that arrives.
std::optional<int> Redistribution::first_term(const Routing& routing) const {
  // Narrow floats would be rounded after each term.
  if (accumulation_of(dtype_) != dtype_ && group_.size() > 2) return std::nullopt;
  const int rank = group_.rank();
  const Piece own = routing.outgoing(rank);
  const Place sum = routing.incoming(rank);
  const std::byte* const term = lent_memory(own.view, own.elements, 0);
  const std::byte* const place = lent_memory(sum.view, sum.elements, 0);
  if (term == nullptr || place == nullptr) return std::nullopt;
  for (int peer = 0, terms = 0; peer < group_.size() && terms < 2; ++peer) {
    if (routing.incoming(peer).elements.empty()) continue;
    if ((peer == rank) == (term == place)) return peer;
    ++terms;
  }
  return std::nullopt;
}

// The buffer holds what arrives and then what leaves. A rank's own piece is only visited when it is summed.
template <class Visit>
Index Redistribution::for_each_receive(const Routing& routing, Index round, const Visit& visit) const {
  const std::optional<int> first = sums() ? first_term(routing) : std::nullopt;
  Index offset = 0;
  for (int peer = 0; peer < group_.size(); ++peer) {
    if (peer == group_.rank() && !sums()) continue;
    const Place place = routing.incoming(peer);
    const Range elements = round_of(place.elements, round);
    if (elements.empty()) continue;
    Spot spot{offset};
    if (!sums() || first == peer) {
      spot.lent = lent_memory(place.view, place.elements, round);
    } else if (first && peer == group_.rank()) {
      const Piece own = routing.outgoing(peer);
      spot.lent = lent_memory(own.view, own.elements, round);
    }
    visit(peer, place, elements, spot);
    if (spot.lent == nullptr) offset += padded_bytes(elements);
  }
  return offset;
}

// A piece that goes to several peers in a row is staged once. Returns the end of the buffer.
template <class Visit>
Index Redistribution::for_each_send(const Routing& routing, Index round, const Visit& visit) const {
  Index end = for_each_receive(routing, round, [](int, const Place&, Range, Spot) {});
  Spot spot;
  Piece previous;
  for (int peer = 0; peer < group_.size(); ++peer) {
    const Piece piece = peer == group_.rank() ? Piece() : routing.outgoing(peer);
    const Range elements = round_of(piece.elements, round);
    if (elements.empty()) continue;
    const bool is_new = !same_piece(piece, previous);
    if (is_new) spot = {end, lent_memory(piece.view, piece.elements, round)};
    const bool is_packed_now = is_new && spot.lent == nullptr;
    if (is_packed_now) end += padded_bytes(elements);
    visit(peer, piece, elements, spot, is_packed_now);
    previous = piece;
  }
  return end;
}

void Redistribution::reserve(const Routing& routing) const {
  // The first round is the largest.
  if (goes_natively()) return staging().reserve(native_sides(routing, 0).staged_bytes, 0, 0);
  Index traffic = 0;
  bool lends = false;
  const auto count = [&](int, const auto&, Range elements, Spot spot, bool = false) {
    traffic += padded_bytes(elements);
    lends = lends || spot.lent != nullptr;
  };
  for_each_receive(routing, 0, count);
  const Index bytes = for_each_send(routing, 0, count);
  staging().reserve(bytes, Index{2} * group_.size(), traffic);
  if (lends) announce_lending(group_);
}

void Redistribution::list_messages(const Routing& routing, Index round) const {
  for_each_receive(routing, round, [&](int peer, const Place&, Range elements, Spot spot) {
    if (peer != group_.rank()) return staging().receive(peer, spot, bytes_of(elements));
    if (spot.lent != nullptr) return;
    const Piece own = routing.outgoing(peer);
    pack(backend(), own.view, round_of(own.elements, round), staging().at(spot), execution_.stream);
  });
  for_each_send(routing, round, [&](int peer, const Piece& piece, Range elements, Spot spot, bool is_packed_now) {
    if (is_packed_now) pack(backend(), piece.view, elements, staging().at(spot), execution_.stream);
    staging().send(peer, spot, bytes_of(elements));
  });
}

void Redistribution::send_round(const Routing& routing, Index round) const {
  StageTimer timer(backend(), execution_);
  staging().use_on(execution_.stream);
  if (goes_natively()) {
    list_native(routing, round);
  } else {
    list_messages(routing, round);
  }
  timer.charge(&Profile::pack);
  staging().start(execution_);
  timer.charge(&Profile::exchange);
}

void Redistribution::add_terms(const Routing& routing, Index round) const {
  const Place sum = routing.incoming(group_.rank());
  const Range summed = round_of(sum.elements, round);
  if (summed.empty()) return;
  const auto flat = [&](std::byte* data) { return View(data, dtype_, {summed.size()}, backend().device()); };
  if (first_term(routing)) {
    std::byte* const total = lent_memory(sum.view, sum.elements, round);
    for_each_receive(routing, round, [&](int, const Place&, Range, Spot spot) {
      if (staging().at(spot) != total) backend().add(flat(staging().at(spot)), flat(total), execution_.stream);
    });
    return;
  }
  const Index row_bytes = padded_bytes(summed);
  const Index terms = for_each_receive(routing, round, [](int, const Place&, Range, Spot) {}) / row_bytes;
  const View rows = staging().view(0, dtype_, {terms, row_bytes / size_of(dtype_)}).slice(1, 0, summed.size());
  backend().sum_rows(rows, 0, flat(staging().data()), execution_.stream);
  unpack(backend(), staging().data(), sum.view, summed, execution_.stream);
}

void Redistribution::receive_round(const Routing& routing, Index round) const {
  StageTimer timer(backend(), execution_);
  staging().finish(execution_);
  timer.charge(&Profile::exchange);
  if (goes_natively()) {
    deliver_native(routing, round);
  } else if (sums()) {
    add_terms(routing, round);
  } else {
    for_each_receive(routing, round, [&](int, const Place& place, Range elements, Spot spot) {
      if (spot.lent == nullptr) unpack(backend(), staging().at(spot), place.view, elements, execution_.stream);
    });
  }
  timer.charge(&Profile::pack);
}

Index Redistribution::rounds(const Routing& routing) const {
  // Both ends of a message count their rounds from the same size, so the ranks need not agree on the number.
  Index longest = 0;
  for (int peer = 0; peer < group_.size(); ++peer) {
    if (peer != group_.rank() || sums())
      longest = std::max({longest, routing.outgoing(peer).elements.size(), routing.incoming(peer).elements.size()});
  }
  return ceil_div(longest, quota_);
}

void Redistribution::copy_own_piece(const Routing& routing) const {
  if (sums() || goes_natively()) return;
  const Piece source = routing.outgoing(group_.rank());
  const Place target = routing.incoming(group_.rank());
  // What a rank sends to itself is either in place already, or all of a view, so one copy moves it.
  if (!target.elements.empty() && !same_piece(source, target))
    backend().copy(source.view, target.view, execution_.stream);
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

}  // namespace tesseral
