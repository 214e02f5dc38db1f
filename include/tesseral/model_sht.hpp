#pragma once

#include "tesseral/field_sets.hpp"
#include "tesseral/transform.hpp"

namespace tesseral {

/// The transforms of a model's whole step: winds and scalars from any arrays, with their derivatives, in one call.
///
/// All sets go through the same exchanges, and each array is used where it lies. All ranks list the same kinds of sets,
/// with the same optional grid arrays, leading dimensions and owners. Strides, blocks and forms of spectra may differ.
/// The calls are collective, and fail as Transform says.
///
///     ModelSHT sht(mesh, Grid::octahedral(320), Spectrum::triangular(319), {.ownership = Ownership::equal_regions});
///     sht.synthesis({Winds{.vorticity = vorticity, .divergence = divergence, .u = u, .v = v},
///                    Scalars{.coefficients = spectra, .values = t, .eastward = t_x, .northward = t_y}});
class TESSERAL_API ModelSHT : public Transform {
 public:
  /// Collective over `mesh`, whose first axis is H and whose second is W.
  ModelSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});
  /// A serial transform on the CPU.
  ModelSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});

  /// From values and winds to their spectra. It refuses the optional grid arrays, as its adjoint does.
  void analysis(const std::vector<FieldSet>& sets, const Execution& execution = {});
  /// From the spectra to every grid array that the sets have.
  void synthesis(const std::vector<FieldSet>& sets, const Execution& execution = {});
  /// The transpose of analysis, from the spectra to values and winds.
  void adjoint_analysis(const std::vector<FieldSet>& sets, const Execution& execution = {});
  /// The transpose of synthesis. Each spectrum gets the sum of what its grid arrays give.
  void adjoint_synthesis(const std::vector<FieldSet>& sets, const Execution& execution = {});
};

}  // namespace tesseral
