#include "files/coefficient_forms.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tesseral::cli {
namespace {

Index offset_in(const CoefficientForm& form, Index l, Index m) {
  const Spectrum& spectrum = form.spectrum;
  if (form.layout == SpectralLayout::rectangular) return 2 * (l * (spectrum.max_order() + 1) + m);
  return 2 * (m * (2 * spectrum.truncation() + 1 - m) / 2 + l);
}

/// A stored value over that of the orthonormal harmonic.
double scale_of(Normalization normalization, Index l) {
  if (normalization == Normalization::ortho) return 1;
  return std::sqrt(static_cast<double>(normalization == Normalization::schmidt ? 2 * l + 1 : 1) /
                   (4 * std::numbers::pi));
}

}  // namespace

template <class T>
void change_form(const CoefficientForm& from, std::span<const T> given, const CoefficientForm& to,
                 std::span<T> values) {
  std::ranges::fill(values, 0);
  const SpectrumOptions& old_meaning = from.spectrum.options();
  const SpectrumOptions& new_meaning = to.spectrum.options();
  const Index truncation = std::min(from.spectrum.truncation(), to.spectrum.truncation());
  std::vector<double> factors;
  for (Index l = 0; l <= truncation; ++l)
    factors.push_back(scale_of(new_meaning.normalization, l) / scale_of(old_meaning.normalization, l));
  for (Index m = 0; m <= std::min({truncation, from.spectrum.max_order(), to.spectrum.max_order()}); ++m) {
    const double sign = old_meaning.phase != new_meaning.phase && m % 2 == 1 ? -1 : 1;
    for (Index l = m; l <= truncation; ++l) {
      for (const int part : {0, 1})
        values[offset_in(to, l, m) + part] = static_cast<T>(sign * factors[l] * given[offset_in(from, l, m) + part]);
    }
  }
}

template void change_form(const CoefficientForm&, std::span<const float>, const CoefficientForm&, std::span<float>);
template void change_form(const CoefficientForm&, std::span<const double>, const CoefficientForm&, std::span<double>);

}  // namespace tesseral::cli
