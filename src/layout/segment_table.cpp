#include "layout/segment_table.hpp"

#include <tuple>

#include "base/hash.hpp"
#include "layout/rings.hpp"

namespace tesseral {

void SegmentTable::add_rank(std::span<const Segment> segments) {
  Owner owner{{std::ssize(segments_), std::ssize(segments_)}, {}, 0};
  for (const Segment& segment : segments) {
    if (segment.count == 0) continue;
    if (owner.points == 0) owner.rings = {segment.ring, segment.ring + 1};
    owner.rings = {std::min(owner.rings.begin, segment.ring), std::max(owner.rings.end, segment.ring + 1)};
    owner.points += segment.count;
    segments_.push_back(segment);
    for (const Index number : {segment.ring, segment.first, segment.count})
      hash_ = mix(hash_, static_cast<std::uint64_t>(number));
  }
  owner.segments.end = std::ssize(segments_);
  hash_ = mix(hash_, static_cast<std::uint64_t>(owner.points));
  ranks_.push_back(owner);
}

void check_segments(const Grid& grid, std::span<const Segment> segments) {
  check_between("the number of segments", std::ssize(segments), 0, max_segments, Status::limit_exceeded);
  for (const Segment& segment : segments) {
    const auto refuse = [&](const auto&... cause) {
      fail(Status::invalid_argument, "segment ", &segment - segments.data(), " has ", segment.count,
           " points from point ", segment.first, " of ring ", segment.ring, "; ", cause...,
           " (segments, rings and points count from 0)");
    };
    if (segment.ring < 0 || segment.ring >= grid.rings()) refuse("the grid has ", grid.rings(), " rings");
    const Index length = grid.ring_length(segment.ring);
    if (segment.count < 0) refuse("the count must not be negative");
    if (segment.first < 0 || segment.first > length - segment.count) refuse("that ring has ", length, " points");
  }
}

void check_cover(const SegmentTable& table) {
  const Grid& grid = table.grid();
  // The first point in storage order, the count and the rank.
  std::vector<std::tuple<Index, Index, int>> runs;
  for (int rank = 0; rank < table.ranks(); ++rank) {
    for (const Segment& segment : table.of(rank))
      runs.emplace_back(grid.ring_offset(segment.ring) + segment.first, segment.count, rank);
  }
  std::ranges::sort(runs);
  const auto refuse = [&](Index point, const auto&... fault) {
    const Index ring = ring_of(grid, point);
    fail(Status::invalid_argument, "point ", point - grid.ring_offset(ring), " of ring ", ring, fault...,
         "; every point needs exactly one owner (rings and points count from 0)");
  };
  Index covered = 0;
  int last_owner = 0;
  for (const auto& [first, count, rank] : runs) {
    if (first > covered) break;
    if (first < covered) refuse(first, " is in a segment of rank ", last_owner, " and in one of rank ", rank);
    covered += count;
    last_owner = rank;
  }
  if (covered < grid.points()) refuse(covered, " is in no rank's segments");
}

}  // namespace tesseral
