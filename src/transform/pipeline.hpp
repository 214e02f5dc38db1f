#pragma once

#include <array>
#include <memory>
#include <vector>

#include "comm/group_state.hpp"
#include "schedule/buffers.hpp"
#include "schedule/itinerary.hpp"
#include "tesseral/transform.hpp"
#include "transform/chunk_arrays.hpp"
#include "transform/held_orders.hpp"
#include "transform/setup.hpp"

namespace tesseral {

/// Runs one rank's stages and exchanges, in either direction, on any back end.
class Pipeline {
 public:
  /// Builds this rank's tables, without communicating.
  Pipeline(const Mesh& mesh, Problem problem, const Layouts& layouts, const TransformOptions& options);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  const Problem& problem() const { return problem_; }
  const Schedule& schedule() const { return schedule_; }
  /// Chooses the chunk size that fits on every rank. Collective, once, before anything below.
  void fit_chunks(std::optional<Index> workspace_limit);

  MemoryUse memory_use(Index fields) const;
  /// Plans a call on sets of these sizes, which stay alive until run() returns. Gives the bytes of its workspace.
  Index plan_call(std::span<const SetSize> sizes);
  /// Allocates what that call needs besides the caller's `workspace`, which may be null.
  void prepare(std::byte* workspace);
  /// After that, gives the prepared synthesis a host's own stage.
  void prepare_visits(const detail::OrderVisitor& visitor, std::span<const SetArguments> sets);
  /// Makes the call that was prepared.
  void run(Operation operation, std::span<const SetArguments> sets, const Execution& execution);

 private:
  class Call;

  /// The workspace of one chunk of each team.
  struct Slot {
    Staging buffers;
    std::vector<Chunk> chunks;  ///< By team.
    std::size_t legs_done = 0;
  };

  int teams() const { return static_cast<int>(schedule_.links.size()); }
  Slot make_slot() const;
  Exchanges agree_on_exchanges() const;
  Room room_for(Index series, Index largest_field) const;
  Index slot_bytes(Index series) const;
  Index scratch_series(Index series) const { return std::min(series, policy_.max_summed_series); }
  Index workspace_bytes(const Room& room) const {
    return room.slots * slot_bytes(room.series) + stages_->scratch_bytes(scratch_series(room.series));
  }

  Group group_;
  Problem problem_;
  Schedule schedule_;
  ByOperation<Scaling> scalings_;
  std::unique_ptr<TransformStages> stages_;
  ChunkPolicy policy_;
  Buffers offsets_;
  Dealing dealing_;
  Chunking chunking_;
  ByOperation<std::vector<Leg>> itineraries_;
  ChunkCutter cutter_;
  ChunkArrays arrays_;
  std::array<Slot, max_slots> slots_;
  Staging scratch_;
  std::optional<HeldOrders> held_;
  std::array<std::vector<Leg>, 2> visited_passes_;
  // Of the prepared call.
  Room room_;
  bool has_visitor_ = false;
};

}  // namespace tesseral
