#pragma once

#include <array>
#include <memory>
#include <vector>

#include "comm/group_state.hpp"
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

  /// Where each buffer starts, in reals per field.
  struct BufferOffsets {
    std::vector<Index> grid;
    std::vector<Index> spectral;
    Index fourier = 0;
    Index end = 0;
  };

  int teams() const { return static_cast<int>(schedule_.links.size()); }
  Index share_for(Index fields) const {
    return ChunkPlan::largest_share(std::min(fields, capacity_ * teams()), capacity_, teams());
  }
  int slots_for(Index fields) const { return fields > capacity_ * teams() ? max_slots_ : 1; }
  Index slot_bytes(Index share) const {
    return share == 0 ? 0 : share * offsets_.end * size_of(problem_.dtype) + TransformStages::slack_bytes;
  }

  Group group_;
  Problem problem_;
  Schedule schedule_;
  std::vector<Scaling> scalings_;
  std::unique_ptr<TransformStages> stages_;
  BufferOffsets offsets_;
  Index capacity_ = 1;  ///< Fields that a team takes at once.
  int max_slots_ = 1;
  /// One chunk's messages travel while the other chunk is computed.
  std::array<Staging, 2> slots_;
  Staging scratch_;
};

}  // namespace tesseral
