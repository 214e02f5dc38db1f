#include "transform/pipeline.hpp"

#include <utility>

#include "base/boxes.hpp"
#include "base/progress.hpp"
#include "comm/stage_timer.hpp"
#include "transform/scalings.hpp"

namespace tesseral {
namespace {

/// The series of one field in the calls that options and memory_use() count in: VectorSHT counts pairs.
Index series_per_field(const Problem& problem) { return problem.families.scalar ? 1 : 2; }

Schedule schedule_for(const Mesh& mesh, const Problem& problem, const Layouts& layouts, Index expected_fields) {
  Placement placement{mesh.axes()[0].size, mesh.axes()[1].size, 1, mesh.group().rank()};
  if (layouts.coefficients.divides_levels()) placement.teams = placement.width;
  if (!layouts.coefficients.is_packed()) {
    std::optional<Index> expected_series;
    if (expected_fields > 0) expected_series = expected_fields * series_per_field(problem);
    placement.teams = choose_teams(problem, placement.height, placement.width, expected_series);
  }
  return make_schedule(problem, state_of(layouts.grid), layouts.coefficients, placement);
}

ChunkPolicy policy_for(const TransformStages& stages, const Group& group) {
  ChunkPolicy policy = stages.chunk_policy();
  // Each chunk has messages of its own.
  if (group.size() > 1) policy.max_singles_apart = 0;
  return policy;
}

}  // namespace

/// One call's way through the four stages, and the three exchanges between them.
class Pipeline::Call {
 public:
  Call(Pipeline& pipeline, Operation operation, std::span<const SetArguments> sets, const Execution& execution)
      : pipeline_(pipeline),
        schedule_(pipeline.schedule_),
        stages_(*pipeline.stages_),
        offsets_(pipeline.offsets_),
        operation_(operation),
        direction_(direction_of(operation)),
        sets_(sets),
        execution_(execution),
        real_bytes_(size_of(pipeline.problem_.dtype)),
        timer_(*state_of(pipeline.group_).backend, execution) {
    for (const SetArguments& set : sets) {
      set.for_each_spectrum(
          [&](const CallArray& array) { spectra_bytes_ += elements_of(*array.view) * size_of(array.view->dtype()); });
    }
  }

  /// The slots take turns, so that one's messages travel while the other is computed.
  void run() {
    const std::span slots = std::span(pipeline_.slots_).first(pipeline_.room_.slots);
    std::optional<SlotProgress> progress;
    if (slots.size() > 1) progress.emplace(slots);
    pipeline_.scratch_.use_on(execution_.stream);
    for (Slot& slot : slots) {
      slot.buffers.use_on(execution_.stream);
      slot.stages_done = stage_count;
    }
    for (bool is_busy = true; is_busy;) {
      is_busy = false;
      for (Slot& slot : slots) is_busy = take_turn(slot) || is_busy;
    }
  }

 private:
  using Step = void (Call::*)(Slot&);
  struct Stage {
    Step compute;
    double Profile::* account;
  };
  static constexpr int stage_count = 4;

  class SlotProgress final : Progress {
   public:
    explicit SlotProgress(std::span<Slot> slots) : slots_(slots) {}

   private:
    void run() noexcept override {
      for (Slot& slot : slots_) slot.buffers.progress();
    }

    std::span<Slot> slots_;
  };

  /// Takes a slot up to its next exchange, and starts that. A slot that has finished its chunks takes the next of every
  /// team. False if none is left.
  bool take_turn(Slot& slot) {
    // From the grid to the coefficients. The other direction goes through both backward.
    static constexpr std::array<Stage, stage_count> stages{{{&Call::move_grid, &Profile::pack},
                                                            {&Call::transform_rings, &Profile::fft},
                                                            {&Call::transform_orders, &Profile::legendre},
                                                            {&Call::move_coefficients, &Profile::pack}}};
    static constexpr std::array<Step, stage_count - 1> exchanges{&Call::exchange_segments, &Call::exchange_orders,
                                                                 &Call::exchange_coefficients};
    const bool is_forward = direction_ == Direction::to_coefficients;
    slot.buffers.finish(execution_);
    timer_.charge(&Profile::exchange);
    while (true) {
      if (slot.stages_done == stage_count) {
        if (pipeline_.cutter_.is_done()) return false;
        pipeline_.cutter_.cut(slot.chunks);
        slot.stages_done = 0;
      }
      const int index = is_forward ? slot.stages_done : stage_count - 1 - slot.stages_done;
      (this->*stages[index].compute)(slot);
      timer_.charge(stages[index].account);
      const int exchange = is_forward ? index : index - 1;
      if (++slot.stages_done == stage_count || !pipeline_.has_exchange_[exchange]) continue;
      (this->*exchanges[exchange])(slot);
      slot.buffers.start(execution_);
      return true;
    }
  }

