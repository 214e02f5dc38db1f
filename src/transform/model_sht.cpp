#include "tesseral/model_sht.hpp"

#include "base/internals.hpp"
#include "tesseral/detail/bindings.hpp"
#include "transform/transform_state.hpp"

namespace tesseral {
namespace {

std::optional<CallArray> if_given(const char* name, const SetView& array) {
  const auto named = [name](const auto& view) {
    return view.present() ? std::optional(CallArray(name, view)) : std::nullopt;
  };
  return std::visit(named, Internals::value(array));
}

SetArguments arguments_of(const Scalars& set, WindBasis /*basis*/) {
  return {.kind = SetArguments::Kind::scalars,
          .spectra = {if_given("coefficients", set.coefficients)},
          .values = {if_given("values", set.values)},
          .eastward = {if_given("eastward", set.eastward)},
          .northward = if_given("northward", set.northward),
          .blocked = set.blocked,
          .owners = set.owners,
          .accumulates = set.accumulates};
}

SetArguments arguments_of(const Winds& set, WindBasis basis) {
  SetArguments::Components spectra{if_given("vorticity", set.vorticity), if_given("divergence", set.divergence)};
  if (spectra[0] && spectra[1]) spectra = wind_spectra(basis, *spectra[0], *spectra[1]);
  return {.kind = SetArguments::Kind::winds,
          .spectra = spectra,
          .values = {if_given("u", set.u), if_given("v", set.v)},
          .spectra_on_grid = {if_given("grid_vorticity", set.grid_vorticity),
                              if_given("grid_divergence", set.grid_divergence)},
          .eastward = {if_given("u_eastward", set.u_eastward), if_given("v_eastward", set.v_eastward)},
          .blocked = set.blocked,
          .owners = set.owners,
          .accumulates = set.accumulates};
}

std::span<const SetArguments> read_sets(const Transform& transform, const char* call, const std::vector<FieldSet>& sets,
                                        std::vector<SetArguments>& arguments) {
  try {
    check_between("the number of sets", std::ssize(sets), 0, max_field_sets, Status::limit_exceeded);
    arguments.clear();
    for (const FieldSet& set : sets) {
      SetArguments& read = arguments.emplace_back(
          std::visit([&](const auto& one) { return arguments_of(one, transform.options().basis); }, set));
      read.takes_real_spectra = true;
      read.number = &set - sets.data();
    }
    return arguments;
  } catch (const std::exception&) {
    detail::fail_call(transform.mesh().group(), call, current_error(), detail::CallKind::step);
  }
}

}  // namespace

ModelSHT::ModelSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : Transform(mesh, grid, spectrum, options, Kind::model) {}

ModelSHT::ModelSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options)
    : ModelSHT(serial_mesh(), grid, spectrum, options) {}

void ModelSHT::analysis(const std::vector<FieldSet>& sets, const Execution& execution) {
  state().run("analysis", Operation::analysis, read_sets(*this, "analysis", sets, state().model_sets), execution);
}

void ModelSHT::synthesis(const std::vector<FieldSet>& sets, const Execution& execution) {
  state().run("synthesis", Operation::synthesis, read_sets(*this, "synthesis", sets, state().model_sets), execution);
}

void detail::synthesis_with_visitor(ModelSHT& transform, const std::vector<FieldSet>& sets, const OrderVisitor& visitor,
                                    const Execution& execution) {
  constexpr const char* call = "synthesis with a visitor";
  auto& state = state_of(static_cast<Transform&>(transform));
  state.run(call, Operation::synthesis, read_sets(transform, call, sets, state.model_sets), execution, &visitor);
}

void ModelSHT::adjoint_analysis(const std::vector<FieldSet>& sets, const Execution& execution) {
  state().run("adjoint_analysis", Operation::adjoint_analysis,
              read_sets(*this, "adjoint_analysis", sets, state().model_sets), execution);
}

void ModelSHT::adjoint_synthesis(const std::vector<FieldSet>& sets, const Execution& execution) {
  state().run("adjoint_synthesis", Operation::adjoint_synthesis,
              read_sets(*this, "adjoint_synthesis", sets, state().model_sets), execution);
}

}  // namespace tesseral
