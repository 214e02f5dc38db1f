#pragma once

#include "backend/backend.hpp"
#include "layout/partitions.hpp"
#include "tesseral/layout.hpp"

namespace tesseral {

inline int field_dims(const Layout& layout) { return layout.block().count.size(); }

/// Some entries of each field of an array.
template <class AnyView>
AnyView box_of(AnyView view, const Shape& offset, const Shape& count) {
  for (int dim = -count.size(); dim < 0; ++dim) view = view.slice(dim, offset[dim], count[dim]);
  return view;
}

/// A block's own array without the padding.
template <class AnyView>
AnyView owned_part(const AnyView& stored, const Block& block) {
  return box_of(stored, {0, 0}, block.count);
}

inline void zero_padding(Backend& backend, View stored, const Block& block, Stream stream) {
  for (int dim = -block.count.size(); dim < 0; ++dim) {
    backend.zero(stored.slice(dim, block.count[dim], block.stored[dim] - block.count[dim]), stream);
    stored = stored.slice(dim, 0, block.count[dim]);
  }
}

/// The leading dimensions of this rank's block, given those of whole fields.
inline Shape own_leading(const Layout& layout, Shape leading) {
  if (!layout.divides_levels()) return leading;
  if (leading.size() == 0)
    fail(Status::shape_mismatch,
         "the fields have no leading dimension; the layout packed_by_level needs one for the levels");
  leading[-1] = layout.levels(leading[-1]).count[0];
  return leading;
}

}  // namespace tesseral
