#pragma once

#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "tesseral/segments.hpp"

namespace tesseral {

/// Which points of a grid each rank owns. It is all that a schedule knows of how the grid is divided.
class SegmentTable {
 public:
  explicit SegmentTable(const Grid& grid) : grid_(grid) {}

  /// Adds the next rank.
  void add_rank(std::span<const Segment> segments);

  const Grid& grid() const { return grid_; }
  int ranks() const { return static_cast<int>(ranks_.size()); }
  std::span<const Segment> of(int rank) const {
    return std::span(segments_).subspan(ranks_[rank].segments.begin, ranks_[rank].segments.size());
  }
  Index points(int rank) const { return ranks_[rank].points; }
  /// From the first to the last ring on which a rank has a point.
  Range rings(int rank) const { return ranks_[rank].rings; }
  /// A number that differs between different tables.
  Index fingerprint() const { return static_cast<Index>(hash_ >> 1); }

 private:
  struct Owner {
    Range segments;
    Range rings;
    Index points = 0;
  };

  Grid grid_;
  std::vector<Segment> segments_;
  std::vector<Owner> ranks_;
  std::uint64_t hash_ = 0;
};

/// Refuses a segment that is not on the grid.
void check_segments(const Grid& grid, std::span<const Segment> segments);
/// Refuses a table that leaves a point out, or has one twice.
void check_cover(const SegmentTable& table);

}  // namespace tesseral
