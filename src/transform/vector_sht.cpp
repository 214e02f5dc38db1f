#include "tesseral/vector_sht.hpp"

#include "transform/transform_state.hpp"

namespace tesseral {
namespace {

template <class GridView, class SpectralView>
SetArguments wind_set(const Transform& transform, const GridView& u, const GridView& v, const SpectralView& vorticity,
                      const SpectralView& divergence) {
  return {SetArguments::Kind::winds,
          wind_spectra(transform.options().basis, {"vorticity", vorticity}, {"divergence", divergence}),
          {CallArray("u", u), CallArray("v", v)}};
}

template <class GridView, class SpectralView>
SetArguments gradient_set(const GridView& eastward, const GridView& northward, const SpectralView& coefficients) {
  return {SetArguments::Kind::gradients,
          {std::nullopt, CallArray("coefficients", coefficients)},
          {CallArray("eastward", eastward), CallArray("northward", northward)}};
}

}  // namespace

VectorSHT::VectorSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : Transform(mesh, grid, spectrum, options, Kind::winds) {}

VectorSHT::VectorSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : VectorSHT(serial_mesh(), grid, spectrum, options) {}

void VectorSHT::analysis(const ConstView& u, const ConstView& v, const View& vorticity, const View& divergence,
                         const Execution& execution) {
  state().run("analysis", Operation::analysis, wind_set(*this, u, v, vorticity, divergence), execution);
}

void VectorSHT::synthesis(const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v,
                          const Execution& execution) {
  state().run("synthesis", Operation::synthesis, wind_set(*this, u, v, vorticity, divergence), execution);
}

void VectorSHT::adjoint_analysis(const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v,
                                 const Execution& execution) {
  state().run("adjoint_analysis", Operation::adjoint_analysis, wind_set(*this, u, v, vorticity, divergence), execution);
}

void VectorSHT::adjoint_synthesis(const ConstView& u, const ConstView& v, const View& vorticity, const View& divergence,
                                  const Execution& execution) {
  state().run("adjoint_synthesis", Operation::adjoint_synthesis, wind_set(*this, u, v, vorticity, divergence),
              execution);
}

void VectorSHT::horizontal_gradient(const ConstView& coefficients, const View& eastward, const View& northward,
                                    const Execution& execution) {
  state().run("horizontal_gradient", Operation::synthesis, gradient_set(eastward, northward, coefficients), execution);
}

void VectorSHT::adjoint_horizontal_gradient(const ConstView& eastward, const ConstView& northward,
                                            const View& coefficients, const Execution& execution) {
  state().run("adjoint_horizontal_gradient", Operation::adjoint_synthesis,
              gradient_set(eastward, northward, coefficients), execution);
}

}  // namespace tesseral
