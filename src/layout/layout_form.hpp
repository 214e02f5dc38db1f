#pragma once

#include <vector>

#include "base/internals.hpp"
#include "layout/segment_table.hpp"
#include "tesseral/layout.hpp"

namespace tesseral {

/// Some consecutive entries of a rank's array that are consecutive in the whole field too.
struct FieldRun {
  Index row;  ///< If whole fields have two dimensions.
  Index in_whole;
  Index in_block;
  Index count;
};

/// One way to divide a field, for all ranks. A form refuses the questions that it has no answer to.
class LayoutForm {
 public:
  enum class Kind { boxes, segmented, packed };

  LayoutForm(Layout::Space space, Kind kind, Index ranks);
  LayoutForm(const LayoutForm&) = delete;
  LayoutForm& operator=(const LayoutForm&) = delete;
  virtual ~LayoutForm() = default;

  virtual Shape global_shape() const = 0;
  virtual Block block(int rank) const = 0;
  /// Numbers that differ between two forms of one kind and shape.
  virtual Shape fingerprints() const = 0;
  /// What a block holds, unless it is a box.
  virtual std::vector<FieldRun> runs(int /*rank*/) const { return {}; }

  virtual const Partition& partition(int dim) const;
  virtual const SegmentTable& owners() const;
  virtual std::vector<OrderRun> orders(int rank) const;
  virtual bool divides_levels() const { return false; }
  virtual Range levels(Index count, int /*rank*/) const { return {0, count}; }
  virtual std::shared_ptr<const LayoutForm> with_levels_on(int column) const;

  const Layout::Space space;
  const Kind kind;
  const int ranks;
};

/// The H x W blocks of a full grid.
Layout block_layout(const Grid& grid, const Partition& latitudes, const Partition& longitudes, int rank);
/// One run of a reduced grid's points for each rank.
Layout run_layout(const Grid& grid, const Partition& points, int rank);
Layout segmented_layout(SegmentTable table, int rank);
/// [l, m], with the first dimension divided over H and the second over W.
Layout rectangular_layout(const Partition& degrees, const Partition& orders, int rank);
/// Packed, with the orders dealt over H and the last leading dimension divided over W.
Layout layout_by_level(const Spectrum& spectrum, int height, int width, int rank);

}  // namespace tesseral