  /// The caller's grid arrays <-> the pieces that other ranks transform, of every team.
  void move_grid(Slot& slot) {
    for (int team = 0; team < pipeline_.teams(); ++team) {
      if (slot.chunks[team].empty() || schedule_.links[team].segments.empty()) continue;
      for (const GridFields& grid : pipeline_.arrays_.on_grid(sets_, slot.chunks[team], team)) {
        if (grid.size() > 0)
          stages_.move_grid(direction_, team, grid, at(slot, offsets_.grid[team]), execution_.stream);
      }
    }
  }

  /// Whole rings <-> their orders, of the own team.
  void transform_rings(Slot& slot) {
    const Chunk& chunk = slot.chunks[schedule_.team];
    if (chunk.empty() || schedule_.rings.empty()) return;
    const std::array<GridFields, 2> grid = pipeline_.arrays_.on_grid(sets_, chunk, schedule_.team);
    const Index summed = chunk.series.summed();
    std::byte* const pieces = at(slot, offsets_.grid[schedule_.team]);
    std::byte* const fourier = at(slot, offsets_.fourier);
    std::byte* const derived = fourier + summed * schedule_.fourier_route.size * real_bytes_;
    const auto transform = [&] {
      stages_.transform_rings(direction_, grid[0], pieces, fourier, execution_.stream);
      if (grid[1].size() > 0) stages_.transform_rings(direction_, grid[1], pieces, derived, execution_.stream);
    };
    const auto differentiate = [&] {
      if (chunk.series.eastward == 0) return;
      stages_.differentiate(direction_, pipeline_.arrays_.eastward_sources(sets_, chunk), summed, fourier, derived,
                            execution_.stream);
    };
    if (direction_ == Direction::to_coefficients) {
      transform();
      differentiate();
      drop_orders(slot, summed);
    } else {
      drop_orders(slot, summed);
      differentiate();
      transform();
    }
  }

  void drop_orders(Slot& slot, Index summed) const {
    for (const FourierRow& row : schedule_.dropped_rows) {
      std::byte* const real = at(slot, offsets_.fourier) + row.offset * summed * real_bytes_;
      const View both_parts(real, pipeline_.problem_.dtype, {2, row.rings.size() * summed}, {row.plane * summed, 1},
                            pipeline_.group_.device());
      state_of(pipeline_.group_).backend->zero(both_parts, execution_.stream);
    }
  }

  /// Whole latitude columns <-> degrees, of the own team.
  void transform_orders(Slot& slot) {
    const Chunk& chunk = slot.chunks[schedule_.team];
    if (chunk.empty()) return;
    const bool has_gradients = sets_.front().kind == SetArguments::Kind::gradients;
    const bool allow_tf32 = execution_.allow_tf32 || state_of(pipeline_.group_).options.allow_tf32;
    stages_.transform_orders({operation_, chunk.series, chunk.singles, has_gradients, allow_tf32},
                             at(slot, offsets_.fourier), at(slot, offsets_.spectral[schedule_.team]),
                             execution_.stream);
  }

  /// Whole orders <-> the caller's spectra. A packed array holds only what the own team computes.
  void move_coefficients(Slot& slot) {
    for (int team = 0; team < pipeline_.teams(); ++team) {
      if (slot.chunks[team].empty() || (schedule_.packed && team != schedule_.team)) continue;
      const CoefficientFields spectra{pipeline_.arrays_.coefficients(sets_, slot.chunks[team], direction_),
                                      spectra_bytes_};
      stages_.move_coefficients(direction_, team, spectra, at(slot, offsets_.spectral[team]), execution_.stream);
    }
  }

  void exchange_segments(Slot& slot) {
    for (int team = 0; team < pipeline_.teams(); ++team)
      list_messages(slot, schedule_.links[team].grid_route, offsets_.grid[team], slot.chunks[team].series.on_grid());
  }
  void exchange_orders(Slot& slot) {
    list_messages(slot, schedule_.fourier_route, offsets_.fourier, slot.chunks[schedule_.team].series.summed());
  }
  void exchange_coefficients(Slot& slot) {
    for (int team = 0; team < pipeline_.teams(); ++team) {
      list_messages(slot, schedule_.links[team].spectral_route, offsets_.spectral[team],
                    slot.chunks[team].series.summed());
    }
  }

  void list_messages(Slot& slot, const Route& route, Index buffer, Index series) const {
    const bool to_coefficients = direction_ == Direction::to_coefficients;
    const Index unit = series * real_bytes_;
    for (const Message& message : to_coefficients ? route.grid_side : route.spectral_side)
      slot.buffers.send(message.peer, {byte_offset(buffer) + message.offset * unit}, message.count * unit);
    for (const Message& message : to_coefficients ? route.spectral_side : route.grid_side)
      slot.buffers.receive(message.peer, {byte_offset(buffer) + message.offset * unit}, message.count * unit);
  }

