#pragma once

#include "tesseral/partition.hpp"

namespace tesseral {

/// One rank's part of a field. Each member has one number for each of the field's dimensions.
struct Block {
  Shape offset;  ///< The global index of the first entry.
  Shape count;   ///< The entries that the rank owns.
  Shape stored;  ///< The shape of its array: its own entries, then padding.
};

/// How one field, [lat, lon] or [l, m], is divided over an H x W mesh. Transforms give their layouts.
class TESSERAL_API Layout {
 public:
  enum class Space { grid = 0, coefficients = 1 };

  /// The first dimension is divided over H and the second over W, as seen from `rank` = h W + w.
  Layout(Space space, Partition rows, Partition columns, int rank);

  Space space() const noexcept { return space_; }
  int ranks() const noexcept { return rows_.parts() * columns_.parts(); }
  /// The shape of a whole field.
  Shape global_shape() const { return {rows_.extent(), columns_.extent()}; }
  const Partition& partition(int dim) const;
  /// This rank's block.
  Block block() const { return block(rank_); }
  Block block(int rank) const;

 private:
  Space space_;
  Partition rows_;
  Partition columns_;
  int rank_;
};

}  // namespace tesseral
