#pragma once

#include "comm/redistribution.hpp"

// The two collectives that give every rank the same tensor. On many ranks, a short tensor is relayed, in O(log P)
// messages from each rank. A long one goes in shares, so that no rank sends more than twice its bytes.

namespace tesseral {

/// From the root's input to every rank's output. The views may be the same.
class Broadcast {
 public:
  Broadcast(const Group& group, const ConstView& input, const View& output, int root, const Execution& execution);

  void reserve() const;
  void run() const;

 private:
  enum class Method {
    native,
    tree,    ///< Each rank gets the tensor from its parent, and passes it to its children.
    shares,  ///< Each rank gets a share from the root, and passes it to all others.
  };

  bool is_root() const { return group_.rank() == root_; }
  bool is_parent(int parent, int child) const;
  template <class AnyView>
  ElementsOf<AnyView> share_of(const AnyView& view, int rank) const;
  auto whole() const;
  auto getting() const;
  auto passing_on() const;

  const Group& group_;
  ConstView source_;  ///< What this rank passes on: the root's input, or another rank's output.
  View output_;
  int root_;
  Execution execution_;
  Method method_;
  Redistribution copies_;
};

/// Sums a tensor in rank order over some consecutive ranks of a group, which include this one. The views may be the
/// same. `may_lend` is as in Pattern.
class AllReduce {
 public:
  AllReduce(const Group& group, Range ranks, const ConstView& input, const View& sum, const Execution& execution,
            bool may_lend = true);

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
  enum class Method {
    whole,    ///< Each rank gets all terms, in one exchange.
    shares,   ///< Each rank sums a share, and then spreads it.
    relayed,  ///< See RelayedSum.
  };

  Method choose_method() const;
  template <class AnyView>
  ElementsOf<AnyView> share_of(const AnyView& view, int rank) const;
  auto reducing() const;
  auto spreading() const;

  const Group& group_;
  Range ranks_;
  ConstView input_;
  View sum_;
  Execution execution_;
  bool is_native_;
  Method method_;
  Redistribution reduce_;
  Redistribution spread_;
};

}  // namespace tesseral
