#pragma once

#include "comm/redistribution.hpp"
#include "layers/layer_state.hpp"

namespace tesseral {

/// Spreads one section's features along `dim` from the ranks that hold them into whole tensors.
/// The first replica supplies every rank, so that all get the same bits.
class GatheredFeatures final : public Routing {
 public:
  /// `own` is this rank's run. `whole` is absent on a rank that does not want it.
  /// `wanted_by` has a '1' for each rank that does, and is empty if all do.
  GatheredFeatures(const Group& group, const Section& section, const ConstView& own, const View& whole, int dim,
                   std::string_view wanted_by = {})
      : rank_(group.rank()), section_(section), own_(own), whole_(whole), dim_(dim), wanted_by_(wanted_by) {}

  Piece outgoing(int peer) const override {
    const bool wants = wanted_by_.empty() || wanted_by_[peer] == '1';
    return wants && section_.leads(rank_) ? Piece(own_) : Piece();
  }
  Place incoming(int peer) const override {
    return whole_.present() && section_.leads(peer) ? Place(slice_of(whole_, dim_, section_.features(peer))) : Place();
  }

 private:
  int rank_;
  const Section& section_;
  ConstView own_;
  View whole_;
  int dim_;
  std::string_view wanted_by_;
};

}  // namespace tesseral
