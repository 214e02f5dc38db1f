#include "schedule/chunks.hpp"

namespace tesseral {

Chunking choose_chunking(int ranks, const std::function<Index(int slots)>& fitting) {
  // Overlap is not worth half-empty vectors.
  const Index overlapped = ranks > 1 ? fitting(2) : 0;
  if (overlapped >= field_group) return {round_down(overlapped, field_group), 2};
  const Index alone = std::max<Index>(1, fitting(1));
  return {alone > field_group ? round_down(alone, field_group) : alone, 1};
}

ChunkPlan::ChunkPlan(Index fields, Index capacity, int teams, const ChunkPolicy& policy) {
  const Index rest = fields % field_group;
  const Index batched = rest <= policy.max_singles ? fields - rest : fields;
  const auto cut = [&](Range range, Index unit) {
    return Run{range, unit, ceil_div(ceil_div(range.size(), unit), capacity / unit * teams)};
  };
  const bool whole_groups = capacity >= field_group && batched >= field_group * teams;
  batched_ = cut({0, batched}, whole_groups ? field_group : 1);
  singles_ = cut({batched, fields}, 1);
}

Chunk ChunkPlan::operator[](Index index) const {
  const bool singles = index >= batched_.chunks;
  const Run& run = singles ? singles_ : batched_;
  const Chunk whole{run.fields, singles, run.unit};
  const Range units =
      Range{0, ceil_div(run.fields.size(), run.unit)}.share(singles ? index - batched_.chunks : index, run.chunks);
  return {whole.fields.intersect({run.fields.begin + units.begin * run.unit, run.fields.begin + units.end * run.unit}),
          singles, run.unit};
}

}  // namespace tesseral
