#include "schedule/problem.hpp"

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "math/polar_cutoff.hpp"

namespace tesseral {

namespace {

/// ecTrans keeps fewer orders than a ring has room for, so that products of two or three fields do not alias.
std::vector<Index> ectrans_orders(const Grid& grid, const std::vector<RingPair>& pairs, Index truncation) {
  const Index rings = grid.rings();
  const bool is_linear = truncation >= rings - 1 || grid.points() == rings * grid.longest_ring();
  const bool is_quadratic = truncation >= 2 * rings / 3 - 1;
  const Index margin = is_quadratic ? 3 * (rings - 1 - truncation) / rings : 1;
  std::vector<Index> highest;
  for (const RingPair& pair : pairs) {
    const Index room = grid.ring_length(std::ssize(highest)) - 1;
    const double divisor = 2 + static_cast<double>(margin * pair.sin * pair.sin);
    const Index unaliased = static_cast<Index>(static_cast<double>(room) / divisor) - (is_quadratic ? 0 : 1);
    highest.push_back(is_linear ? room / 2 : std::max(unaliased, highest.empty() ? 0 : highest.back()));
  }
  return highest;
}

/// By pair. It may be above the truncation.
std::vector<Index> highest_by_pair(const Grid& grid, const std::vector<RingPair>& pairs, Index truncation,
                                   ShortRings rule) {
  if (rule == ShortRings::ectrans) return ectrans_orders(grid, pairs, truncation);
  std::vector<Index> highest(pairs.size(), truncation);
  for (Index pair = 0; rule == ShortRings::nyquist && pair < std::ssize(highest); ++pair)
    highest[pair] = grid.ring_length(pair) / 2;
  return highest;
}

}  // namespace

std::vector<Index> highest_orders(const Grid& grid, const Spectrum& spectrum, ShortRings rule) {
  const DefaultFloatMode mode;
  check_enum("short_rings", rule);
  const std::vector<Index> by_pair = highest_by_pair(grid, ring_pairs(grid), spectrum.truncation(), rule);
  std::vector<Index> highest(grid.rings());
  for (Index ring = 0; ring < grid.rings(); ++ring)
    highest[ring] =
        std::min({by_pair[std::min(ring, grid.rings() - 1 - ring)], spectrum.truncation(), spectrum.max_order()});
  return highest;
}

Problem::Problem(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options, Families families)
    : grid(grid),
      spectrum(spectrum),
      dtype(options.dtype),
      radius(options.radius),
      families(families),
      pairs(ring_pairs(grid)),
      first_pair(std::min(spectrum.truncation(), spectrum.max_order()) + 1) {
  const bool regular = grid.kind() == GridKind::equiangular || grid.kind() == GridKind::cell_centered;
  if (options.mode == AnalysisMode::exact && regular && 2 * spectrum.truncation() >= grid.rings())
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
  highest_order = highest_by_pair(grid, pairs, spectrum.truncation(), options.short_rings);
  for (Index m = 0, pair = 0; m < orders(); ++m) {
    while (pair < std::ssize(pairs) && highest_order[pair] < m) ++pair;
    first_pair[m] = std::max(first_pair[m], pair);
  }
}

Index Problem::work_of(Index order) const {
  constexpr Index degrees_per_ring_handled = 16;
  return (spectrum.truncation() - order + 1 + degrees_per_ring_handled) * (std::ssize(pairs) - first_pair[order]) + 1;
}

}  // namespace tesseral
