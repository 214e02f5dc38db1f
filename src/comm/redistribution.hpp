#pragma once

#include <utility>

#include "backend/copies.hpp"
#include "comm/group_state.hpp"

// Every collective is one pattern: each rank has a piece for each peer, and a place for the piece from each peer.

namespace tesseral {

/// Some elements of a view, numbered row-major. The default is none.
template <class AnyView>
struct ElementsOf {
  ElementsOf() = default;
  ElementsOf(const AnyView& all) : view(all), elements{0, elements_of(all)} {}
  ElementsOf(const AnyView& all, Range some) : view(all), elements(some) {}

  AnyView view;
  Range elements;
};

using Piece = ElementsOf<ConstView>;
using Place = ElementsOf<View>;

class Routing {
 public:
  virtual Piece outgoing(int peer) const = 0;
  /// It has as many elements as the peer's outgoing piece.
  virtual Place incoming(int peer) const = 0;

 protected:
  Routing() = default;
  Routing(const Routing&) = default;
  Routing& operator=(const Routing&) = default;
  ~Routing() = default;
};

/// A routing made of two functions of the peer.
template <class Outgoing, class Incoming>
class RoutingOf final : public Routing {
 public:
  RoutingOf(Outgoing outgoing, Incoming incoming) : outgoing_(std::move(outgoing)), incoming_(std::move(incoming)) {}

  Piece outgoing(int peer) const override { return outgoing_(peer); }
  Place incoming(int peer) const override { return incoming_(peer); }

 private:
  Outgoing outgoing_;
  Incoming incoming_;
};

enum class Arrival {
  copy,  ///< Each peer's piece has its own place.
  sum,   ///< All pieces have the same place, which gets their sum in rank order.
};

/// What all ranks know of a routing, beyond its pieces.
struct Pattern {
  /// The most pieces that any rank receives, and the most different ones that it sends. By default, one for each rank.
  int peers = 0;
  /// The collective of all ranks that it amounts to, with equal parts, if any. NCCL may then carry it out.
  std::optional<NativeCollective::Kind> native{};
  int root = 0;
  /// Whether messages may lie in the pieces and places. All ranks must then stay in the call until it is complete, and
  /// run just the routings that they have reserved for.
  bool may_lend = true;
};

/// Whether the group's transport has this collective itself, and its sums would have the bits of those in rank order.
bool is_native(const Group& group, NativeCollective::Kind kind, DType dtype);

/// Carries out a routing, in as many rounds as the group's workspace limit calls for. Large pieces without gaps travel
/// from where they lie, if the transport allows that, and all others through a staging buffer. The pieces stay alive
/// until finish(). No place overlaps a piece for another rank.
class Redistribution {
 public:
  Redistribution(const Group& group, Staging& staging, DType dtype, Arrival arrival, const Execution& execution,
                 const Pattern& pattern = {});
  /// Through the buffer that the group's blocking calls share.
  Redistribution(const Group& group, DType dtype, Arrival arrival, const Execution& execution,
                 const Pattern& pattern = {});

  /// Allocates all that the routing needs. It belongs in an agreement.
  void reserve(const Routing& routing) const;
  /// Starts the first round.
  void start(const Routing& routing) const { send_round(routing, 0); }
  void finish(const Routing& routing) const;
  void run(const Routing& routing) const {
    start(routing);
    finish(routing);
  }
  // For a call that the ranks may complete in different orders. Messages match in the order in which they were started,
  // so the first function starts them all: it completes every round but the last.
  void send_all(const Routing& routing) const;
  void receive_last(const Routing& routing) const;

 private:
  using Spot = Staging::Spot;
  /// The two sides of a native collective: how many parts each has, and where they start.
  struct NativeSides {
    int inputs = 1;
    int outputs = 1;
    Spot input;
    Spot output;
    Index staged_bytes = 0;
  };

  Staging& staging() const { return own_staging_ != nullptr ? *own_staging_ : state_of(group_).staging(); }
  Backend& backend() const { return *state_of(group_).backend; }
  bool sums() const { return arrival_ == Arrival::sum && group_.size() > 1; }
  bool goes_natively() const { return pattern_.native && is_native(group_, *pattern_.native, dtype_); }
  Index rounds(const Routing& routing) const;
  void copy_own_piece(const Routing& routing) const;
  Range round_of(Range elements, Index round) const;
  Index bytes_of(Range elements) const { return elements.size() * size_of(dtype_); }
  Index padded_bytes(Range elements) const;
  std::byte* lent_memory(const ConstView& view, Range elements, Index round) const;
  std::optional<int> first_term(const Routing& routing) const;
  template <class Visit>
  Index for_each_send(const Routing& routing, Index round, const Visit& visit) const;
  template <class Visit>
  Index for_each_receive(const Routing& routing, Index round, const Visit& visit) const;
  void send_round(const Routing& routing, Index round) const;
  void list_messages(const Routing& routing, Index round) const;
  void receive_round(const Routing& routing, Index round) const;
  void add_terms(const Routing& routing, Index round) const;

  // In native_rounds.cpp.
  Piece native_input(const Routing& routing, int part) const;
  Place native_output(const Routing& routing, int part) const;
  NativeSides native_sides(const Routing& routing, Index round) const;
  void list_native(const Routing& routing, Index round) const;
  void deliver_native(const Routing& routing, Index round) const;

  const Group& group_;
  Staging* own_staging_ = nullptr;
  DType dtype_;
  Arrival arrival_;
  Execution execution_;
  Pattern pattern_;
  Index quota_;  ///< Elements to or from one peer in one round.
};

}  // namespace tesseral
