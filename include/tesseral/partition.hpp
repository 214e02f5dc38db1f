#pragma once

#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral {

/// A rule for dividing n entries among p ranks.
enum class Split {
  padded = 0,    ///< Every rank stores ceil(n / p) entries. Those past n are padding.
  balanced = 1,  ///< The first n mod p ranks hold one more than the rest. There is no padding.
};

TESSERAL_API const char* name(Split split) noexcept;

/// Who owns what along one axis. Each part is one run of entries, in order, and may be empty.
class TESSERAL_API Partition {
 public:
  Partition(Split split, Index extent, int parts);

  static Partition padded(Index extent, int parts) { return {Split::padded, extent, parts}; }
  static Partition balanced(Index extent, int parts) { return {Split::balanced, extent, parts}; }
  /// The caller's own decomposition.
  static Partition from_counts(const std::vector<Index>& counts);

  Index extent() const noexcept { return offsets_.back(); }
  int parts() const noexcept { return static_cast<int>(offsets_.size()) - 1; }
  /// The global index of the part's first entry.
  Index offset(int part) const;
  /// The entries that the part owns.
  Index count(int part) const;
  /// The entries that the part stores: its own, then padding.
  Index stored(int part) const;
  /// The part that owns a global index.
  int owner(Index index) const;

  friend bool operator==(const Partition&, const Partition&) = default;

 private:
  Partition() = default;

  std::vector<Index> offsets_;
  Index padded_count_ = 0;
};

}  // namespace tesseral
