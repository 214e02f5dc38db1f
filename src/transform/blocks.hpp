#pragma once

#include "backend/backend.hpp"
#include "layout/partitions.hpp"
#include "tesseral/layout.hpp"

namespace tesseral {

/// A block's entries in an array of whole fields.
template <class AnyView>
AnyView part_of(const AnyView& whole, const Block& block) {
  return whole.slice(-2, block.offset[0], block.count[0]).slice(-1, block.offset[1], block.count[1]);
}

/// A block's own array without the padding.
template <class AnyView>
AnyView owned_part(const AnyView& stored, const Block& block) {
  return stored.slice(-2, 0, block.count[0]).slice(-1, 0, block.count[1]);
}

inline void zero_padding(Backend& backend, const View& stored, const Block& block, Stream stream) {
  backend.zero(stored.slice(-2, block.count[0], block.stored[0] - block.count[0]), stream);
  backend.zero(stored.slice(-2, 0, block.count[0]).slice(-1, block.count[1], block.stored[1] - block.count[1]), stream);
}

}  // namespace tesseral
