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

/// From the root's input to every rank's output.
class Broadcast final : public Routing {
 public:
  Broadcast(const Group& group, const ConstView& input, const View& output, int root)
      : input_(group.rank() == root ? input : ConstView()), output_(output), root_(root) {}

  Piece outgoing(int /*peer*/) const override { return input_; }
  Place incoming(int peer) const override { return peer == root_ ? Place(output_) : Place(); }

 private:
  ConstView input_;
  View output_;
  int root_;
};

enum class Arrival {
  copy,  ///< Each peer's piece has its own place.
  sum,   ///< All pieces have the same place, which gets their sum in rank order.
};

/// Carries out a routing through a staging buffer, in as many rounds as the group's workspace limit calls for.
/// The pieces stay alive until finish().
class Redistribution {
 public:
  Redistribution(const Group& group, Staging& staging, DType dtype, Arrival arrival, const Execution& execution);
  /// Through the buffer that the group's blocking calls share.
  Redistribution(const Group& group, DType dtype, Arrival arrival, const Execution& execution)
      : Redistribution(group, state_of(group).staging(), dtype, arrival, execution) {}

  /// Allocates all that the routing needs.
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
  bool sums() const { return arrival_ == Arrival::sum && group_.size > 1; }
  Index rounds(const Routing& routing) const;
  void copy_own_piece(const Routing& routing) const;
  Range round_of(Range elements, Index round) const;
  Index padded_bytes(Range elements) const;
  template <class Visit>
  Index for_each_send(const Routing& routing, Index round, const Visit& visit) const;
  template <class Visit>
  Index for_each_receive(const Routing& routing, Index round, const Visit& visit) const;
  void send_round(const Routing& routing, Index round) const;
  void receive_round(const Routing& routing, Index round) const;

  const Group::State& group_;
  Staging& staging_;
  DType dtype_;
  Arrival arrival_;
  Execution execution_;
  Index quota_;  ///< Elements to or from one peer in one round.
};

/// Sums a tensor over some consecutive ranks of a group, which include this one. The views may be the same.
class AllReduce {
 public:
  AllReduce(const Group& group, Range ranks, const ConstView& input, const View& sum, const Execution& execution);

  void reserve() const;
  // Other work may run between the three steps, if it does not communicate on the group.
  void start() const;
  void turn() const;
  void finish() const;
  void run() const {
    start();
    turn();
    finish();
  }

 private:
  template <class AnyView>
  ElementsOf<AnyView> share_of(const AnyView& view, int rank) const;
  auto reducing() const;
  auto spreading() const;

  int rank_;
  Range ranks_;
  ConstView input_;
  View sum_;
  /// Each rank sums a share and then spreads it. For a short tensor each rank sums it all, which saves an exchange.
  bool in_shares_;
  Redistribution reduce_;
  Redistribution spread_;
};

}  // namespace tesseral
