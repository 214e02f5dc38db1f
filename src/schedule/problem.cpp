#include "schedule/problem.hpp"

#include "math/polar_cutoff.hpp"

namespace tesseral {

Problem::Problem(const Grid& grid, const Spectrum& spectrum, DType dtype, int components, bool exact)
    : grid(grid),
      spectrum(spectrum),
      dtype(dtype),
      components(components),
      pairs(ring_pairs(grid)),
      first_pair(std::min(spectrum.truncation(), spectrum.max_order()) + 1) {
  const bool regular = grid.kind() == GridKind::equiangular || grid.kind() == GridKind::cell_centered;
  if (exact && regular && 2 * spectrum.truncation() >= grid.rings())
    resampling = {grid.rings(), grid.longest_ring(), grid.kind() == GridKind::equiangular, spectrum.truncation(),
                  dtype};
  const PolarCutoff cutoff(pairs, dtype);
  // From the top, so that a lower order never keeps fewer rings than a higher one. Resampled orders keep all.
  Index known = std::ssize(pairs);
  for (Index m = orders() - 1; m >= resampling.orders; --m)
    known = first_pair[m] = cutoff.first_pair(top_degree(), function_order(m), known);
}

Index Problem::work_of(Index order) const {
  constexpr Index degrees_per_ring_handled = 16;
  return (spectrum.truncation() - order + 1 + degrees_per_ring_handled) * (std::ssize(pairs) - first_pair[order]) + 1;
}

}  // namespace tesseral
