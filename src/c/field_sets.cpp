#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

/// Makes a set one of this kind, and keeps the memory of its owners.
template <class Kind>
Kind& set_of_kind(FieldSet& set) {
  std::vector<int> owners = std::visit([](auto& old) { return std::move(old.owners); }, set);
  return set.emplace<Kind>(Kind{.owners = std::move(owners)});
}

void read_set(const tesseral_field_set& given, FieldSet& set) {
  const auto is_given = [](const tesseral_view& view) { return view.data != nullptr || view.ndim != 0; };
  const auto finish = [&](auto& typed) {
    const std::span owners = required_array("owners", given.owners, given.owner_count);
    typed.owners.assign(owners.begin(), owners.end());
    typed.blocked = given.blocked != 0;
    typed.accumulates = given.accumulates != 0;
  };
  if (choice<int>("a set's kind", given.kind, 2) == TESSERAL_SCALARS) {
    if (is_given(given.spectra[1]) || is_given(given.values[1]) || is_given(given.eastward[1]) ||
        is_given(given.grid_vorticity) || is_given(given.grid_divergence))
      fail(Status::invalid_argument,
           "a set of scalars has a second component, grid_vorticity or grid_divergence; only winds have them");
    auto& scalars = set_of_kind<Scalars>(set);
    scalars.coefficients = read_view("coefficients", given.spectra[0]);
    scalars.values = read_view("values", given.values[0]);
    scalars.eastward = read_view("eastward", given.eastward[0]);
    scalars.northward = read_view("northward", given.northward);
    return finish(scalars);
  }
  if (is_given(given.northward)) fail(Status::invalid_argument, "a set of winds has northward; only scalars have it");
  auto& winds = set_of_kind<Winds>(set);
  winds.vorticity = read_view("vorticity", given.spectra[0]);
  winds.divergence = read_view("divergence", given.spectra[1]);
  winds.u = read_view("u", given.values[0]);
  winds.v = read_view("v", given.values[1]);
  winds.grid_vorticity = read_view("grid_vorticity", given.grid_vorticity);
  winds.grid_divergence = read_view("grid_divergence", given.grid_divergence);
  winds.u_eastward = read_view("u_eastward", given.eastward[0]);
  winds.v_eastward = read_view("v_eastward", given.eastward[1]);
  finish(winds);
}

tesseral_status run_step(const char* name, void (ModelSHT::*operation)(const std::vector<FieldSet>&, const Execution&),
                         tesseral_transform* transform, Index count, const tesseral_field_set* sets, void* stream) {
  return guarded([&] {
    const Call call(name, required("the transform", transform).common().mesh().group(), CallKind::step);
    ModelSHT& model = call.read([&]() -> ModelSHT& {
      check_between("the number of sets", count, 0, max_field_sets, Status::limit_exceeded);
      const std::span given = required_array("sets", sets, count);
      transform->sets.resize(given.size());
      for (std::size_t i = 0; i < given.size(); ++i) read_set(given[i], transform->sets[i]);
      return transform_as<ModelSHT>(*transform);
    });
    (model.*operation)(transform->sets, {stream});
  });
}

}  // namespace

tesseral_status tesseral_model_analysis(tesseral_transform* model, int64_t count, const tesseral_field_set* sets,
                                        void* stream) {
  return run_step("analysis", &ModelSHT::analysis, model, count, sets, stream);
}

tesseral_status tesseral_model_synthesis(tesseral_transform* model, int64_t count, const tesseral_field_set* sets,
                                         void* stream) {
  return run_step("synthesis", &ModelSHT::synthesis, model, count, sets, stream);
}

tesseral_status tesseral_model_adjoint_analysis(tesseral_transform* model, int64_t count,
                                                const tesseral_field_set* sets, void* stream) {
  return run_step("adjoint_analysis", &ModelSHT::adjoint_analysis, model, count, sets, stream);
}

tesseral_status tesseral_model_adjoint_synthesis(tesseral_transform* model, int64_t count,
                                                 const tesseral_field_set* sets, void* stream) {
  return run_step("adjoint_synthesis", &ModelSHT::adjoint_synthesis, model, count, sets, stream);
}
