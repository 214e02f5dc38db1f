#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

// The transforms as their definitions read, in long double: no FFT, folding, cut-off or rescaling.
// Nothing here includes or calls the library.

namespace reference {

using Real = long double;
using Complex = std::complex<double>;

struct Setup {
  std::string kind;  ///< lobatto, equiangular, cell_centered, healpix or custom; any other has Gauss latitudes.
  std::vector<std::int64_t> ring_lengths;
  bool south_first = false;
  double first_longitude = 0;
  std::int64_t truncation = 0;
  std::int64_t max_order = 0;
  std::string normalization = "ortho";
  bool phase = true;
  /// Analysis integrates the trigonometric interpolant of a regular grid's rings, in place of the plain sum.
  bool interpolates = false;
  bool winds = false;
  double radius = 1;
  /// A ring of n points has nothing of the orders above n / 2.
  bool drops_past_nyquist = false;
  /// Whether HEALPix's pixels are in the nested order.
  bool nested = false;
  /// On a reduced grid, synthesis counts the order n / 2 of a ring of n points once.
  bool halves_nyquist = false;
  /// Of each ring of a custom grid, in degrees.
  std::vector<double> latitudes{};
  std::vector<double> first_longitudes{};
  std::vector<double> weights{};
};

/// The operation, or the one whose adjoint is meant.
enum class Operator { analysis, synthesis };

/// A field is [point], and its coefficients are [l][m]. Winds have u before v, and vorticity before divergence.
class DirectSums {
 public:
  explicit DirectSums(Setup setup);

  /// cos theta and the weight of each ring.
  const std::vector<Real>& nodes() const { return grid_.nodes; }
  const std::vector<Real>& weights() const { return grid_.weights; }
  /// Where a field has a point that is counted ring after ring.
  std::int64_t place(std::int64_t point) const { return places_.empty() ? point : places_[point]; }

  /// [component][l] of one order, from analysis or the adjoint of synthesis.
  std::vector<Complex> order(Operator which, std::span<const double> field, std::int64_t m) const;
  /// [component][point] of some rings, from synthesis or the adjoint of analysis.
  std::vector<double> rings(Operator which, std::span<const Complex> coefficients,
                            const std::vector<std::int64_t>& wanted) const;

  std::vector<Complex> to_coefficients(Operator which, std::span<const double> field) const;
  std::vector<double> to_grid(Operator which, std::span<const Complex> coefficients) const;

 private:
  using Number = std::complex<Real>;
  using Components = std::array<Number, 2>;

  struct Rule {
    std::vector<Real> nodes;
    std::vector<Real> weights;
  };

  /// By degree: Y_lm(theta, 0), or for winds its derivative in theta and m Y_lm / sin theta.
  struct Functions {
    std::vector<Real> along;
    std::vector<Real> across;
  };

  std::int64_t components() const { return setup_.winds ? 2 : 1; }
  bool interpolates(Operator which) const { return setup_.interpolates && which == Operator::analysis; }
  /// Where the harmonics are evaluated.
  const Rule& rule_of(Operator which) const { return interpolates(which) ? gauss_ : grid_; }
  std::vector<Real> harmonics(std::int64_t m, Real x) const;
  /// The functions on a node of the rule, times all that the operator multiplies them by except the ring's length.
  Functions kernel(Operator which, std::int64_t m, std::int64_t node) const;
  /// What ring j adds to an order's profile on a node of the Gauss rule.
  Real cardinal(std::int64_t m, std::int64_t node, std::int64_t j) const;
  /// exp(i m phi_k) for each k of a ring, over the ring's length for analysis.
  std::vector<Number> wave(Operator which, std::int64_t m, std::int64_t j) const;
  Components amplitude(Operator which, std::span<const Complex> coefficients, std::int64_t m, std::int64_t node) const;

  Setup setup_;
  std::int64_t rings_;
  Rule grid_;
  Rule gauss_;
  std::vector<std::int64_t> offsets_{0};
  std::vector<Real> starts_;  ///< Each ring's first longitude, in radians.
  std::vector<std::int64_t> places_;
  std::map<std::int64_t, std::vector<Number>> circles_;  ///< The roots of unity, by ring length.
  std::array<std::vector<Real>, 2> cardinals_;           ///< [node][ring], for even and odd profiles.
};

}  // namespace reference
