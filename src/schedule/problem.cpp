#include "schedule/problem.hpp"

#include <utility>

#include "math/polar_cutoff.hpp"
#include "schedule/short_rings.hpp"

namespace tesseral {

Problem::Problem(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options, Families families,
                 std::vector<double> step_sizes)
    : PairedRings(grid),
      grid(grid),
      spectrum(spectrum),
      dtype(options.dtype),
      radius(options.radius),
      families(families),
      step_sizes(std::move(step_sizes)),
      halves_last_orders(options.short_rings == ShortRings::irfft && grid.is_reduced()),
      first_pair(std::min(spectrum.truncation(), spectrum.max_order()) + 1) {
  const bool is_past_plain_sum = options.mode == AnalysisMode::exact && 2 * spectrum.truncation() >= grid.rings();
  if (is_regular(grid) && (is_past_plain_sum || options.mode == AnalysisMode::interpolant))
    resampling = {grid.rings(), grid.longest_ring(), has_poles(), spectrum.truncation(), dtype};
  const PolarCutoff cutoff(pairs, dtype);
  // From the top, so that a lower order never keeps fewer rings than a higher one. Resampled orders keep all.
  Index known = std::ssize(pairs);
  for (Index m = orders() - 1; m >= resampling.orders; --m) {
    for (const Family family : {Family::scalar, Family::wind}) {
      if (families.has(family)) known = cutoff.first_pair(top_degree(family), function_order(family, m), known);
    }
    first_pair[m] = known;
  }
  highest_order = highest_orders_by_pair(grid, *this, spectrum.truncation(), options.short_rings);
  for (Index m = 0, pair = 0; m < orders(); ++m) {
    while (pair < std::ssize(pairs) && highest_order[pair] < m) ++pair;
    first_pair[m] = std::max(first_pair[m], pair);
  }
}

Index Problem::work_of(Index order) const {
  constexpr Index degrees_per_ring_handled = 16;
  // Float32 sums order 0 in float64.
  const Index weight = order == 0 && dtype == DType::f32 ? 3 : 1;
  return weight * (spectrum.truncation() - order + 1 + degrees_per_ring_handled) *
             (std::ssize(pairs) - first_pair[order]) +
         1;
}

}  // namespace tesseral
