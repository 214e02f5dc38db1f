#include "transform/pipeline.hpp"

#include <utility>

#include "comm/stage_timer.hpp"
#include "transform/scalings.hpp"

namespace tesseral {
namespace {

/// In the order that leads to the coefficients. An exchange lies between each stage and the next.
enum Stage : int { grid_blocks, rings, orders, coefficient_blocks, stage_count };

Schedule schedule_for(const Problem& problem, const Layout& grid_layout, const Layout& coefficient_layout,
                      Index expected_fields, int rank) {
  const int teams =
      choose_teams(problem, grid_layout.partition(0).parts(), grid_layout.partition(1).parts(), expected_fields);
  return make_schedule(problem, grid_layout, coefficient_layout, teams, rank);
}

}  // namespace

class Pipeline::Call {
 public:
  Call(Pipeline& pipeline, const PipelineCall& call)
      : pipeline_(pipeline),
        schedule_(pipeline.schedule_),
        call_(call),
        real_bytes_(size_of(pipeline.problem_.dtype)),
        share_(pipeline.share_for(call.fields)),
        timer_(*pipeline.group_.state().backend, call.execution) {}

  void run() {
    const ChunkPlan chunks(call_.fields, pipeline_.chunking_.capacity, pipeline_.teams(),
                           pipeline_.stages_->chunk_policy());
    const int slots = pipeline_.slots_for(call_.fields);
    for (Index first = 0; first < chunks.size(); first += slots) {
      for (int step = 0; step < stage_count; ++step) {
        for (Index index = first; index < std::min(first + slots, chunks.size()); ++index) {
          advance(step, chunks[index], pipeline_.slots_[index - first]);
        }
      }
    }
  }

 private:
  bool to_coefficients() const { return call_.direction == Direction::to_coefficients; }
  Index byte_offset(Index buffer) const { return buffer * share_ * real_bytes_; }

  void advance(int step, const Chunk& chunk, Staging& slot) {
    const int stage = to_coefficients() ? step : stage_count - 1 - step;
    slot.finish(call_.execution);
    timer_.charge(&Profile::exchange);
    compute(stage, chunk, slot);
    timer_.charge(stage == rings ? &Profile::fft : (stage == orders ? &Profile::legendre : &Profile::pack));
    if (step + 1 < stage_count) send(to_coefficients() ? stage : stage - 1, chunk, slot);
  }

  void compute(int stage, const Chunk& chunk, Staging& slot) const {
    TransformStages& stages = *pipeline_.stages_;
    const Buffers& offsets = pipeline_.offsets_;
    const auto at = [&](Index buffer) { return slot.data() + byte_offset(buffer); };
    Stream stream = call_.execution.stream;
    for (int team = 0; team < pipeline_.teams(); ++team) {
      const Range fields = chunk.share(team, pipeline_.teams());
      if (fields.empty()) continue;
      if (stage == grid_blocks) {
        stages.move_grid(call_.direction, team, {call_.grid, fields}, at(offsets.grid[team]), stream);
      } else if (stage == coefficient_blocks) {
        stages.move_coefficients(call_.direction, team, {call_.coefficients, fields}, at(offsets.spectral[team]),
                                 stream);
      } else if (team == schedule_.team && stage == rings) {
        stages.transform_rings(call_.direction, {call_.grid, fields}, at(offsets.grid[team]), at(offsets.fourier),
                               stream);
      } else if (team == schedule_.team) {
        stages.transform_orders(call_.direction, {fields.size(), chunk.singles, call_.scaling}, at(offsets.fourier),
                                at(offsets.spectral[team]), stream);
      }
    }
  }

  /// Starts the exchange on the spectral side of `stage`.
  void send(int stage, const Chunk& chunk, Staging& slot) const {
    const Buffers& offsets = pipeline_.offsets_;
    for (int team = 0; team < pipeline_.teams(); ++team) {
      const Index unit = chunk.share(team, pipeline_.teams()).size() * real_bytes_;
      const auto list = [&](const Route& route, Index buffer) {
        for (const Message& message : to_coefficients() ? route.grid_side : route.spectral_side) {
          slot.send(message.peer, byte_offset(buffer) + message.offset * unit, message.count * unit);
        }
        for (const Message& message : to_coefficients() ? route.spectral_side : route.grid_side) {
          slot.receive(message.peer, byte_offset(buffer) + message.offset * unit, message.count * unit);
        }
      };
      if (stage == grid_blocks) list(schedule_.links[team].grid_route, offsets.grid[team]);
      if (stage == rings && team == schedule_.team) list(schedule_.fourier_route, offsets.fourier);
      if (stage == orders) list(schedule_.links[team].spectral_route, offsets.spectral[team]);
    }
    slot.start(call_.execution);
  }

  Pipeline& pipeline_;
  const Schedule& schedule_;
  const PipelineCall& call_;
  Index real_bytes_;
  Index share_;
  StageTimer timer_;
};

Pipeline::Pipeline(const Group& group, Problem problem, const Layout& grid_layout, const Layout& coefficient_layout,
                   const TransformOptions& options)
    : group_(group),
      problem_(std::move(problem)),
      schedule_(schedule_for(problem_, grid_layout, coefficient_layout, options.expected_fields, group.rank())),
      scalings_(make_scalings(problem_)),
      stages_(group.state().backend->plan_transform({problem_, schedule_, scalings_,
                                                     options.threads > 0 ? options.threads : group.threads(),
                                                     options.table_limit})),
      offsets_(schedule_),
      slots_{Staging(group.state().backend, group.state().transport),
             Staging(group.state().backend, group.state().transport)},
      scratch_(group.state().backend, nullptr) {}

void Pipeline::fit_chunks(Index workspace_limit) {
  const Index most = stages_->chunk_policy().max_fields;
  chunking_ = choose_chunking(group_.size(), [&](int slots) {
    Index share = most;
    while (share > 0 && slots * slot_bytes(share) + stages_->scratch_bytes(share) > workspace_limit) --share;
    return most - group_maximum(group_, most - share);
  });
}

MemoryUse Pipeline::memory_use(Index fields) const {
  const Index share = share_for(fields);
  return {.tables = stages_->bytes(),
          .workspace = slots_for(fields) * slot_bytes(share) + stages_->scratch_bytes(share)};
}

void Pipeline::reserve(Index fields) {
  const Index share = share_for(fields);
  for (int slot = 0; slot < slots_for(fields); ++slot)
    slots_[slot].reserve(slot_bytes(share), Index{2} * group_.size(), slot_bytes(share));
  scratch_.reserve(stages_->scratch_bytes(share), 0, 0);
  stages_->use_scratch(scratch_.data());
}

void Pipeline::run(const PipelineCall& call) { Call(*this, call).run(); }

}  // namespace tesseral
