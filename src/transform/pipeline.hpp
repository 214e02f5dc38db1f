#pragma once

#include <array>
#include <memory>
#include <vector>

#include "comm/group_state.hpp"
#include "schedule/buffers.hpp"
#include "tesseral/real_sht.hpp"

namespace tesseral {

/// One call's arguments. Of the two views, the one that the direction leads to is written.
struct PipelineCall {
  Direction direction;
  int scaling;
  const ConstView& grid;
  const ConstView& coefficients;
  Index fields;
  const Execution& execution;
};

/// Runs one rank's stages and exchanges, in either direction, on any back end.
class Pipeline {
 public:
  /// Builds this rank's tables, without communicating.
  Pipeline(const Group& group, Problem problem, const Layout& grid_layout, const Layout& coefficient_layout,
           const TransformOptions& options);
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
  Index share_for(Index fields) const { return chunking_.share_for(fields, teams()); }
  int slots_for(Index fields) const { return chunking_.slots_for(fields, teams()); }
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
  std::array<Staging, 2> slots_;
  Staging scratch_;
};

}  // namespace tesseral
