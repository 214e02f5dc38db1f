#include "tesseral/real_sht.hpp"

#include "transform/transform_state.hpp"

namespace tesseral {
namespace {

template <class GridView, class SpectralView>
SetArguments scalar_set(const GridView& grid, const SpectralView& coefficients) {
  return {SetArguments::Kind::scalars, {CallArray("coefficients", coefficients)}, {CallArray("grid", grid)}};
}

}  // namespace

RealSHT::RealSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : Transform(mesh, grid, spectrum, options, Kind::scalars) {}

RealSHT::RealSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : RealSHT(serial_mesh(), grid, spectrum, options) {}

void RealSHT::analysis(const ConstView& grid, const View& coefficients, const Execution& execution) {
  state().run("analysis", Operation::analysis, scalar_set(grid, coefficients), execution);
}

void RealSHT::synthesis(const ConstView& coefficients, const View& grid, const Execution& execution) {
  state().run("synthesis", Operation::synthesis, scalar_set(grid, coefficients), execution);
}

void RealSHT::adjoint_analysis(const ConstView& coefficients, const View& grid, const Execution& execution) {
  state().run("adjoint_analysis", Operation::adjoint_analysis, scalar_set(grid, coefficients), execution);
}

void RealSHT::adjoint_synthesis(const ConstView& grid, const View& coefficients, const Execution& execution) {
  state().run("adjoint_synthesis", Operation::adjoint_synthesis, scalar_set(grid, coefficients), execution);
}

}  // namespace tesseral
