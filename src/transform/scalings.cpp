#include "transform/scalings.hpp"

#include <cmath>
#include <numbers>

namespace tesseral {
namespace {

constexpr long double pi = std::numbers::pi_v<long double>;

/// The stored coefficient over the orthonormal one.
long double normalization_factor(Normalization normalization, Index degree) {
  if (normalization == Normalization::ortho) return 1;
  return std::sqrt((normalization == Normalization::schmidt ? static_cast<long double>(2 * degree + 1) : 1) / (4 * pi));
}

}  // namespace

std::vector<Scaling> make_scalings(const Problem& problem) {
  const SpectrumOptions& options = problem.spectrum.options();
  Scaling analysis;
  Scaling synthesis;
  for (Index pair = 0; pair < std::ssize(problem.pairs); ++pair) {
    const auto points = static_cast<long double>(problem.grid.ring_length(pair));
    analysis.pair.push_back(static_cast<double>(2 * pi * problem.pairs[pair].weight / points));
    synthesis.pair.push_back(1);
  }
  for (Index l = 0; l <= problem.spectrum.truncation(); ++l) {
    const long double factor = normalization_factor(options.normalization, l);
    analysis.degree.push_back(static_cast<double>(factor));
    synthesis.degree.push_back(static_cast<double>(1 / factor));
  }
  for (Index m = 0; m < problem.orders(); ++m) {
    const double sign = options.phase && m % 2 == 1 ? -1 : 1;
    // Order m stands for -m too, except where the two are the same wave on the grid.
    const bool own_conjugate = m == 0 || 2 * m == problem.grid.longest_ring();
    analysis.order.push_back(sign);
    synthesis.order.push_back(own_conjugate ? sign : 2 * sign);
  }
  return {analysis, synthesis};
}

}  // namespace tesseral
