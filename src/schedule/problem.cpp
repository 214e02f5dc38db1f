#include "schedule/problem.hpp"

#include "math/polar_cutoff.hpp"

namespace tesseral {

Problem::Problem(const Grid& grid, const Spectrum& spectrum, DType dtype)
    : grid(grid),
      spectrum(spectrum),
      dtype(dtype),
      pairs(ring_pairs(grid)),
      first_pair(std::min(spectrum.truncation(), spectrum.max_order()) + 1) {
  const PolarCutoff cutoff(pairs, dtype);
  // From the top, so that a lower order never keeps fewer rings than a higher one.
  Index known = std::ssize(pairs);
  for (Index m = orders() - 1; m >= 0; --m) known = first_pair[m] = cutoff.first_pair(spectrum.truncation(), m, known);
}

Index Problem::work_of(Index order) const {
  constexpr Index degrees_per_ring_handled = 16;
  return (spectrum.truncation() - order + 1 + degrees_per_ring_handled) * (std::ssize(pairs) - first_pair[order]) + 1;
}

}  // namespace tesseral
