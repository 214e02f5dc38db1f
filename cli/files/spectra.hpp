#pragma once

#include "files/progress.hpp"
#include "files/transforms.hpp"

// Files pass through in slices of a few fields. While one is transformed, rank 0 reads the next and writes the last.

namespace tesseral::cli {

/// The coefficients of some fields of a batch.
struct Spectra {
  /// Its place among the batches.
  std::size_t batch = 0;
  Index first = 0;
  Index count = 0;
  /// This rank's block for each of its variables. For u and v, they are the vorticity and the divergence. They may be
  /// changed.
  std::vector<View> coefficients{};
  /// Only rank 0 knows them.
  SliceGaps gaps{};
};

/// Visits every slice of batches that lie on one domain. Fields on a grid are analyzed on the way, and each degree is
/// multiplied by its factor, if there are any. Collective.
void for_each_slice(Input& input, const std::vector<Batch>& batches, Transforms& transforms,
                    std::span<const double> factors, Progress& progress,
                    const std::function<void(const Spectra&)>& visit);

/// The most fields in such a slice.
Index longest_slice(const Input& input, const std::vector<Batch>& batches, const Transforms& transforms);

}  // namespace tesseral::cli
