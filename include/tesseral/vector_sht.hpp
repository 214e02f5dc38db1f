#pragma once

#include "tesseral/transform.hpp"

namespace tesseral {

/// Between winds and the coefficients of their vorticity and divergence, on a sphere of TransformOptions::radius.
///
/// `u` is eastward and `v` northward. A pole row holds the limit along each meridian. All four arrays have the layouts
/// of a RealSHT with the same arguments, and degree 0 is ignored on input and 0 on output. With
/// WindBasis::spheroidal_toroidal, `vorticity` holds the spheroidal and `divergence` the toroidal coefficients.
///
/// The calls are collective, and fail as Transform says.
///
///     VectorSHT wind(mesh, Grid::octahedral(320), Spectrum::triangular(319));
///     wind.analysis(u, v, vorticity, divergence);
class TESSERAL_API VectorSHT : public Transform {
 public:
  /// Collective over `mesh`, whose first axis is H and whose second is W.
  VectorSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});
  /// A serial transform on the CPU.
  VectorSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});

  /// From a wind to its vorticity and divergence, which are in 1/s for a wind in m/s and a radius in metres.
  void analysis(const ConstView& u, const ConstView& v, const View& vorticity, const View& divergence,
                const Execution& execution = {});
  /// The wind that has this vorticity and divergence.
  void synthesis(const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v,
                 const Execution& execution = {});
  /// The transpose of analysis.
  void adjoint_analysis(const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v,
                        const Execution& execution = {});
  /// The transpose of synthesis.
  void adjoint_synthesis(const ConstView& u, const ConstView& v, const View& vorticity, const View& divergence,
                         const Execution& execution = {});

  /// The derivatives of a scalar field towards the east and the north, per unit of the radius's length.
  void horizontal_gradient(const ConstView& coefficients, const View& eastward, const View& northward,
                           const Execution& execution = {});
  /// The transpose of horizontal_gradient().
  void adjoint_horizontal_gradient(const ConstView& eastward, const ConstView& northward, const View& coefficients,
                                   const Execution& execution = {});
};

}  // namespace tesseral
