#pragma once

#include "files/output.hpp"

// Files pass through in slices of a few fields.

namespace tesseral::cli {

/// The fields in a slice. It depends on the sizes alone, so that the mesh cannot change a bit of the result.
Index slice_size(const Input& input, const Spectrum& spectrum, const Grid& other_grid);

/// A transform for a file command. It refuses a truncation that the grid cannot carry, unless --mode allows that.
template <class Sht>
Sht file_transform(const Job& job, const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, SpectralLayout layout);

/// One slice of fields or of coefficients: whole on rank 0's host, and in blocks on the ranks' devices.
class Slice {
 public:
  /// Collective, like the two that move data.
  Slice(const Job& job, const Transform& sht, Layout::Space space, Index capacity);

  View block(Index count) { return block_.view().slice(0, 0, count); }
  /// Gives this rank's block.
  View read(Input& input, std::size_t variable, Index first, Index count);
  void write(Output& output, std::size_t entry, Index first, Index count);

 private:
  View whole(Index count) { return is_whole_ ? block(count) : whole_.view().slice(0, 0, count); }

  const Job& job_;
  const Mesh& mesh_;
  const Layout& layout_;
  bool is_whole_;  ///< Whether the block is all that there is, and on the host.
  Tensor block_;
  Tensor whole_;
};

/// One slice of the input's first two variables, u and v, and of their vorticity and divergence.
class WindSlice {
 public:
  /// Both are collective.
  WindSlice(const Job& job, VectorSHT& sht, Index capacity);
  std::array<View, 2> analyze(Input& input, Index first, Index count);

 private:
  VectorSHT& sht_;
  Slice u_;
  Slice v_;
  Slice vorticity_;
  Slice divergence_;
};

}  // namespace tesseral::cli
