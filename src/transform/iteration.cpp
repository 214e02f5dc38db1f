#include "transform/iteration.hpp"

#include <cmath>

#include "base/float_mode.hpp"
#include "base/internals.hpp"
#include "layout/rings.hpp"
#include "math/eigenvalue_bounds.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "tesseral/model_sht.hpp"

namespace tesseral {
namespace {

/// A fit multiplies rounding errors by up to its condition, and beyond this they would pass the promised accuracy.
constexpr double most_condition = 4;

bool is_well_conditioned(const Interval& eigenvalues) {
  return eigenvalues.low > 0 && eigenvalues.high <= most_condition * eigenvalues.low;
}

/// Around the eigenvalues of G for scalars and winds, from serial transforms that every rank makes alike.
Interval eigenvalues_by_trial(const Grid& grid, Index truncation, Index max_order, int threads) {
  ModelSHT sht({Group::self({.threads = threads}), {{"h", 1}, {"w", 1}}}, grid,
               Spectrum::trapezoidal(truncation, max_order),
               {.mode = AnalysisMode::quadrature,
                .layout = SpectralLayout::packed,
                .basis = WindBasis::spheroidal_toroidal,
                .table_limit = 0});
  // G is symmetric once each number that counts is multiplied by the norm of its field.
  std::vector<std::pair<Index, double>> norms;
  const Index count = sht.coefficient_layout().global_shape()[0];
  for (Index part = 0; part < 3; ++part) {
    for (const OrderRun& run : sht.coefficient_layout().orders()) {
      for (Index i = 0; i < 2 * run.count; i += run.order == 0 ? 2 : 1) {
        const Index l = run.order + i / 2;
        const Index square = (run.order == 0 ? 1 : 2) * (part == 0 ? 1 : l * (l + 1));
        if (square > 0) norms.emplace_back(2 * (part * count + run.offset) + i, std::sqrt(static_cast<double>(square)));
      }
    }
  }
  Tensor spectra = sht.make_coefficients({3});
  Tensor fields = sht.make_grid({3});
  const auto of = [](Tensor& arrays, Index part) { return arrays.view().select(0, part); };
  const std::vector<FieldSet> sets{
      Scalars{.coefficients = of(spectra, 0), .values = of(fields, 0)},
      Winds{.vorticity = of(spectra, 1), .divergence = of(spectra, 2), .u = of(fields, 1), .v = of(fields, 2)}};
  auto* const numbers = static_cast<double*>(spectra.view().data());
  const auto there_and_back = [&](const std::vector<double>& input, std::vector<double>& output) {
    for (std::size_t i = 0; i < norms.size(); ++i) numbers[norms[i].first] = input[i] / norms[i].second;
    sht.synthesis(sets);
    sht.analysis(sets);
    for (std::size_t i = 0; i < norms.size(); ++i) output[i] = numbers[norms[i].first] * norms[i].second;
  };
  return bound_eigenvalues(std::ssize(norms), there_and_back, most_condition);
}

/// The same, from a smaller problem where one has the same extremes.
Interval eigenvalues_of(const Grid& grid, Index truncation, Index max_order, int threads) {
  max_order = std::min(max_order, truncation);
  const bool is_healpix = grid.kind() == GridKind::healpix;
  const Index nside = grid.longest_ring() / 4;
  const Index unknowns = (max_order + 1) * (2 * truncation + 1 - max_order) - truncation;
  if (truncation >= grid.rings() || unknowns > grid.points() || (is_healpix && truncation > 2 * nside)) return {};

  // HEALPix's extremes belong to fields around the poles, where the grid looks the same at any nside. So they depend on
  // the truncation over nside, and a coarse grid's, at the next ratio up, hold those of a fine one.
  constexpr Index coarse = 32;
  if (is_healpix && nside > coarse) {
    const Index scaled = std::min(2 * coarse, ceil_div((truncation + 1) * coarse, nside));
    return eigenvalues_by_trial(Grid::healpix(coarse), scaled, scaled, threads);
  }
  // Without aliasing, the orders do not mix. Each one's profiles are among those of order 0 or of order 1.
  const std::vector<Ring>& rings = state_of(grid).rings;
  if (std::ranges::min(rings, {}, &Ring::length).length > 2 * max_order) {
    const Grid slim = Grid::from_rings(grid.latitudes(), std::vector<Index>(rings.size(), 4),
                                       std::vector<double>(rings.size()), grid.weights());
    return eigenvalues_by_trial(slim, truncation, std::min<Index>(max_order, 1), threads);
  }
  return eigenvalues_by_trial(is_healpix ? Grid::healpix(nside) : grid, truncation, max_order, threads);
}

/// A higher truncation never has a better condition.
Index highest_fit(const Grid& grid, Index max_order, int threads) {
  const auto fits = [&](Index truncation) {
    return is_well_conditioned(eigenvalues_of(grid, truncation, max_order, threads));
  };
  if (grid.kind() == GridKind::healpix) return state_of(grid).max_exact_degree;
  return first_false({0, std::min(grid.rings(), Spectrum::max_truncation + 1)}, fits) - 1;
}

[[noreturn]] void refuse_truncation(const Grid& grid, Index truncation, Index limit) {
  const std::vector<double> latitudes = grid.latitudes();
  const bool may_be_radians = std::max(std::abs(latitudes.front()), std::abs(latitudes.back())) < 3.15;
  fail(Status::limit_exceeded, "truncation is ", truncation, ", and exact analysis on ", grid, " reaches ", limit, "; ",
       may_be_radians ? "its rings all lie near the equator, and their latitudes are taken as degrees"
                      : "mode quadrature computes the plain sum at any truncation");
}

}  // namespace

// These two are here, since a custom grid needs transforms to answer them.

Index Grid::max_exact_degree() const {
  const DefaultFloatMode mode;
  if (state_->max_exact_degree == RingTable::unknown_degree)
    state_->max_exact_degree = highest_fit(*this, Spectrum::max_truncation, 1);
  return state_->max_exact_degree;
}

Index Grid::max_exact_truncation() const {
  return needs_least_squares(*this) ? max_exact_degree() : std::min(max_exact_degree(), (longest_ring() - 1) / 2);
}

std::vector<double> step_sizes_for(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
                                   int threads) {
  if (options.iterations > 0) return std::vector(options.iterations + 1, 1.0);
  if (options.mode != AnalysisMode::exact || !needs_least_squares(grid)) return {};
  if (options.short_rings != ShortRings::fold) {
    fail(Status::invalid_argument, "short_rings is ", options.short_rings, ", and exact analysis on ", grid,
         " needs all orders; choose fold, or mode quadrature");
  }
  if (options.threads > 0) threads = options.threads;
  const Index truncation = spectrum.truncation();
  const Interval eigenvalues = eigenvalues_of(grid, truncation, spectrum.max_order(), threads);
  if (!is_well_conditioned(eigenvalues)) {
    const Index max_order = spectrum.max_order() < truncation ? spectrum.max_order() : Spectrum::max_truncation;
    Index limit = highest_fit(grid, max_order, threads);
    // Fewer orders never have a worse condition, though their estimate may.
    if (truncation > limit && max_order < truncation) limit = std::max(limit, grid.max_exact_degree());
    // Below the limit, only the interval's margins can have failed the test.
    if (truncation > limit || !(eigenvalues.low > 0)) refuse_truncation(grid, truncation, limit);
  }
  const double tolerance = by_precision(options.dtype, 1e-7, 1e-13);
  if (eigenvalues.low >= 1 - tolerance && eigenvalues.high <= 1 + tolerance) return {};
  return chebyshev_step_sizes(eigenvalues, tolerance);
}

}  // namespace tesseral
