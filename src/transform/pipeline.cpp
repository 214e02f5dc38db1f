#include "transform/pipeline.hpp"

#include <utility>

#include "transform/scalings.hpp"

namespace tesseral {
namespace {

/// The series of one field in the calls that options and memory_use() count in: VectorSHT counts pairs.
Index series_per_field(const Problem& problem) { return problem.families.scalar ? 1 : 2; }

Schedule schedule_for(const Mesh& mesh, const Problem& problem, const Layouts& layouts, Index expected_fields) {
  const BufferPolicy policy = state_of(mesh.group()).backend->buffer_policy();
  Placement placement{mesh.axes()[0].size, mesh.axes()[1].size, 1, mesh.group().rank()};
  if (layouts.coefficients.divides_levels()) placement.teams = placement.width;
  if (!layouts.coefficients.is_packed()) {
    std::optional<Index> vectors;
    if (expected_fields > 0) vectors = ceil_div(expected_fields * series_per_field(problem), policy.vector_series);
    placement.teams = choose_teams(problem, placement.height, placement.width, vectors);
  }
  return make_schedule(problem, state_of(layouts.grid).owners(), layouts.coefficients, placement, policy);
}

ChunkPolicy policy_for(const TransformStages& stages, const Group& group) {
  ChunkPolicy policy = stages.chunk_policy();
  // Each chunk has messages of its own.
  if (group.size() > 1) policy.max_singles_apart = 0;
  return policy;
}

}  // namespace

Pipeline::Pipeline(const Mesh& mesh, Problem problem, const Layouts& layouts, const TransformOptions& options)
    : group_(mesh.group()),
      problem_(std::move(problem)),
      schedule_(schedule_for(mesh, problem_, layouts, options.expected_fields)),
      scalings_(make_scalings(problem_, options)),
      stages_(state_of(group_).backend->plan_transform({problem_, schedule_, scalings_,
                                                        options.threads > 0 ? options.threads : group_.threads(),
                                                        options.table_limit, options.legendre, group_.size() == 1})),
      policy_(policy_for(*stages_, group_)),
      offsets_(problem_, schedule_),
      dealing_(layouts.coefficients.divides_levels() ? Dealing::by_level : Dealing::evenly),
      itineraries_(
          all_operations.map([&](Operation one) { return itinerary_of(one, std::ssize(problem_.step_sizes)); })),
      cutter_(teams(), dealing_, policy_),
      arrays_(cutter_, policy_.max_summed_series, layouts.grid.block(), layouts.coefficients.block()),
      slots_{make_slot(), make_slot(), make_slot(), make_slot()},
      scratch_(state_of(group_).backend, nullptr, 0) {}

Pipeline::Slot Pipeline::make_slot() const {
  Slot slot{Staging(state_of(group_).backend, state_of(group_).transport, group_.rank()), std::vector<Chunk>(teams())};
  for (Chunk& chunk : slot.chunks) chunk.parts.reserve(policy_.max_summed_series);
  return slot;
}

// All ranks must end their turns at the same exchanges.
Exchanges Pipeline::agree_on_exchanges() const {
  const auto anywhere = [&](auto route_of) {
    const auto sends = [&](const TeamLink& link) { return !route_of(link).grid_side.empty(); };
    return group_maximum(group_, std::ranges::any_of(schedule_.links, sends) ? 1 : 0) != 0;
  };
  return {anywhere([](const TeamLink& link) -> const Route& { return link.grid_route; }),
          anywhere([&](const TeamLink&) -> const Route& { return schedule_.fourier_route; }),
          anywhere([](const TeamLink& link) -> const Route& { return link.spectral_route; })};
}

Index Pipeline::slot_bytes(Index series) const {
  constexpr Index alignment = 256;
  if (series == 0) return 0;
  return round_up(series * offsets_.end * size_of(problem_.dtype) + TransformStages::slack_bytes, alignment);
}

void Pipeline::fit_chunks(std::optional<Index> workspace_limit) {
  const Exchanges exchanges = agree_on_exchanges();
  for (std::vector<Leg>* legs : {&itineraries_.analysis, &itineraries_.adjoint_analysis, &itineraries_.synthesis,
                                 &itineraries_.adjoint_synthesis})
    skip_absent(exchanges, *legs);
  const Index most = most_chunk_series(policy_, problem_.families.scalar && problem_.families.wind);
  const auto fitting_everywhere = [&](int slots) {
    const auto fits = [&](Index series) {
      return workspace_bytes({series, slots}) <= workspace_limit.value_or(policy_.workspace_limit);
    };
    return most - group_maximum(group_, most + 1 - first_false({1, most + 1}, fits));
  };
  // By reference, since an allocation here could fail on one rank alone.
  chunking_ = choose_chunking(static_cast<int>(std::ranges::count(exchanges, true)), state_of(group_).spans_nodes,
                              policy_, std::cref(fitting_everywhere));
}

Room Pipeline::room_for(Index series, Index largest_field) const {
  return chunking_.room_for(series, largest_field, teams(), dealing_ == Dealing::evenly, policy_);
}

MemoryUse Pipeline::memory_use(Index fields) const {
  const Index per_field = series_per_field(problem_);
  const Room room = room_for(std::min(fields, Index{1} << 58) * per_field, per_field);
  return {.tables = stages_->bytes(), .workspace = workspace_bytes(room)};
}

Index Pipeline::plan_call(std::span<const SetSize> sizes) {
  Index series = 0;
  Index largest_field = 0;
  for (const SetSize& size : sizes) {
    series += size.fields * size.per_field.on_grid();
    check_between("the number of fields", series, 0, Index{1} << 60, Status::limit_exceeded);
    largest_field = std::max(largest_field, size.per_field.on_grid());
  }
  room_ = room_for(series, largest_field);
  has_visitor_ = false;
  const bool has_derivatives =
      std::ranges::any_of(sizes, [](const SetSize& size) { return size.per_field.eastward > 0; });
  cutter_.start(sizes, std::min(room_.series, chunking_.chunk_series(series, teams(), has_derivatives)));
  return workspace_bytes(room_);
}

void Pipeline::prepare(std::byte* workspace) {
  const bool lends = workspace != nullptr && may_lend_memory(group_);
  const Index bytes = slot_bytes(room_.series);
  for (int slot = 0; slot < room_.slots; ++slot) {
    slots_[slot].buffers.reserve(lends ? 0 : bytes, Index{2} * group_.size(), bytes);
    if (lends) slots_[slot].buffers.borrow(workspace + slot * bytes);
  }
  if (lends) announce_lending(group_);
  const Index series = scratch_series(room_.series);
  scratch_.reserve(workspace != nullptr ? 0 : stages_->scratch_bytes(series), 0, 0);
  if (workspace != nullptr) scratch_.borrow(workspace + room_.slots * bytes);
  stages_->use_scratch(scratch_.data(), series);
}

void Pipeline::prepare_visits(const detail::OrderVisitor& visitor, std::span<const SetArguments> sets) {
  if (dealing_ != Dealing::by_level)
    fail(Status::invalid_argument, "orders are only visited in the layout packed_by_level");
  visited_passes_ = cut_after_sums(itineraries_.synthesis);
  std::vector<Index> own_fields;
  own_fields.reserve(sets.size());
  for (Index set = 0; set < std::ssize(sets); ++set) own_fields.push_back(cutter_.count_own(set, schedule_.team));
  HeldOrders& held =
      held_ ? *held_ : held_.emplace(*state_of(group_).backend, problem_, schedule_, scalings_.synthesis);
  held.prepare(visitor, sets, own_fields);
  has_visitor_ = true;
}

}  // namespace tesseral
