#include "schedule/chunks.hpp"

#include <utility>

namespace tesseral {
namespace {

Index widest_family(const SeriesCounts& series) { return std::max(series.scalars, series.wind_family()); }

}  // namespace

Index Chunking::chunk_series(Index series, int teams, bool has_derivatives) const {
  if (unit == 0) return capacity;
  // The first chunk's sums and the last one's FFTs overlap nothing.
  constexpr Index wanted_chunks = 5;
  // A third of such a call's series are eastward derivatives, which have a buffer of their own.
  const Index step = has_derivatives ? 3 * unit : unit;
  return std::min(capacity, round_up(ceil_div(series, wanted_chunks * teams), step));
}

Room Chunking::room_for(Index series, Index largest_field, int teams, bool are_even, const ChunkPolicy& policy) const {
  const int sharers = are_even ? teams : 1;
  const Index share =
      std::min({chunk_series(series, teams, true), series, round_up(ceil_div(series, sharers), policy.vector_series)});
  const Index in_one_chunk = std::min({capacity, policy.max_family_series, unit > 0 ? unit : capacity});
  return {std::max(share, std::min(series, largest_field)), series > in_one_chunk * sharers ? slots : 1};
}

Chunking choose_chunking(int exchanges, bool spans_nodes, const ChunkPolicy& policy,
                         const std::function<Index(int slots)>& fitting) {
  const Index vector = policy.vector_series;
  // Inside a node, the cores themselves copy the messages, so only waiting can be hidden.
  const Index unit = spans_nodes && exchanges > 0 ? policy.overlapped_series : 0;
  for (int slots = 1 + (unit > 0 ? exchanges : std::min(exchanges, 1)); slots > 1; --slots) {
    // Overlap is not worth half-empty vectors.
    const Index overlapped = fitting(slots);
    if (overlapped >= (slots > 2 ? unit : vector)) return {round_down(overlapped, vector), slots, unit};
  }
  const Index alone = std::max<Index>(1, fitting(1));
  return {alone > vector ? round_down(alone, vector) : alone, 1};
}

void ChunkCutter::start(std::span<const SetSize> sets, Index capacity) {
  sets_ = sets;
  capacity_ = capacity;
  queues_.assign(sets.size() * teams_, {});
  sorted_levels_.clear();
  // The single fields are the last of the call.
  const Index singles = count_singles();
  single_series_ = singles > 0 ? singles * widest_family(sets.front().per_field) : 0;
  Index batched_left = -singles;
  Index batched_series = sets.empty() ? 0 : batched_left * sets.back().per_field.on_grid();
  call_series_ = {};
  for (const SetSize& set : sets) {
    call_series_ = call_series_.plus(set.per_field, set.fields);
    batched_left += set.fields;
    batched_series += set.fields * set.per_field.on_grid();
  }
  Index series_before = 0;
  for (Index set = 0; set < std::ssize(sets); ++set) {
    const Index batched = std::min(sets[set].fields, batched_left);
    if (sets[set].fields > 0) {
      if (dealing_ == Dealing::by_level) {
        deal_by_level(set, batched);
      } else {
        deal_evenly(set, batched, series_before, batched_series);
      }
    }
    batched_left -= batched;
    series_before += batched * sets[set].per_field.on_grid();
  }
}

// Single fields take a chunk of their own. In a call of several kinds of fields, that would cost more than it saves.
Index ChunkCutter::count_singles() const {
  Index fields = 0;
  for (const SetSize& set : sets_) {
    if (set.per_field != sets_.front().per_field) return 0;
    fields += set.fields;
  }
  if (fields == 0) return 0;
  const Index widest = widest_family(sets_.front().per_field);
  const Index rest = fields % (policy_.vector_series / widest);
  return rest * widest <= policy_.max_singles ? rest : 0;
}

void ChunkCutter::deal_evenly(Index set, Index batched, Index series_before, Index batched_series) {
  const Index per_field = sets_[set].per_field.on_grid();
  const bool whole_vectors = capacity_ >= policy_.vector_series && batched_series >= policy_.vector_series * teams_;
  const Index unit = whole_vectors ? policy_.vector_series : 1;
  // A field goes to the team whose share of the series has its first one.
  const auto fields_before = [&](Index units) {
    return std::min(batched, ceil_div(std::max<Index>(0, units * unit - series_before), per_field));
  };
  for (int team = 0; team < teams_; ++team) {
    const Range units = Range{0, ceil_div(batched_series, unit)}.share(team, teams_);
    queue(set, team) = {{fields_before(units.begin), fields_before(units.end)},
                        Range{batched, sets_[set].fields}.share(team, teams_)};
  }
}

void ChunkCutter::deal_by_level(Index set, Index batched) {
  const SetSize& size = sets_[set];
  for (int team = 0; team < teams_; ++team) {
    Range levels = Range{0, size.levels}.share(team, teams_);
    Index batched_levels = levels.intersect({0, batched % size.levels}).size();
    if (!size.owners.empty()) {
      levels.begin = std::ssize(sorted_levels_);
      batched_levels = 0;
      for (Index level = 0; level < size.levels; ++level) {
        if (size.owners[level] != team) continue;
        sorted_levels_.push_back(level);
        batched_levels += level < batched % size.levels ? 1 : 0;
      }
      levels.end = std::ssize(sorted_levels_);
    }
    const Index own_batched = batched / size.levels * levels.size() + batched_levels;
    queue(set, team) = {
        {0, own_batched}, {own_batched, size.fields / size.levels * levels.size()}, levels.begin, levels.size()};
  }
}

Index ChunkCutter::field_of(Index set, int team, Index own_field) const {
  if (dealing_ == Dealing::evenly) return own_field;
  const Queue& own = queue(set, team);
  const Index place = own.first_level + own_field % own.levels;
  return own_field / own.levels * sets_[set].levels + (sets_[set].owners.empty() ? place : sorted_levels_[place]);
}

bool ChunkCutter::has_left(Range Queue::* kind) const {
  return std::ranges::any_of(queues_, [&](const Queue& one) { return !(one.*kind).empty(); });
}

bool ChunkCutter::is_done() const { return !has_left(&Queue::batched) && !has_left(&Queue::singles); }

void ChunkCutter::cut(std::span<Chunk> by_team) {
  const bool singles = !has_left(&Queue::batched);
  for (int team = 0; team < teams_; ++team) {
    cut_one(team, singles ? &Queue::singles : &Queue::batched, by_team[team]);
    by_team[team].singles = singles ? single_series_ : 0;
  }
}

void ChunkCutter::cut_one(int team, Range Queue::* kind, Chunk& chunk) {
  chunk.parts.clear();
  chunk.series = {};
  for (Index set = 0; set < std::ssize(sets_); ++set) {
    Range& left = queue(set, team).*kind;
    const bool takes_one = kind == &Queue::singles && single_series_ <= policy_.max_singles_apart;
    const Index count =
        left.empty() ? 0 : fields_to_take(chunk.series, sets_[set].per_field, takes_one ? 1 : left.size());
    if (count == 0) continue;
    chunk.parts.push_back({set, {left.begin, left.begin + count}});
    chunk.series = chunk.series.plus(sets_[set].per_field, count);
    left.begin += count;
    if (takes_one) return;
  }
}

Index ChunkCutter::fields_to_take(const SeriesCounts& taken, const SeriesCounts& per_field, Index left) const {
  const auto fits = [&](Index fields) {
    const SeriesCounts all = taken.plus(per_field, fields);
    return all.on_grid() <= capacity_ && all.summed() <= policy_.max_summed_series &&
           widest_family(all) <= policy_.max_family_series;
  };
  const auto fills_vectors = [&](Index fields) {
    const SeriesCounts all = taken.plus(per_field, fields);
    return all.scalars % policy_.vector_series == 0 && all.wind_family() % policy_.vector_series == 0;
  };
  if (left <= policy_.max_summed_series && fits(left)) return left;
  const bool is_first = taken.on_grid() == 0;
  Index most = first_false({1, policy_.max_summed_series + 1}, fits) - 1;
  if (most == 0) return is_first ? 1 : 0;
  for (Index fields = most; fields > 0 && fields > most - policy_.vector_series; --fields) {
    if (!fills_vectors(fields)) continue;
    most = fields;
    break;
  }
  if (!is_first) return most;
  // Chunks of nearly one size overlap best.
  Index fields = ceil_div(left, ceil_div(left, most));
  while (fields < most && !fills_vectors(fields)) ++fields;
  return fields;
}

}  // namespace tesseral
