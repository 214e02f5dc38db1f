#pragma once

#include "files/output.hpp"

// Files pass through in slices of a few fields.

namespace tesseral::cli {

/// The fields in a slice. It depends on the sizes alone, so that the mesh cannot change a bit of the result.
Index slice_size(const Input& input, const Spectrum& spectrum, const Grid& other_grid);

/// What the transforms of one command share.
struct TransformPlan {
  /// It refuses a truncation that the grid cannot carry, unless the mode allows that.
  template <class Sht>
  Sht on(const Grid& grid, AnalysisMode mode) const;
  /// The same in the mode of the options.
  template <class Sht>
  Sht on(const Grid& grid) const {
    return on<Sht>(grid, job.options().mode.value_or(AnalysisMode::exact));
  }
  /// The transform that analyzes the input. Coefficients need one only for its layout.
  template <class Sht>
  Sht on(const Input& input) const {
    return on<Sht>(input.grid(), input.analysis_mode(spectrum));
  }

  const Job& job;
  Spectrum spectrum;
  SpectralLayout layout = SpectralLayout::packed;
  double radius = TransformOptions().radius;
  Mesh mesh = job.mesh();
};

/// One slice of fields or of coefficients: whole on rank 0's host, and in blocks on the ranks' devices.
class Slice {
 public:
  /// Collective, like the two that move data.
  Slice(const Job& job, const Transform& sht, Layout::Space space, Index capacity);

  View block(Index count) { return block_.view().slice(0, 0, count); }
  /// For rank 0.
  View whole(Index count);
  /// From whole() to the blocks.
  void spread(Index count);
  void write(Output& output, std::size_t entry, Index first, Index count);

 private:
  const Job& job_;
  const Mesh& mesh_;
  const Layout& layout_;
  bool is_whole_;  ///< Whether the block is all that there is, and on the host.
  Tensor block_;
  Tensor whole_;
};

/// The coefficients of a slice of the input. Fields on a grid are analyzed on the way. All of it is collective.
class Spectra {
 public:
  /// For batches of that many scalars.
  Spectra(const Job& job, Input& input, RealSHT& sht, Index capacity, std::size_t variables = 1);
  /// For a wind, which gives its vorticity and divergence.
  Spectra(const Job& job, Input& input, VectorSHT& sht, Index capacity);

  void read(const Batch& batch, Index first, Index count);
  Slice& operator[](std::size_t variable) { return coefficients_[variable]; }

 private:
  Spectra(const Job& job, Input& input, const Transform& sht, Index capacity, std::size_t variables,
          std::function<void(Spectra&, Index count)> analyze);

  const Job& job_;
  Input& input_;
  const Transform& sht_;
  std::function<void(Spectra&, Index count)> analyze_;
  std::vector<Slice> fields_;
  std::vector<Slice> coefficients_;
};

}  // namespace tesseral::cli
