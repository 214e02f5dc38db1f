#include "files/domain.hpp"

namespace tesseral::cli {
namespace {

bool is_analyzed_by_a_fit(const Grid& grid) {
  return grid.kind() == GridKind::healpix || grid.kind() == GridKind::custom;
}

}  // namespace

// A model fills a classic reduced grid up to T = 2 N - 1. Its rings are cut to where the orders that fold back are
// about 1e-5 of the others, which is more than rounding.
Index carried_truncation(const Options& options, const Grid& grid) {
  const bool is_classic = !options.mode && grid.kind() == GridKind::reduced_gauss;
  return std::max(grid.max_exact_truncation(),
                  is_classic ? std::min(grid.rings() - 1, (grid.longest_ring() - 1) / 2) : 0);
}

void check_carried(const Options& options, const Grid& grid, const Spectrum& spectrum) {
  if (options.mode == AnalysisMode::quadrature) return;
  Index limit = carried_truncation(options, grid);
  if (2 * spectrum.max_order() < grid.longest_ring()) limit = std::max(limit, grid.max_exact_degree());
  if (spectrum.truncation() <= limit) return;
  throw InputError("the truncation is " + std::to_string(spectrum.truncation()) + ", and the highest that " +
                   to_string(grid) + " can carry is " + std::to_string(limit) +
                   "; --mode quadrature takes any, and aliases");
}

Spectrum Domain::spectrum(const Options& options, Index most) const {
  if (coefficients) {
    const Spectrum& stored = coefficients->spectrum;
    const Index truncation = options.truncation.value_or(std::min(stored.truncation(), most));
    const Index orders =
        truncation == stored.truncation() ? stored.max_order() : std::min(stored.max_order(), truncation);
    return Spectrum::trapezoidal(truncation, options.max_order.value_or(orders), stored.options());
  }
  const Index carried = carried_truncation(options, grid);
  if (carried == grid.max_exact_truncation()) return spectrum_for(options, grid, most);
  const Index truncation = options.truncation.value_or(std::min({carried, most, Spectrum::max_truncation}));
  return Spectrum::trapezoidal(truncation, options.max_order.value_or(truncation));
}

AnalysisMode Domain::analysis_mode(const Options& options, const Spectrum& kept) const {
  if (coefficients || options.mode == AnalysisMode::quadrature) return AnalysisMode::quadrature;
  if (kept.truncation() > grid.max_exact_truncation())
    return kept.truncation() <= carried_truncation(options, grid) ? AnalysisMode::quadrature : AnalysisMode::exact;
  // A file holds degrees above the truncation too. On a regular grid, the plain sum would alias them into the result.
  return is_analyzed_by_a_fit(grid) ? AnalysisMode::exact : AnalysisMode::interpolant;
}

// A fit of fewer degrees would take up some of those above them.
Spectrum Domain::analyzed_spectrum(const Options& options, const Spectrum& kept) const {
  if (!is_analyzed_by_a_fit(grid) || analysis_mode(options, kept) != AnalysisMode::exact) return kept;
  const Index highest = std::min(grid.max_exact_truncation(), Spectrum::max_truncation);
  return kept.truncation() > highest ? kept : Spectrum::triangular(highest, kept.options());
}

std::string Domain::note_on_quadrature(const Options& options, const Spectrum& kept) const {
  if (coefficients || options.mode || analysis_mode(options, kept) != AnalysisMode::quadrature) return {};
  return "The reduced grid was analyzed by quadrature to T" + std::to_string(kept.truncation()) +
         ", as its model does; --mode exact stops at T" + std::to_string(grid.max_exact_truncation()) + ".\n";
}

}  // namespace tesseral::cli
