#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"

// A call's fields go through the pipeline a few at a time. Every rank cuts the same chunks for every team.

namespace tesseral {

/// The series that a field or a chunk has in the buffers, in the order in which they lie there.
struct SeriesCounts {
  Index wind_family() const { return 2 * wind_pairs + northward; }
  /// Those in the Fourier buffer, in the middle exchange and in the spectral buffer.
  Index summed() const { return scalars + wind_family(); }
  Index on_grid() const { return summed() + eastward; }
  /// These, and `fields` times some more.
  SeriesCounts plus(const SeriesCounts& more, Index fields) const {
    return {scalars + fields * more.scalars, wind_pairs + fields * more.wind_pairs, northward + fields * more.northward,
            eastward + fields * more.eastward};
  }
  friend bool operator==(const SeriesCounts&, const SeriesCounts&) = default;

  Index scalars = 0;
  Index wind_pairs = 0;  ///< All u come first, and then all v.
  Index northward = 0;
  Index eastward = 0;  ///< They are made from the others' Fourier coefficients, and have no sums of their own.
};

/// What a back end wants of its chunks. All but the last are the same on every rank.
struct ChunkPolicy {
  /// Chunks have multiples of this many series of a family where they can.
  Index vector_series = 1;
  /// The most series of one family that a team takes at once.
  Index max_family_series = 0;
  /// The most series of one chunk that have Legendre sums. As many again may be eastward derivatives.
  Index max_summed_series = 0;
  /// Up to this many series past the last whole vector go through the kernels for single fields.
  Index max_singles = 0;
  /// With up to this many such series, each field has a chunk to itself, where its numbers follow each other.
  Index max_singles_apart = 0;
  /// Between nodes, chunks shrink to a multiple of this many series of each Fourier buffer, so that a team has several
  /// and their messages overlap. With 0 they keep their size.
  Index overlapped_series = 0;
  /// In bytes, unless the transform's options give one.
  Index workspace_limit = 0;
};

/// The most series of a chunk. One that mixes both families can have eastward derivatives besides.
inline Index most_chunk_series(const ChunkPolicy& policy, bool mixes_families) {
  return std::min(policy.max_family_series * (mixes_families ? 3 : 1), 2 * policy.max_summed_series);
}

/// How much of the workspace a call uses.
struct Room {
  Index series = 0;  ///< The most of a team in one chunk.
  int slots = 1;
};

inline constexpr int max_slots = 4;

/// How many series are in the workspace at once. It is the same on every rank.
struct Chunking {
  Index capacity = 1;  ///< Series that a team takes in one chunk.
  int slots = 1;       ///< With several, one chunk's messages travel while others are computed.
  Index unit = 0;      ///< The policy's overlapped_series, if chunks shrink.

  /// The most series of a team's chunk, in a call of so many.
  Index chunk_series(Index series, int teams, bool has_derivatives) const;
  /// For a call of this many series, or of fewer. A chunk has room for any one field. Unless the teams share the series
  /// evenly, one may get them all.
  Room room_for(Index series, Index largest_field, int teams, bool are_even, const ChunkPolicy& policy) const;
};

/// `exchanges` are those of one chunk. `fitting` gives the most series for which that many slots fit the workspace of
/// every rank.
Chunking choose_chunking(int exchanges, bool spans_nodes, const ChunkPolicy& policy,
                         const std::function<Index(int slots)>& fitting);

/// The size of one field set. Its fields are numbered row-major over its leading dimensions.
struct SetSize {
  SeriesCounts per_field;
  Index fields = 0;
  Index levels = 1;               ///< The last leading dimension.
  std::span<const int> owners{};  ///< The team of each level, if the caller names them.
};

/// Who takes a field.
enum class Dealing {
  evenly,    ///< Any team can, so each takes an equal run of the call's fields.
  by_level,  ///< Only the team that holds its level's coefficients.
};

/// Some consecutive fields among those that one team takes of one set.
struct ChunkPart {
  Index set = 0;
  Range fields;
};

/// Fields that go through the pipeline together, on one team.
struct Chunk {
  bool empty() const { return parts.empty(); }

  std::vector<ChunkPart> parts;
  SeriesCounts series;
  /// If these fields are singles, how many series of one family those of the whole call have, and otherwise none. It
  /// chooses the kernels, and depends on the call's field count alone, so the bits do too.
  Index singles = 0;
};

/// Deals a call's fields to the teams, and cuts each team's fields into chunks.
class ChunkCutter {
 public:
  ChunkCutter(int teams, Dealing dealing, const ChunkPolicy& policy)
      : teams_(teams), dealing_(dealing), policy_(policy) {}

  /// Starts on a call, whose chunks have at most `capacity` series, or one field. Only this allocates.
  void start(std::span<const SetSize> sets, Index capacity);
  /// Starts on the same call again.
  void rewind() { start(sets_, capacity_); }
  bool is_done() const;
  const SeriesCounts& call_series() const { return call_series_; }
  /// Cuts the next chunk of each team. A team may get an empty one. `parts` has room for the most summed series.
  void cut(std::span<Chunk> by_team);

  /// How many fields of a set a team takes, when they are dealt by level.
  Index count_own(Index set, int team) const { return queue(set, team).singles.end; }
  /// The number in its set of one of a team's fields.
  Index field_of(Index set, int team, Index own_field) const;

 private:
  /// What a team has yet to take of a set, among its own fields.
  struct Queue {
    Range batched;
    Range singles;
    Index first_level = 0;  ///< Where its levels start: in sorted_levels_ if the set has owners, and else in the set.
    Index levels = 0;
  };

  Queue& queue(Index set, int team) { return queues_[team * std::ssize(sets_) + set]; }
  const Queue& queue(Index set, int team) const { return queues_[team * std::ssize(sets_) + set]; }
  Index count_singles() const;
  void deal_evenly(Index set, Index batched, Index series_before, Index batched_series);
  void deal_by_level(Index set, Index batched);
  bool has_left(Range Queue::* kind) const;
  void cut_one(int team, Range Queue::* kind, Chunk& chunk);
  Index fields_to_take(const SeriesCounts& taken, const SeriesCounts& per_field, Index left) const;

  int teams_;
  Dealing dealing_;
  ChunkPolicy policy_;
  Index capacity_ = 0;
  Index single_series_ = 0;
  SeriesCounts call_series_;
  std::span<const SetSize> sets_;
  std::vector<Queue> queues_;
  std::vector<Index> sorted_levels_;  ///< The levels of the sets with owners, by set and team.
};

}  // namespace tesseral
