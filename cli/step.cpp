#include "step.hpp"

#include <algorithm>

namespace tesseral::cli {
namespace {

/// Calls `visit(dense part, model part)` for parts of one shape that cover an array in both forms.
template <class Visit>
void pair_parts(const Transform& sht, bool on_grid, const View& dense, const View& model, const Visit& visit) {
  if (!on_grid) {
    Shape doubled = dense.shape();
    doubled[-1] *= 2;
    View level_second = model;
    for (int dim = model.ndim() - 1; dim > 1; --dim) level_second = level_second.transposed(dim, dim - 1);
    return visit(View(dense.data(), sht.dtype(), doubled, dense.device()), level_second);
  }
  const Shape owned = sht.grid_layout().block().count;
  const Index length = model.shape()[-1];
  for (Index point = 0; point < owned.elements();) {
    const Index column = point % owned[-1];
    const Index count = std::min(owned[-1] - column, length - point % length);
    const View row = owned.size() == 2 ? dense.select(-2, point / owned[-1]) : dense;
    visit(row.slice(-1, column, count), model.select(0, point / length).slice(-1, point % length, count));
    point += count;
  }
}

}  // namespace

Step::Step(const Transform& sht, Index levels) {
  using enum StepArray::Role;
  const auto add = [&](std::initializer_list<const char*> names, StepArray::Role role, const Shape& leading) {
    for (const char* name : names)
      arrays_.push_back(
          {name, role, leading, role == spectrum ? sht.make_coefficients(leading) : sht.make_grid(leading)});
  };
  add({"vorticity", "divergence"}, spectrum, {1, levels});
  add({"u", "v"}, state, {1, levels});
  add({"grid_vorticity", "grid_divergence"}, extra, {1, levels});
  const bool has_poles = sht.grid().kind() == GridKind::lobatto || sht.grid().kind() == GridKind::equiangular;
  if (!has_poles) add({"u_eastward", "v_eastward"}, extra, {1, levels});
  add({"coefficients"}, spectrum, {2, levels});
  add({"values"}, state, {2, levels});
  add({"eastward", "northward"}, extra, {2, levels});
  add({"surface_coefficients"}, spectrum, {1, 1});
  add({"surface"}, state, {1, 1});
}

Step Step::in_model_arrays(const Transform& sht, Index block_length) const {
  Step model;
  model.blocked_ = true;
  const Index blocks = (sht.grid_layout().block().count.elements() + block_length - 1) / block_length;
  Shape doubled = sht.coefficient_layout().block().stored;
  doubled[-1] *= 2;
  for (const StepArray& array : arrays_) {
    Tensor dense = Tensor::copy_of(array.values);
    Tensor own(array.on_grid() ? Shape{blocks}.concat(array.leading).concat({block_length})
                               : Shape{dense.shape()[0]}.concat(doubled).concat({dense.shape()[1]}),
               sht.dtype());
    pair_parts(sht, array.on_grid(), dense, own, [](const View& from, const View& to) { copy(from, to); });
    model.arrays_.push_back({array.name, array.role, array.leading, Tensor::copy_of(own, array.values.device())});
  }
  return model;
}

void Step::copy_from_model_arrays(const Transform& sht, const Step& model) {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    Tensor dense = Tensor::copy_of(arrays_[i].values);
    Tensor own = Tensor::copy_of(model.arrays_[i].values);
    pair_parts(sht, arrays_[i].on_grid(), dense, own, [](const View& to, const View& from) { copy(from, to); });
    copy(dense, arrays_[i].values);
  }
}

View Step::operator[](const std::string& name) {
  const auto found = std::ranges::find(arrays_, name, &StepArray::name);
  return found != arrays_.end() ? found->values.view() : View();
}

std::vector<FieldSet> Step::sets(const Operation& operation) {
  Step& step = *this;
  const auto extra = [&](const char* name) { return operation.of_analysis ? View() : step[name]; };
  return {Winds{step["vorticity"], step["divergence"], step["u"], step["v"], extra("grid_vorticity"),
                extra("grid_divergence"), extra("u_eastward"), extra("v_eastward"), blocked_},
          Scalars{step["coefficients"], step["values"], extra("eastward"), extra("northward"), blocked_},
          Scalars{.coefficients = step["surface_coefficients"], .values = step["surface"], .blocked = blocked_}};
}

ModelSHT make_step_transform(const Job& job, const SyntheticCase& problem) {
  constexpr Index summed_on_a_level = 8;
  TransformOptions options = job.transform_options(problem.dtype, summed_on_a_level * problem.fields);
  // On the unit sphere, fields and their derivatives are of like size, so none hides another in an inner product.
  options.radius = 1;
  return {job.mesh(), problem.grid, problem.spectrum, options};
}

Index block_length_of(const Job& job) { return job.options().block_length.value_or(32); }

std::string describe_step(const Job& job, const Transform& sht, Index levels) {
  return "A step in blocks of " + std::to_string(block_length_of(job)) + ", each variable with " +
         describe(sht, levels);
}

}  // namespace tesseral::cli