  Index byte_offset(Index buffer) const { return buffer * pipeline_.room_.series * real_bytes_; }
  std::byte* at(Slot& slot, Index buffer) const { return slot.buffers.data() + byte_offset(buffer); }

  Pipeline& pipeline_;
  const Schedule& schedule_;
  TransformStages& stages_;
  const Buffers& offsets_;
  Operation operation_;
  Direction direction_;
  std::span<const SetArguments> sets_;
  const Execution& execution_;
  Index real_bytes_;
  Index spectra_bytes_ = 0;
  StageTimer timer_;
};

Pipeline::Pipeline(const Mesh& mesh, Problem problem, const Layouts& layouts, const TransformOptions& options)
    : group_(mesh.group()),
      problem_(std::move(problem)),
      schedule_(schedule_for(mesh, problem_, layouts, options.expected_fields)),
      scalings_(make_scalings(problem_, options)),
      stages_(state_of(group_).backend->plan_transform({problem_, schedule_, scalings_,
                                                        options.threads > 0 ? options.threads : group_.threads(),
                                                        options.table_limit, options.legendre, group_.size() == 1})),
      policy_(policy_for(*stages_, group_)),
      offsets_(schedule_),
      dealing_(layouts.coefficients.divides_levels() ? Dealing::by_level : Dealing::evenly),
      cutter_(teams(), dealing_, policy_),
      arrays_(cutter_, policy_.max_summed_series, layouts.grid.block(), layouts.coefficients.block()),
      slots_{make_slot(), make_slot()},
      scratch_(state_of(group_).backend, nullptr, 0) {}

Pipeline::Slot Pipeline::make_slot() const {
  Slot slot{Staging(state_of(group_).backend, state_of(group_).transport, group_.rank()), std::vector<Chunk>(teams())};
  for (Chunk& chunk : slot.chunks) chunk.parts.reserve(policy_.max_summed_series);
  return slot;
}

void Pipeline::agree_on_exchanges() {
  const auto anywhere = [&](auto route_of) {
    const auto sends = [&](const TeamLink& link) { return !route_of(link).grid_side.empty(); };
    return group_maximum(group_, std::ranges::any_of(schedule_.links, sends) ? 1 : 0) != 0;
  };
  has_exchange_ = {anywhere([](const TeamLink& link) -> const Route& { return link.grid_route; }),
                   anywhere([&](const TeamLink&) -> const Route& { return schedule_.fourier_route; }),
                   anywhere([](const TeamLink& link) -> const Route& { return link.spectral_route; })};
}

void Pipeline::fit_chunks(std::optional<Index> workspace_limit) {
  agree_on_exchanges();
  const Index most = most_chunk_series(policy_, problem_.families.scalar && problem_.families.wind);
  const auto fitting_everywhere = [&](int slots) {
    const auto fits = [&](Index series) {
      return slots * slot_bytes(series) + scratch_bytes(series) <= workspace_limit.value_or(policy_.workspace_limit);
    };
    return most - group_maximum(group_, most + 1 - first_false({1, most + 1}, fits));
  };
  // By reference, since an allocation here could fail on one rank alone.
  chunking_ = choose_chunking(group_.size(), std::cref(fitting_everywhere));
}

Room Pipeline::room_for(Index series, Index largest_field) const {
  // All levels of a call may be with one team.
  return chunking_.room_for(series, largest_field, dealing_ == Dealing::evenly ? teams() : 1, policy_);
}

MemoryUse Pipeline::memory_use(Index fields) const {
  const Index per_field = series_per_field(problem_);
  const Room room = room_for(std::min(fields, Index{1} << 58) * per_field, per_field);
  return {.tables = stages_->bytes(), .workspace = room.slots * slot_bytes(room.series) + scratch_bytes(room.series)};
}

void Pipeline::prepare(std::span<const SetSize> sizes) {
  Index series = 0;
  Index largest_field = 0;
  for (const SetSize& size : sizes) {
    series += size.fields * size.per_field.on_grid();
    check_between("the number of fields", series, 0, Index{1} << 60, Status::limit_exceeded);
    largest_field = std::max(largest_field, size.per_field.on_grid());
  }
  room_ = room_for(series, largest_field);
  cutter_.start(sizes, room_.series);
  for (int slot = 0; slot < room_.slots; ++slot)
    slots_[slot].buffers.reserve(slot_bytes(room_.series), Index{2} * group_.size(), slot_bytes(room_.series));
  scratch_.reserve(scratch_bytes(room_.series), 0, 0);
  stages_->use_scratch(scratch_.data());
}

void Pipeline::run(Operation operation, std::span<const SetArguments> sets, const Execution& execution) {
  if (!cutter_.is_done()) Call(*this, operation, sets, execution).run();
}

}  // namespace tesseral
