#pragma once

#include "backend/backend.hpp"
#include "base/hash.hpp"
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

/// A number that differs between layouts that divide a field differently.
inline Index fingerprint(const Layout& layout) {
  auto hash = static_cast<std::uint64_t>(layout.space());
  for (const int dim : {0, 1}) {
    const Partition& partition = layout.partition(dim);
    hash = mix(hash, static_cast<std::uint64_t>(partition.parts()));
    for (int part = 0; part < partition.parts(); ++part)
      hash = mix(hash, static_cast<std::uint64_t>(partition.count(part)));
  }
  return static_cast<Index>(hash >> 1);
}

}  // namespace tesseral
