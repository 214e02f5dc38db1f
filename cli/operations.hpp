#pragma once

#include <array>
#include <optional>

#include "tesseral/detail/dispatch.hpp"
#include "tesseral/tesseral.hpp"

namespace tesseral::cli {

/// One of a transform's four operations.
struct Operation {
  const char* name;
  void (RealSHT::*on_scalars)(const ConstView&, const View&, const Execution&);
  void (VectorSHT::*on_winds)(const ConstView&, const ConstView&, const View&, const View&, const Execution&);
  void (ModelSHT::*on_sets)(const std::vector<FieldSet>&, const Execution&);
  bool to_grid;
  bool of_analysis;  ///< It is analysis, or its adjoint.
};

/// Each operation is followed by its adjoint.
inline constexpr std::array<Operation, 4> operations{{
    {"analysis", &RealSHT::analysis, &VectorSHT::analysis, &ModelSHT::analysis, false, true},
    {"adjoint_analysis", &RealSHT::adjoint_analysis, &VectorSHT::adjoint_analysis, &ModelSHT::adjoint_analysis, true,
     true},
    {"synthesis", &RealSHT::synthesis, &VectorSHT::synthesis, &ModelSHT::synthesis, true, false},
    {"adjoint_synthesis", &RealSHT::adjoint_synthesis, &VectorSHT::adjoint_synthesis, &ModelSHT::adjoint_synthesis,
     false, false},
}};
inline constexpr const Operation& analysis = operations[0];
inline constexpr const Operation& synthesis = operations[2];

/// A transform of scalars or of winds, on arrays [component, field, ...].
class AnyTransform {
 public:
  AnyTransform(bool winds, const Mesh& mesh, const Grid& grid, const Spectrum& spectrum,
               const TransformOptions& options) {
    if (winds) {
      winds_.emplace(mesh, grid, spectrum, options);
    } else {
      scalars_.emplace(mesh, grid, spectrum, options);
    }
  }

  const Transform& operator*() const { return winds_ ? static_cast<const Transform&>(*winds_) : *scalars_; }
  const Transform* operator->() const { return &**this; }
  Index components() const { return winds_ ? 2 : 1; }

  void run(const Operation& operation, const ConstView& input, const View& output, const Execution& execution = {}) {
    if (!winds_) return (*scalars_.*operation.on_scalars)(input, output, execution);
    (*winds_.*operation.on_winds)(input.select(0, 0), input.select(0, 1), output.select(0, 0), output.select(0, 1),
                                  execution);
  }

 private:
  std::optional<RealSHT> scalars_;
  std::optional<VectorSHT> winds_;
};

/// The relative error that the library promises on white noise.
inline double accuracy_bound(const Transform& sht) {
  return by_precision(sht.dtype(), 1e-6, sht.spectrum().truncation() <= 2047 ? 1e-12 : 1e-11);
}

/// Whether analysis goes past the plain sum's reach on a regular grid.
inline bool needs_resampling(const Transform& sht) {
  const GridKind kind = sht.grid().kind();
  return (kind == GridKind::equiangular || kind == GridKind::cell_centered) &&
         2 * sht.spectrum().truncation() >= sht.grid().rings();
}

/// Whether analysis goes on from the plain sum, by iterations or to a least-squares fit.
inline bool iterates(const Transform& sht) {
  const bool fits = sht.options().mode == AnalysisMode::exact && sht.grid().kind() == GridKind::healpix;
  return fits || sht.options().iterations > 0;
}

/// Whether analysis undoes synthesis.
inline bool is_exact(const Transform& sht) {
  if (sht.options().mode == AnalysisMode::exact) return true;
  if (sht.grid().kind() == GridKind::healpix) return false;
  const Spectrum& spectrum = sht.spectrum();
  return !needs_resampling(sht) && spectrum.truncation() <= sht.grid().max_exact_degree() &&
         2 * std::min(spectrum.truncation(), spectrum.max_order()) < sht.grid().longest_ring();
}

}  // namespace tesseral::cli
