// The coefficient (0, 0) of a constant field, in the default normalization and in ECMWF's.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <tesseral/tesseral.hpp>
namespace ts = tesseral;

namespace {

double first_coefficient(const ts::SpectrumOptions& convention) {
  ts::RealSHT sht(ts::Grid::gauss(32, 64), ts::Spectrum::triangular(21, convention));
  ts::Tensor field = sht.make_grid(), coefficients = sht.make_coefficients();
  std::fill_n(field.data<double>(), field.shape().elements(), 1.0);
  sht.analysis(field, coefficients);
  return coefficients.data<std::complex<double>>()->real();
}

}  // namespace

int main() {
  const double orthonormal = first_coefficient({});                      // sqrt(4 pi)
  const double ecmwf = first_coefficient(ts::SpectrumOptions::ecmwf());  // 1, the global mean
  return std::abs(orthonormal - std::sqrt(4 * std::numbers::pi)) < 1e-12 && std::abs(ecmwf - 1) < 1e-12 ? 0 : 1;
}
