#pragma once

#include "base/arithmetic.hpp"
#include "comm/group_state.hpp"

namespace tesseral {

/// An all-reduce of a short tensor in O(log P) messages from each rank.
///
/// A tree of partial sums would change the order of the terms. So the terms themselves are relayed, by Bruck's
/// algorithms: an all-to-all brings each rank all terms of its share, and an all-gather spreads the sums. Of a tiny
/// tensor, the all-gather alone brings every rank all terms.
class RelayedSum {
 public:
  RelayedSum(const Group& group, Range ranks, const ConstView& input, const View& sum, const Execution& execution);

  /// Of the staging buffer.
  Index bytes() const { return row_offset(is_tiny_ ? size_ : 2 * padded_size_); }
  void reserve() const { staging_.reserve(bytes(), 2, bytes()); }
  void run() const;

 private:
  /// The position `steps` further on, around the ranks.
  Index ahead(Index steps) const { return (position_ + steps + size_) % size_; }
  Index row_offset(Index row) const { return row * row_elements_ * size_of(sum_.dtype()); }
  View row(Index index) const { return staging_.view(row_offset(index), sum_.dtype(), {row_elements_}); }
  template <class Move>
  void for_each_run(const Move& move) const;
  void trade(Index steps, Index sent_row, Index received_row, Index rows) const;
  void all_to_all() const;
  void all_gather() const;
  void add_rows(Index direction) const;

  Backend& backend_;
  Staging& staging_;
  const ConstView& input_;
  const View& sum_;
  const Execution& execution_;
  Index first_rank_;
  Index position_;     ///< Of this rank among those that sum.
  Index size_;         ///< Their number. The buffer has a row for each, from this rank on.
  Index padded_size_;  ///< The next power of two.
  bool is_tiny_;
  Index row_elements_;
};

}  // namespace tesseral
