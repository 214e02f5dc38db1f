#include "layout/segment_table.hpp"

#include <tuple>
#include <utility>

#include "base/hash.hpp"
#include "base/internals.hpp"
#include "layout/partitions.hpp"
#include "layout/rings.hpp"

namespace tesseral {
namespace {

Layout grid_layout(std::vector<Partition> partitions, SegmentTable table, int rank) {
  return Internals::make<Layout>(std::move(partitions), std::make_shared<const SegmentTable>(std::move(table)), rank);
}

}  // namespace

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

Layout block_layout(const Grid& grid, const Partition& latitudes, const Partition& longitudes, int rank) {
  SegmentTable table(grid);
  std::vector<Segment> segments;
  for (int h = 0; h < latitudes.parts(); ++h) {
    for (int w = 0; w < longitudes.parts(); ++w) {
      const Range rings = owned_range(latitudes, h);
      const Range points = owned_range(longitudes, w);
      segments.clear();
      for (Index ring = rings.begin; ring < rings.end; ++ring) segments.push_back({ring, points.begin, points.size()});
      table.add_rank(segments);
    }
  }
  return grid_layout({latitudes, longitudes}, std::move(table), rank);
}

Layout run_layout(const Grid& grid, const Partition& points, int rank) {
  SegmentTable table(grid);
  for (int part = 0; part < points.parts(); ++part) table.add_rank(segments_of(grid, owned_range(points, part)));
  return grid_layout({points}, std::move(table), rank);
}

Layout segmented_layout(SegmentTable table, int rank) { return grid_layout({}, std::move(table), rank); }

}  // namespace tesseral
