#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

template <class Body>
tesseral_status run(const char* name, CallKind kind, tesseral_spectral_operators* operators, const Body& body) {
  return guarded([&] {
    tesseral_spectral_operators& handle = required("operators", operators);
    body(handle.value, Call(name, handle.group, kind));
  });
}

}  // namespace

tesseral_status tesseral_spectral_operators_create(const tesseral_transform* transform,
                                                   tesseral_spectral_operators** operators) {
  return constructing(operators, [&] {
    const Transform& source = required("transform", transform).common();
    const Group& group = source.mesh().group();
    auto result = Call("SpectralOperators", group, CallKind::setup).result("operators", operators);
    result.fill(SpectralOperators(source), group);
  });
}

void tesseral_spectral_operators_destroy(tesseral_spectral_operators* operators) { delete operators; }

tesseral_status tesseral_laplacian(tesseral_spectral_operators* operators, const tesseral_view* input,
                                   const tesseral_view* output, void* stream) {
  return run("laplacian", CallKind::local, operators, [&](SpectralOperators& own, const Call& call) {
    own.laplacian(call.view("input", input), call.view("output", output), {stream});
  });
}

tesseral_status tesseral_inverse_laplacian(tesseral_spectral_operators* operators, const tesseral_view* input,
                                           const tesseral_view* output, void* stream) {
  return run("inverse_laplacian", CallKind::local, operators, [&](SpectralOperators& own, const Call& call) {
    own.inverse_laplacian(call.view("input", input), call.view("output", output), {stream});
  });
}

tesseral_status tesseral_scale_by_degree(tesseral_spectral_operators* operators, int64_t degrees, const double* factors,
                                         const tesseral_view* input, const tesseral_view* output, void* stream) {
  return run("scale_by_degree", CallKind::local, operators, [&](SpectralOperators& own, const Call& call) {
    own.scale_by_degree(required_array("factors", factors, degrees), call.view("input", input),
                        call.view("output", output), {stream});
  });
}

tesseral_status tesseral_change_truncation(tesseral_spectral_operators* operators, const tesseral_view* input,
                                           const tesseral_spectral_operators* target, const tesseral_view* output,
                                           void* stream) {
  return run("change_truncation", CallKind::step, operators, [&](SpectralOperators& own, const Call& call) {
    call.read([&] { required("target", target); });
    own.change_truncation(call.view("input", input), target->value, call.view("output", output), {stream});
  });
}

tesseral_status tesseral_power_spectrum(tesseral_spectral_operators* operators, const tesseral_view* coefficients,
                                        const tesseral_view* power, void* stream) {
  return run("power_spectrum", CallKind::step, operators, [&](SpectralOperators& own, const Call& call) {
    own.power_spectrum(call.view("coefficients", coefficients), call.view("power", power), {stream});
  });
}

tesseral_status tesseral_cross_spectrum(tesseral_spectral_operators* operators, const tesseral_view* first,
                                        const tesseral_view* second, const tesseral_view* power, void* stream) {
  return run("cross_spectrum", CallKind::step, operators, [&](SpectralOperators& own, const Call& call) {
    own.cross_spectrum(call.view("first", first), call.view("second", second), call.view("power", power), {stream});
  });
}

tesseral_status tesseral_kinetic_energy_spectrum(tesseral_spectral_operators* operators, const tesseral_view* vorticity,
                                                 const tesseral_view* divergence, const tesseral_view* energy,
                                                 void* stream) {
  return run("kinetic_energy_spectrum", CallKind::step, operators, [&](SpectralOperators& own, const Call& call) {
    own.kinetic_energy_spectrum(call.view("vorticity", vorticity), call.view("divergence", divergence),
                                call.view("energy", energy), {stream});
  });
}

tesseral_status tesseral_norm(tesseral_spectral_operators* operators, const tesseral_view* coefficients,
                              const tesseral_view* norms, void* stream) {
  return run("norm", CallKind::step, operators, [&](SpectralOperators& own, const Call& call) {
    own.norm(call.view("coefficients", coefficients), call.view("norms", norms), {stream});
  });
}

tesseral_status tesseral_weighted_norm(tesseral_spectral_operators* operators, int64_t degrees, const double* weights,
                                       const tesseral_view* coefficients, const tesseral_view* norms, void* stream) {
  return run("weighted_norm", CallKind::step, operators, [&](SpectralOperators& own, const Call& call) {
    own.weighted_norm(required_array("weights", weights, degrees), call.view("coefficients", coefficients),
                      call.view("norms", norms), {stream});
  });
}
