#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

// The transforms as their definitions read, in long double: no FFT, folding, cut-off or rescaling.
// Nothing here includes or calls the library.

namespace reference {

using Real = long double;
using Complex = std::complex<double>;

struct Setup {
  std::string kind;  ///< gauss, lobatto, equiangular or cell_centered.
  std::int64_t nlat = 0;
  std::int64_t nlon = 0;
  bool south_first = false;
  double first_longitude = 0;
  std::int64_t truncation = 0;
  std::int64_t max_order = 0;
  std::string normalization = "ortho";
  bool phase = true;
};

/// The operation, or the one whose adjoint is meant.
enum class Operator { analysis, synthesis };

/// A field is [lat][lon], and its coefficients are [l][m].
class DirectSums {
 public:
  explicit DirectSums(Setup setup);

  /// cos theta and the weight of each ring.
  const std::vector<Real>& nodes() const { return nodes_; }
  const std::vector<Real>& weights() const { return weights_; }

  /// Degrees 0 to T of one order, from analysis or the adjoint of synthesis.
  std::vector<Complex> order(Operator which, std::span<const double> field, std::int64_t m) const;
  /// One ring, from synthesis or the adjoint of analysis.
  std::vector<double> ring(Operator which, std::span<const Complex> coefficients, std::int64_t j) const;

  std::vector<Complex> to_coefficients(Operator which, std::span<const double> field) const;
  std::vector<double> to_grid(Operator which, std::span<const Complex> coefficients) const;

 private:
  /// Y_lm(theta_j, 0) for l = 0 to T, times everything else that the operator multiplies it by.
  std::vector<Real> kernel(Operator which, std::int64_t m, std::int64_t j) const;
  /// exp(i m phi_k) for each k.
  std::vector<std::complex<Real>> wave(std::int64_t m) const;

  Setup setup_;
  std::vector<Real> nodes_;
  std::vector<Real> weights_;
  std::vector<std::complex<Real>> circle_;
};

}  // namespace reference
