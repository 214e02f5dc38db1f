#include "transform/scalings.hpp"

#include <cmath>
#include <numbers>

namespace tesseral {
namespace {

constexpr long double pi = std::numbers::pi_v<long double>;

Scaling scalar_scaling(const Problem& problem, bool of_analysis) {
  const SpectrumOptions& options = problem.spectrum.options();
  const Resampling& resampling = problem.resampling;
  Scaling scaling;
  scaling.resamples = of_analysis && resampling.orders > 0;
  for (Index index = 0; index < std::ssize(problem.pairs); ++index) {
    const RingPair& pair = problem.pairs[index];
    const long double weight =
        scaling.resamples ? 2 * pi * pair.sin / static_cast<long double>(resampling.circle) : pair.weight;
    const auto points = static_cast<long double>(problem.pair_length(index));
    scaling.pair.push_back(of_analysis ? static_cast<double>(2 * pi * weight / points) : 1);
    if (of_analysis) scaling.folded_pair.push_back(static_cast<double>(pi * weight));
  }
  for (Index l = 0; l <= problem.spectrum.truncation(); ++l) {
    const long double factor = normalization_factor(options.normalization, l);
    scaling.degree.push_back(static_cast<double>(of_analysis ? factor : 1 / factor));
  }
  for (Index m = 0; m < problem.orders(); ++m) {
    const double sign = options.phase && m % 2 == 1 ? -1 : 1;
    // Order m stands for -m too, except where the two are the same wave on a full grid.
    const bool own_conjugate = m == 0 || (2 * m == problem.grid.longest_ring() && !problem.grid.is_reduced());
    scaling.order.push_back(of_analysis || own_conjugate ? sign : 2 * sign);
  }
  return scaling;
}

/// The recurrence of math/winds.hpp gives l (l + 1) times the streamfunction and the velocity potential on the unit
/// sphere, and its transpose takes those two to the winds.
WindScaling wind_scaling(std::vector<double> degree, bool of_analysis, const TransformOptions& options) {
  const bool potentials = options.basis == WindBasis::spheroidal_toroidal;
  for (Index l = 1; of_analysis == potentials && l < std::ssize(degree); ++l)
    degree[l] /= static_cast<double>(l * (l + 1));
  const double factor = of_analysis ? -1 / options.radius : -options.radius;
  return {std::move(degree), potentials ? std::array{-1.0, 1.0} : std::array{factor, factor}};
}

Scaling scaling_of(const Problem& problem, bool of_analysis, const TransformOptions& options) {
  Scaling scaling = scalar_scaling(problem, of_analysis);
  scaling.winds = wind_scaling(scaling.degree, of_analysis, options);
  scaling.gradients = {scaling.degree, {0, 1 / options.radius}};
  return scaling;
}

/// `order_weight` is what the inner product that counts both orders does to the orders above 0.
Scaling adjoint_scaling(Scaling scaling, double order_weight, const TransformOptions& options) {
  for (Index m = 1; options.inner_product == InnerProduct::both_orders && m < std::ssize(scaling.order); ++m)
    scaling.order[m] *= order_weight;
  return scaling;
}

}  // namespace

long double normalization_factor(Normalization normalization, Index degree) {
  if (normalization == Normalization::ortho) return 1;
  return std::sqrt((normalization == Normalization::schmidt ? static_cast<long double>(2 * degree + 1) : 1) / (4 * pi));
}

ByOperation<Scaling> make_scalings(const Problem& problem, const TransformOptions& options) {
  const Scaling analysis = scaling_of(problem, true, options);
  const Scaling synthesis = scaling_of(problem, false, options);
  return {.analysis = analysis,
          .adjoint_analysis = adjoint_scaling(analysis, 2, options),
          .synthesis = synthesis,
          .adjoint_synthesis = adjoint_scaling(synthesis, 0.5, options)};
}

}  // namespace tesseral
