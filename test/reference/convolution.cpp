#include "convolution.hpp"

namespace reference {
namespace {

using Wide = std::complex<Real>;
using Spectra = std::vector<std::vector<Wide>>;

Spectra spectra_of(const DirectSums& sums, Operator which, std::span<const double> fields, std::size_t count) {
  Spectra spectra;
  const std::size_t points = fields.size() / count;
  for (std::size_t field = 0; field < count; ++field) {
    const std::vector<Complex> one = sums.to_coefficients(which, fields.subspan(field * points, points));
    spectra.emplace_back(one.begin(), one.end());
  }
  return spectra;
}

std::vector<double> fields_of(const DirectSums& sums, Operator which, const Spectra& spectra) {
  std::vector<double> fields;
  for (const std::vector<Wide>& one : spectra) {
    for (const double value : sums.to_grid(which, std::vector<Complex>(one.begin(), one.end())))
      fields.push_back(value);
  }
  return fields;
}

}  // namespace

ConvolutionResults convolve(const Convolution& convolution, std::span<const double> x, std::span<const double> dy) {
  const auto& [from, to, samples, groups, inputs, outputs, is_complex, weight] = convolution;
  const Spectra a = spectra_of(from, Operator::analysis, x, samples * groups * inputs);
  const Spectra db = spectra_of(to, Operator::synthesis, dy, samples * groups * outputs);
  const std::int64_t parts = is_complex ? 2 : 1;
  const std::int64_t entries = std::ssize(weight) / parts;
  const std::int64_t orders = std::ssize(a.front()) / (entries / (groups * inputs * outputs));
  Spectra b(db.size(), std::vector<Wide>(a.front().size()));
  Spectra da(a.size(), b.front());
  std::vector<double> weight_gradient;
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    const Wide factor(weight[parts * entry], is_complex ? weight[2 * entry + 1] : 0);
    const std::int64_t group = entry / (inputs * outputs) % groups;
    const std::int64_t l = entry / (groups * inputs * outputs);
    Wide gradient = 0;
    for (std::int64_t sample = 0; sample < samples; ++sample) {
      const std::int64_t input = (sample * groups + group) * inputs + entry / outputs % inputs;
      const std::int64_t output = (sample * groups + group) * outputs + entry % outputs;
      for (std::int64_t at = l * orders; at < (l + 1) * orders; ++at) {
        b[output][at] += a[input][at] * factor;
        da[input][at] += db[output][at] * std::conj(factor);
        gradient += std::conj(a[input][at]) * db[output][at];
      }
    }
    weight_gradient.push_back(static_cast<double>(gradient.real()));
    if (is_complex) weight_gradient.push_back(static_cast<double>(gradient.imag()));
  }
  return {fields_of(to, Operator::synthesis, b), fields_of(from, Operator::analysis, da), weight_gradient};
}

}  // namespace reference
