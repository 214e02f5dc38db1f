#pragma once

#include <functional>

#include "base/arithmetic.hpp"

namespace tesseral {

/// The fields that fill a vector of the batched Legendre kernels, on the widest instruction set.
inline constexpr Index field_group = 8;

/// What a back end wants of its chunks. It is the same on every rank.
struct ChunkPolicy {
  /// The most fields that a team takes at once.
  Index max_fields = 0;
  /// Up to this many fields past the last whole group go through the single-field kernels.
  Index max_singles = 0;
  Index group = field_group;

  /// The same for fields that each take several places in the buffers.
  ChunkPolicy for_components(int components) const {
    return {max_fields / components, max_singles / components, group / components};
  }
};

/// Fields that go through the pipeline together, on one team.
struct Chunk {
  Range fields;
  /// Which kernels sum these fields. It depends on the call's field count alone, so the bits do too.
  bool singles = false;
};

/// How many fields are in the workspace at once. It is the same on every rank.
struct Chunking {
  Index capacity = 1;  ///< Fields that a team takes in one chunk.
  int slots = 1;       ///< With two, one chunk's messages travel while the other chunk is computed.
  Index group = field_group;

  /// The most that a team takes in a call of this many fields, or of fewer.
  Index share_for(Index fields, int teams) const {
    return std::min({capacity, fields, round_up(ceil_div(fields, teams), group)});
  }
  int slots_for(Index fields, int teams) const { return fields > capacity * teams ? slots : 1; }
};

/// `fitting` gives the most fields for which that many slots fit the workspace of every rank.
Chunking choose_chunking(int ranks, Index group, const std::function<Index(int slots)>& fitting);

/// Cuts a call's fields into nearly equal chunks, in which no team takes more than `capacity`.
class ChunkPlan {
 public:
  /// If `levels` is not 0, it is the last leading dimension. Each team then has its share of the levels, and numbers
  /// its fields among those.
  ChunkPlan(Index fields, Index capacity, int teams, const ChunkPolicy& policy, Index levels = 0);

  Index size() const { return batched_.chunks + singles_.chunks; }
  Chunk at(Index index, int team) const;

 private:
  struct Run {
    Range fields;
    Index unit = 1;
    Index chunks = 0;
  };

  Index capacity_;
  int teams_;
  Index levels_;
  Run batched_;
  Run singles_;
};

}  // namespace tesseral
