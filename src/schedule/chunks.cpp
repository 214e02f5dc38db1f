#include "schedule/chunks.hpp"

namespace tesseral {

Chunking choose_chunking(int ranks, Index group, const std::function<Index(int slots)>& fitting) {
  // Overlap is not worth half-empty vectors.
  const Index overlapped = ranks > 1 ? fitting(2) : 0;
  if (overlapped >= group) return {round_down(overlapped, group), 2, group};
  const Index alone = std::max<Index>(1, fitting(1));
  return {alone > group ? round_down(alone, group) : alone, 1, group};
}

ChunkPlan::ChunkPlan(Index fields, Index capacity, int teams, const ChunkPolicy& policy, Index levels)
    : capacity_(capacity), teams_(teams), levels_(levels) {
  const Index rest = fields % policy.group;
  const Index batched = rest <= policy.max_singles ? fields - rest : fields;
  const auto cut = [&](Range range, Index unit) {
    if (levels == 0) return Run{range, unit, ceil_div(ceil_div(range.size(), unit), capacity / unit * teams)};
    return Run{range, 1, ceil_div(std::min(range.size(), fields / levels * ceil_div(levels, teams)), capacity)};
  };
  const bool whole_groups = capacity >= policy.group && batched >= policy.group * teams;
  batched_ = cut({0, batched}, whole_groups ? policy.group : 1);
  singles_ = cut({batched, fields}, 1);
}

Chunk ChunkPlan::at(Index index, int team) const {
  const bool singles = index >= batched_.chunks;
  const Run& run = singles ? singles_ : batched_;
  if (singles) index -= batched_.chunks;
  if (levels_ == 0) {
    const Range units = Range{0, ceil_div(run.fields.size(), run.unit)}.share(index, run.chunks).share(team, teams_);
    return {run.fields.intersect({run.fields.begin + units.begin * run.unit, run.fields.begin + units.end * run.unit}),
            singles};
  }
  const Range own = Range{0, levels_}.share(team, teams_);
  const auto own_before = [&](Index field) {
    return field / levels_ * own.size() + own.intersect({0, field % levels_}).size();
  };
  const Range fields{own_before(run.fields.begin), own_before(run.fields.end)};
  return {fields.intersect({fields.begin + index * capacity_, fields.begin + (index + 1) * capacity_}), singles};
}

}  // namespace tesseral
