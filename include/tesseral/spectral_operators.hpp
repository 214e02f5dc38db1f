#pragma once

#include <memory>
#include <span>

#include "tesseral/transform.hpp"

namespace tesseral {

/// Operations on the coefficients of a transform, in its layout, normalization and radius.
///
/// The three scalings need no other rank, may run in place, and are their own adjoints. The rest are collective over
/// the mesh. Spectra and norms are float64 arrays on the host, with the same bits on any mesh. Every rank gets them,
/// or those of its own levels if the layout divides these. The transform need not stay alive.
///
/// Coefficients are complex, or real with the level last as in field_sets.hpp. All those of one call have one dtype.
///
///     SpectralOperators operators(wind);
///     operators.inverse_laplacian(vorticity, streamfunction);
class TESSERAL_API SpectralOperators {
 public:
  /// For the coefficients of any kind of transform. Collective over its mesh.
  explicit SpectralOperators(const Transform& transform);
  SpectralOperators(SpectralOperators&& other) noexcept;
  SpectralOperators& operator=(SpectralOperators&& other) noexcept;
  SpectralOperators(const SpectralOperators&) = delete;
  SpectralOperators& operator=(const SpectralOperators&) = delete;
  ~SpectralOperators();

  /// Multiplies degree l by -l (l + 1) / radius^2. In all three scalings, `output` has the shape of `input`.
  void laplacian(const ConstView& input, const View& output, const Execution& execution = {});
  /// Divides degree l by -l (l + 1) / radius^2, and gives a mean of 0.
  void inverse_laplacian(const ConstView& input, const View& output, const Execution& execution = {});
  /// Multiplies degree l by factors[l], for l from 0 to T: a filter, or a step of hyperdiffusion. Another number of
  /// factors gives Error(shape_mismatch).
  void scale_by_degree(std::span<const double> factors, const ConstView& input, const View& output,
                       const Execution& execution = {});

  /// Cuts the coefficients to the spectrum of `target`, or extends them with zeros. Its adjoint is the way back.
  /// Both objects have the same mesh, dtype, kind of layout, normalization, phase, radius and basis.
  void change_truncation(const ConstView& input, const SpectralOperators& target, const View& output,
                         const Execution& execution = {});

  /// What each degree adds to the mean square over the sphere. `power` is [..., T + 1].
  void power_spectrum(const ConstView& coefficients, const View& power, const Execution& execution = {});
  /// What each degree adds to the mean of the product of two fields, as in a spectral budget. `power` is [..., T + 1].
  void cross_spectrum(const ConstView& first, const ConstView& second, const View& power,
                      const Execution& execution = {});
  /// What each degree adds to the mean of (u^2 + v^2) / 2. `energy` is [..., T + 1]. Pass {} for one of the inputs to
  /// get the rotational or the divergent part alone. The inputs are in the transform's WindBasis.
  void kinetic_energy_spectrum(const ConstView& vorticity, const ConstView& divergence, const View& energy,
                               const Execution& execution = {});
  /// The root mean square over the sphere. `norms` has the leading dimensions.
  void norm(const ConstView& coefficients, const View& norms, const Execution& execution = {});
  /// Like norm(), with what degree l adds to the mean square multiplied by weights[l], for l from 0 to T.
  void weighted_norm(std::span<const double> weights, const ConstView& coefficients, const View& norms,
                     const Execution& execution = {});

 private:
  friend struct Internals;
  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace tesseral
