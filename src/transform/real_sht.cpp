#include "tesseral/real_sht.hpp"

#include "transform/transform_state.hpp"

namespace tesseral {

RealSHT::RealSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : Transform(mesh, grid, spectrum, options, 1) {}

RealSHT::RealSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : RealSHT(serial_mesh(), grid, spectrum, options) {}

void RealSHT::analysis(const ConstView& grid, const View& coefficients, const Execution& execution) {
  state().run(Operation::analysis, {{{"grid", grid}}}, {{{"coefficients", coefficients}}}, execution);
}

void RealSHT::synthesis(const ConstView& coefficients, const View& grid, const Execution& execution) {
  state().run(Operation::synthesis, {{{"grid", grid}}}, {{{"coefficients", coefficients}}}, execution);
}

void RealSHT::adjoint_analysis(const ConstView& coefficients, const View& grid, const Execution& execution) {
  state().run(Operation::adjoint_analysis, {{{"grid", grid}}}, {{{"coefficients", coefficients}}}, execution);
}

void RealSHT::adjoint_synthesis(const ConstView& grid, const View& coefficients, const Execution& execution) {
  state().run(Operation::adjoint_synthesis, {{{"grid", grid}}}, {{{"coefficients", coefficients}}}, execution);
}

}  // namespace tesseral
