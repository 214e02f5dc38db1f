#pragma once

#include "tesseral/transform.hpp"

namespace tesseral {

/// The spherical harmonic transform of real fields, distributed over an H x W mesh.
///
/// By default, grid fields are [..., lat, lon], with lat divided over H and lon over W. Coefficients are complex [...,
/// l, m], with l over H and m over W. Both have the same leading dimensions. The calls are collective, and fail as
/// Transform says.
///
///     RealSHT sht(mesh, Grid::gauss(64, 128), Spectrum::triangular(42));
///     Tensor x = sht.make_grid({levels}), a = sht.make_coefficients({levels});
///     sht.analysis(x, a);
class TESSERAL_API RealSHT : public Transform {
 public:
  /// Collective over `mesh`, whose first axis is H and whose second is W.
  RealSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});
  /// A serial transform on the CPU.
  RealSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});

  /// Projects grid fields onto the harmonics.
  void analysis(const ConstView& grid, const View& coefficients, const Execution& execution = {});
  /// Sums the harmonics at the grid's points.
  void synthesis(const ConstView& coefficients, const View& grid, const Execution& execution = {});
  /// The transpose of analysis: it turns a gradient with respect to the coefficients into one for the grid.
  void adjoint_analysis(const ConstView& coefficients, const View& grid, const Execution& execution = {});
  /// The transpose of synthesis: it turns a gradient with respect to the grid into one for the coefficients.
  void adjoint_synthesis(const ConstView& grid, const View& coefficients, const Execution& execution = {});
};

}  // namespace tesseral
