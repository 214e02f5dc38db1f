#pragma once

#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral {

/// A rule for dividing n entries among p ranks.
enum class Split {
  padded = 0,    ///< Every rank stores ceil(n / p) entries. Those past n are padding.
  balanced = 1,  ///< The first n mod p ranks hold one more than the rest. There is no padding.
};

/// The enumerator's name.
TESSERAL_API const char* name(Split split) noexcept;

/// Who owns what along one axis. Each part is one run of entries, in order, and may be empty.
///
/// Parts and entries count from 0, and one out of range gives Error(invalid_argument).
class TESSERAL_API Partition {
 public:
  /// Divides `extent` entries into `parts` parts by a rule.
  Partition(Split split, Index extent, int parts);

  /// Every part stores ceil(extent / parts) entries. Those past the extent are padding.
  static Partition padded(Index extent, int parts) { return {Split::padded, extent, parts}; }
  /// The first extent mod parts parts hold one more than the rest.
  static Partition balanced(Index extent, int parts) { return {Split::balanced, extent, parts}; }
  /// The caller's own decomposition: the entries that each part owns. There is no padding.
  static Partition from_counts(const std::vector<Index>& counts);

  /// The entries of the whole axis.
  Index extent() const noexcept { return offsets_.back(); }
  /// The number of parts.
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
