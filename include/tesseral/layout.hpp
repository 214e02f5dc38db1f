#pragma once

#include <memory>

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
  Index order = 0;   ///< The order m.
  Index offset = 0;  ///< Where degree m lies in this rank's array.
  Index count = 0;   ///< The number of degrees, T + 1 - m.
};

class LayoutForm;

/// How one field is divided over the ranks of an H x W mesh, as seen from one `rank` = h W + w. Transforms give their
/// layouts.
///
/// Nothing here is collective. A rank out of range, or a question that this kind of layout cannot answer, gives
/// Error(invalid_argument).
class TESSERAL_API Layout {
 public:
  /// The side of a transform that a layout describes.
  enum class Space { grid = 0, coefficients = 1 };

  /// Packed [coefficients], with whole orders dealt over all ranks.
  static Layout packed(const Spectrum& spectrum, int ranks, int rank);

  // Without move operations, no layout is ever left empty.
  Layout(const Layout&) = default;
  Layout& operator=(const Layout&) = default;
  ~Layout() = default;

  /// The side that this one describes.
  Space space() const noexcept;
  /// The number of blocks, H W.
  int ranks() const noexcept;
  /// Whether a rank's array is the [coefficients] of whole orders.
  bool is_packed() const noexcept;
  /// Whether a rank's array is the [points] of any list of segments, and not a box of the whole field.
  bool is_segmented() const noexcept;
  /// Whether it is packed_by_level, which divides the last leading dimension over W.
  bool divides_levels() const noexcept;
  /// The shape of a whole field. A packed one has (l, m) at m (2T + 1 - m) / 2 + l.
  Shape global_shape() const;
  /// How one dimension of a field is divided. Packed and segmented layouts have no partitions.
  const Partition& partition(int dim) const;
  /// This rank's block. A packed or segmented one has the offset 0, since orders() or segments() says what it holds.
  Block block() const { return block(rank_); }
  /// The block of any rank.
  Block block(int rank) const;

  /// The points of a grid's block, in the order of its array. Every layout of a grid has them, unless it is nested.
  std::vector<Segment> segments() const { return segments(rank_); }
  /// The segments of any rank.
  std::vector<Segment> segments(int rank) const;
  /// The orders of a packed block, ascending. Who holds an order does not depend on the truncation.
  std::vector<OrderRun> orders() const { return orders(rank_); }
  /// The orders of any rank.
  std::vector<OrderRun> orders(int rank) const;
  /// Which of `count` levels this rank holds: all, unless the layout divides them.
  Block levels(Index count) const { return levels(count, rank_); }
  /// The levels of any rank.
  Block levels(Index count, int rank) const;
  /// A layout that divides levels, with all of them on one column of the mesh. With it, scatter() and gather() serve
  /// levels that have owners of the caller's choice.
  Layout with_levels_on(int column) const;

 private:
  friend struct Internals;

  Layout(std::shared_ptr<const LayoutForm> form, int rank);

  std::shared_ptr<const LayoutForm> state_;
  int rank_;
};

}  // namespace tesseral
