#pragma once

#include <array>
#include <memory>
#include <vector>

#include "comm/group_state.hpp"
#include "schedule/buffers.hpp"
#include "tesseral/transform.hpp"
#include "transform/setup.hpp"

namespace tesseral {

/// One call's arguments. Of the two sides, the one that the direction leads to is written.
struct PipelineCall {
  Direction direction;
  int scaling;
  BlockFields grid;  ///< All fields of the call.
  BlockFields coefficients;
  Index levels;  ///< The last leading dimension if the layout divides it, and otherwise 0.
  const Execution& execution;
};

/// Runs one rank's stages and exchanges, in either direction, on any back end.
class Pipeline {
 public:
  /// Builds this rank's tables, without communicating.
  Pipeline(const Mesh& mesh, Problem problem, const Layouts& layouts, const TransformOptions& options);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  const Problem& problem() const { return problem_; }
  /// Chooses the chunk size that fits on every rank. Collective, once, before anything below.
  void fit_chunks(Index workspace_limit);

  MemoryUse memory_use(Index fields) const;
  /// Allocates all that a call of this many fields needs.
  void reserve(Index fields);
  void run(const PipelineCall& call);

 private:
  class Call;

  int teams() const { return static_cast<int>(schedule_.links.size()); }
  ChunkPolicy policy() const { return stages_->chunk_policy().for_components(problem_.components); }
  /// The most fields of a team in one chunk, counting each component.
  Index share_for(Index fields) const { return problem_.components * chunking_.share_for(fields, equal_teams_); }
  int slots_for(Index fields) const { return chunking_.slots_for(fields, equal_teams_); }
  Index slot_bytes(Index share) const {
    return share == 0 ? 0 : share * offsets_.end * size_of(problem_.dtype) + TransformStages::slack_bytes;
  }

  Group group_;
  Problem problem_;
  Schedule schedule_;
  std::vector<Scaling> scalings_;
  std::unique_ptr<TransformStages> stages_;
  Buffers offsets_;
  Chunking chunking_;
  int equal_teams_;  ///< The teams that are sure to get equal shares. Divided levels may all be with one.
  std::array<Staging, 2> slots_;
  Staging scratch_;
};

}  // namespace tesseral
