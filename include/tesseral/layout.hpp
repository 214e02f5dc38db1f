#pragma once

#include <memory>
#include <optional>

#include "tesseral/partition.hpp"
#include "tesseral/segments.hpp"
#include "tesseral/spectrum.hpp"

namespace tesseral {

/// One rank's part of a field. Each member has one number for each of the field's dimensions.
struct Block {
  Shape offset;  ///< The global index of the first entry.
  Shape count;   ///< The entries that the rank owns.
  Shape stored;  ///< The shape of its array: its own entries, then padding.
};

/// The coefficients of one order in a packed array: degrees `order` to T, at `offset` and on.
struct OrderRun {
  Index order = 0;
  Index offset = 0;
  Index count = 0;
};

class SegmentTable;

/// How one field is divided over the ranks of an H x W mesh, as seen from one `rank` = h W + w.
/// Transforms give their layouts.
class TESSERAL_API Layout {
 public:
  enum class Space { grid = 0, coefficients = 1 };

  /// Packed [coefficients], with whole orders dealt over all ranks.
  static Layout packed(const Spectrum& spectrum, int ranks, int rank);

  Space space() const noexcept { return space_; }
  int ranks() const noexcept { return height_ * width_; }
  bool is_packed() const noexcept { return partitions_.empty() && space_ == Space::coefficients; }
  /// Whether a rank's array is the [points] of any list of segments, and not a box of the whole field.
  bool is_segmented() const noexcept { return partitions_.empty() && space_ == Space::grid; }
  bool divides_levels() const noexcept { return divides_levels_; }
  /// The shape of a whole field. A packed one has (l, m) at m (2T + 1 - m) / 2 + l.
  Shape global_shape() const;
  /// Packed and segmented layouts have none.
  const Partition& partition(int dim) const;
  /// This rank's block. A packed or segmented one has the offset 0, since orders() or segments() says what it holds.
  Block block() const { return block(rank_); }
  Block block(int rank) const;

  /// The points of a grid's block, in the order of its array. Every layout of a grid has them.
  std::vector<Segment> segments() const { return segments(rank_); }
  std::vector<Segment> segments(int rank) const;
  /// The orders of a packed block, ascending. Who holds an order does not depend on the truncation.
  std::vector<OrderRun> orders() const { return orders(rank_); }
  std::vector<OrderRun> orders(int rank) const;
  /// Which of `count` levels a rank holds: all, unless the layout divides them.
  Block levels(Index count) const { return levels(count, rank_); }
  Block levels(Index count, int rank) const;
  /// A layout that divides levels, with all of them on one column of the mesh. With it, scatter() and gather() serve
  /// levels that have owners of the caller's choice.
  Layout with_levels_on(int column) const;

 private:
  friend struct Internals;

  /// [l, m], with the first dimension divided over H and the second over W.
  Layout(Partition degrees, Partition orders, int rank);
  /// A grid. Its `partitions` are those of [lat, lon], that of a reduced grid's [points], or none if it is segmented.
  Layout(std::vector<Partition> partitions, std::shared_ptr<const SegmentTable> table, int rank);
  /// Packed, with the orders dealt over H. The last leading dimension may be divided over W.
  Layout(const Spectrum& spectrum, int height, int width, int rank, bool divides_levels);
  template <class Visit>
  Index deal_orders(int rank, const Visit& visit) const;

  Space space_;
  std::vector<Partition> partitions_;
  int height_;
  int width_;
  int rank_;
  Index truncation_ = 0;
  Index top_order_ = 0;
  bool divides_levels_ = false;
  std::optional<int> level_column_;
  std::shared_ptr<const SegmentTable> state_;
};

}  // namespace tesseral
