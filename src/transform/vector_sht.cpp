#include "tesseral/vector_sht.hpp"

#include "transform/transform_state.hpp"

namespace tesseral {
namespace {

Arguments winds(const ConstView& u, const ConstView& v) { return {{{"u", u}, {"v", v}}}; }

/// The pipeline takes the rotational part first.
Arguments spectra(const Transform& transform, const ConstView& first, const ConstView& second) {
  if (transform.options().basis == WindBasis::spheroidal_toroidal)
    return {{{"toroidal", second}, {"spheroidal", first}}};
  return {{{"vorticity", first}, {"divergence", second}}};
}

}  // namespace

VectorSHT::VectorSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : Transform(mesh, grid, spectrum, options, 2) {}

VectorSHT::VectorSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : VectorSHT(serial_mesh(), grid, spectrum, options) {}

void VectorSHT::analysis(const ConstView& u, const ConstView& v, const View& vorticity, const View& divergence,
                         const Execution& execution) {
  state().run(Operation::analysis, winds(u, v), spectra(*this, vorticity, divergence), execution);
}

void VectorSHT::synthesis(const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v,
                          const Execution& execution) {
  state().run(Operation::synthesis, winds(u, v), spectra(*this, vorticity, divergence), execution);
}

void VectorSHT::adjoint_analysis(const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v,
                                 const Execution& execution) {
  state().run(Operation::adjoint_analysis, winds(u, v), spectra(*this, vorticity, divergence), execution);
}

void VectorSHT::adjoint_synthesis(const ConstView& u, const ConstView& v, const View& vorticity, const View& divergence,
                                  const Execution& execution) {
  state().run(Operation::adjoint_synthesis, winds(u, v), spectra(*this, vorticity, divergence), execution);
}

void VectorSHT::horizontal_gradient(const ConstView& coefficients, const View& eastward, const View& northward,
                                    const Execution& execution) {
  state().run(Operation::horizontal_gradient, {{{"eastward", eastward}, {"northward", northward}}},
              {{{}, {"coefficients", coefficients}}}, execution);
}

void VectorSHT::adjoint_horizontal_gradient(const ConstView& eastward, const ConstView& northward,
                                            const View& coefficients, const Execution& execution) {
  state().run(Operation::adjoint_horizontal_gradient, {{{"eastward", eastward}, {"northward", northward}}},
              {{{}, {"coefficients", coefficients}}}, execution);
}

}  // namespace tesseral
