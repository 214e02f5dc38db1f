#include "transform/pipeline.hpp"

#include <utility>

#include "base/boxes.hpp"
#include "comm/stage_timer.hpp"
#include "transform/scalings.hpp"

namespace tesseral {
namespace {

/// In the order that leads to the coefficients. An exchange lies between each stage and the next.
enum Stage : int { grid_blocks, rings, orders, coefficient_blocks, stage_count };

Schedule schedule_for(const Mesh& mesh, const Problem& problem, const Layouts& layouts, Index expected_fields) {
  Placement placement{mesh.axes()[0].size, mesh.axes()[1].size, 1, mesh.group().rank()};
  if (layouts.coefficients.divides_levels()) placement.teams = placement.width;
  if (!layouts.coefficients.is_packed())
    placement.teams = choose_teams(problem, placement.height, placement.width, expected_fields);
  return make_schedule(problem, layouts.grid, layouts.coefficients, placement);
}

}  // namespace

class Pipeline::Call {
 public:
  Call(Pipeline& pipeline, const PipelineCall& call)
      : pipeline_(pipeline),
        schedule_(pipeline.schedule_),
        call_(call),
        real_bytes_(size_of(pipeline.problem_.dtype)),
        share_(pipeline.share_for(call.grid.fields.size())),
        chunks_(call.grid.fields.size(), pipeline.chunking_.capacity, pipeline.teams(), pipeline.policy(), call.levels),
        timer_(*state_of(pipeline.group_).backend, call.execution) {}

  void run() {
    const int slots = pipeline_.slots_for(call_.grid.fields.size());
    for (Index first = 0; first < chunks_.size(); first += slots) {
      for (int step = 0; step < stage_count; ++step) {
        for (Index chunk = first; chunk < std::min(first + slots, chunks_.size()); ++chunk)
          advance(step, chunk, pipeline_.slots_[chunk - first]);
      }
    }
  }

 private:
  bool to_coefficients() const { return call_.direction == Direction::to_coefficients; }
  Index byte_offset(Index buffer) const { return buffer * share_ * real_bytes_; }

  void advance(int step, Index chunk, Staging& slot) {
    const int stage = to_coefficients() ? step : stage_count - 1 - step;
    slot.finish(call_.execution);
    timer_.charge(&Profile::exchange);
    compute(stage, chunk, slot);
    timer_.charge(stage == rings ? &Profile::fft : (stage == orders ? &Profile::legendre : &Profile::pack));
    if (step + 1 < stage_count) send(to_coefficients() ? stage : stage - 1, chunk, slot);
  }

  void compute(int stage, Index chunk, Staging& slot) const {
    TransformStages& stages = *pipeline_.stages_;
    const Buffers& offsets = pipeline_.offsets_;
    const auto at = [&](Index buffer) { return slot.data() + byte_offset(buffer); };
    Stream stream = call_.execution.stream;
    for (int team = 0; team < pipeline_.teams(); ++team) {
      const auto [fields, singles] = chunks_.at(chunk, team);
      const bool own = team == schedule_.team;
      if (fields.empty()) continue;
      if (stage == grid_blocks) {
        stages.move_grid(call_.direction, team, grid_of(team, fields), at(offsets.grid[team]), stream);
      } else if (stage == coefficient_blocks && (own || !schedule_.packed)) {
        BlockFields coefficients = call_.coefficients;
        coefficients.fields = fields;
        stages.move_coefficients(call_.direction, team, coefficients, at(offsets.spectral[team]), stream);
      } else if (stage == rings && own) {
        stages.transform_rings(call_.direction, grid_of(team, fields), at(offsets.grid[team]), at(offsets.fourier),
                               stream);
      } else if (stage == orders && own) {
        stages.transform_orders(call_.direction, {fields.size() * call_.grid.components, singles, call_.scaling},
                                at(offsets.fourier), at(offsets.spectral[team]), stream);
      }
    }
  }

  BlockFields grid_of(int team, Range fields) const {
    BlockFields grid = call_.grid;
    grid.fields = fields;
    if (call_.levels == 0) return grid;
    for (int i = 0; i < grid.components; ++i)
      grid.views[i] =
          slice_of(grid.views[i], -1 - grid.field_dims, Range{0, call_.levels}.share(team, pipeline_.teams()));
    return grid;
  }

  /// Starts the exchange on the spectral side of `stage`.
  void send(int stage, Index chunk, Staging& slot) const {
    const Buffers& offsets = pipeline_.offsets_;
    for (int team = 0; team < pipeline_.teams(); ++team) {
      const Index unit = chunks_.at(chunk, team).fields.size() * call_.grid.components * real_bytes_;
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
  ChunkPlan chunks_;
  StageTimer timer_;
};

Pipeline::Pipeline(const Mesh& mesh, Problem problem, const Layouts& layouts, const TransformOptions& options)
    : group_(mesh.group()),
      problem_(std::move(problem)),
      schedule_(schedule_for(mesh, problem_, layouts, options.expected_fields)),
      scalings_(make_scalings(problem_, options)),
      stages_(state_of(group_).backend->plan_transform({problem_, schedule_, scalings_,
                                                        options.threads > 0 ? options.threads : group_.threads(),
                                                        options.table_limit})),
      offsets_(schedule_),
      equal_teams_(layouts.coefficients.divides_levels() ? 1 : teams()),
      slots_{Staging(state_of(group_).backend, state_of(group_).transport),
             Staging(state_of(group_).backend, state_of(group_).transport)},
      scratch_(state_of(group_).backend, nullptr) {}

void Pipeline::fit_chunks(Index workspace_limit) {
  const Index most = policy().max_fields;
  const auto fitting_everywhere = [&](int slots) {
    const Index fitting =
        first_false({1, most + 1},
                    [&](Index fields) {
                      const Index share = fields * problem_.components;
                      return slots * slot_bytes(share) + stages_->scratch_bytes(share) <= workspace_limit;
                    }) -
        1;
    return most - group_maximum(group_, most - fitting);
  };
  // By reference, since an allocation here could fail on one rank alone.
  chunking_ = choose_chunking(group_.size(), policy().group, std::cref(fitting_everywhere));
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
