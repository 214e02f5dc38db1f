#include "transform/set_checks.hpp"

#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "transform/blocks.hpp"

namespace tesseral {
namespace {

void require(const std::optional<CallArray>& array, const char* name, const char* reason) {
  if (!array) fail(Status::invalid_argument, name, " is missing; ", reason);
}

Range address_range(const ConstView& view) {
  const auto first = static_cast<Index>(reinterpret_cast<std::uintptr_t>(view.data()));
  Range bytes{first, first + size_of(view.dtype())};
  for (int dim = 0; dim < view.ndim(); ++dim) {
    if (view.shape()[dim] == 0) return {};
    const Index reach = (view.shape()[dim] - 1) * view.strides()[dim] * size_of(view.dtype());
    (reach < 0 ? bytes.begin : bytes.end) += reach;
  }
  return bytes;
}

/// What all ranks must agree on, for any number of sets.
struct Fingerprints {
  void add(const SetArguments& set, const SetSize& size, const Shape& leading) {
    const auto take = [](std::uint64_t& hash, Index number) { hash = mix(hash, static_cast<std::uint64_t>(number)); };
    for (const Index number : {static_cast<Index>(set.kind), size.per_field.scalars, size.per_field.eastward,
                               Index{set.spectra_on_grid[0].has_value()}})
      take(arrays, number);
    take(shapes, leading.size());
    for (const Index extent : leading) take(shapes, extent);
    take(owners, std::ssize(set.owners));
    for (const int owner : set.owners) take(owners, owner);
  }

  std::uint64_t arrays = 0;
  std::uint64_t shapes = 0;
  std::uint64_t owners = 0;
};

}  // namespace

SetChecker::SetChecker(const Mesh& mesh, const Problem& problem, const Layouts& layouts, WindBasis basis)
    : mesh_(mesh),
      problem_(problem),
      layouts_(layouts),
      basis_(basis),
      grid_block_(layouts.grid.block()),
      coefficient_block_(layouts.coefficients.block()) {
  sizes_.reserve(1);
  extents_.reserve(4);
}

std::span<const SetSize> SetChecker::check(Operation operation, std::span<const SetArguments> sets, Terms& terms) {
  sizes_.clear();
  extents_.clear();
  Fingerprints prints;
  Shape leading;
  for (const SetArguments& set : sets) {
    try {
      const SeriesCounts per_field = count_series(operation, set);
      leading = check_grid_arrays(set);
      check_spectra(set, leading);
      list_extents(direction_of(operation), set);
      sizes_.push_back({per_field, leading.elements(), leading.size() > 0 ? leading[-1] : 1, set.owners});
    } catch (const Error& error) {
      if (!set.number) throw;
      fail(error.status(), "set ", *set.number, ": ", error.what());
    }
    prints.add(set, sizes_.back(), leading);
  }
  check_outputs_are_apart();
  terms.add("the number of sets", sets.size());
  terms.add("the sets' kinds and optional arrays, by their hash", prints.arrays);
  terms.add(sets.size() == 1 ? "the leading dimensions" : "the last set's leading dimensions", leading);
  terms.add("the sets' leading dimensions, by their hash", prints.shapes);
  terms.add("the owners of the levels, by their hash", prints.owners);
  return sizes_;
}

void SetChecker::check_workspace(const Execution& execution, Index needed_bytes) const {
  if (execution.workspace_bytes < needed_bytes) {
    fail(Status::invalid_argument, "workspace_bytes is ", execution.workspace_bytes, "; this call needs ",
         needed_bytes);
  }
  const Device device = mesh_.group().device();
  const std::uintptr_t alignment = device.is_cpu() ? 64 : 256;
  if (reinterpret_cast<std::uintptr_t>(execution.workspace) % alignment != 0)
    fail(Status::invalid_argument, "workspace is misaligned; it must start on a multiple of ", alignment, " bytes");
  const ConstView workspace(execution.workspace, DType::f32, {needed_bytes / size_of(DType::f32)}, device);
  check_argument(mesh_.group(), "workspace", workspace, DType::f32);
  for (const Extent& extent : extents_) check_disjoint("workspace", workspace, extent.array->name, *extent.array->view);
}

SeriesCounts SetChecker::count_series(Operation operation, const SetArguments& set) const {
  const char* both = "a set has both derivatives or neither";
  SeriesCounts series;
  if (set.kind == SetArguments::Kind::scalars) {
    require(set.values[0], "values", "every set of scalars has them");
    if (set.eastward[0]) require(set.northward, "northward", both);
    if (set.northward) require(set.eastward[0], "eastward", both);
    const Index derivatives = set.northward ? 1 : 0;
    series = {.scalars = 1, .northward = derivatives, .eastward = derivatives};
  } else {
    require(set.values[0], "u", "every set of winds has it");
    require(set.values[1], "v", "every set of winds has it");
    if (set.eastward[0]) require(set.eastward[1], "v_eastward", both);
    if (set.eastward[1]) require(set.eastward[0], "u_eastward", both);
    series = {.scalars = (set.spectra_on_grid[0] ? 1 : 0) + (set.spectra_on_grid[1] ? 1 : 0),
              .wind_pairs = 1,
              .eastward = set.eastward[0] ? 2 : 0};
    if (series.eastward > 0 && problem_.has_poles())
      fail(Status::invalid_argument, "u_eastward is given, and is infinite on the poles of ", problem_.grid);
    if (series.scalars > 0 && basis_ != WindBasis::vorticity_divergence)
      fail(Status::invalid_argument, "grid_vorticity or grid_divergence is given, and basis is ", basis_);
  }
  const bool has_extras = series.on_grid() > (set.kind == SetArguments::Kind::scalars ? 1 : 2);
  if (has_extras && (operation == Operation::analysis || operation == Operation::adjoint_analysis))
    fail(Status::invalid_argument, "it has derivatives, grid_vorticity or grid_divergence; only synthesis and ",
         "adjoint_synthesis take them");
  return series;
}

/// Returns the leading dimensions.
Shape SetChecker::check_grid_arrays(const SetArguments& set) const {
  const CallArray& first = *set.values[0];
  check_argument(mesh_.group(), first.name, *first.view, problem_.dtype);
  const Shape leading =
      set.blocked ? leading_of_blocked(first) : check_trailing_shape(first.name, *first.view, grid_block_.stored);
  set.for_each_grid_array([&](const CallArray& array) {
    if (&array == &first) return;
    check_argument(mesh_.group(), array.name, *array.view, problem_.dtype);
    check_shape(array.name, *array.view, first.view->shape());
  });
  return leading;
}

Shape SetChecker::leading_of_blocked(const CallArray& array) const {
  const Shape& shape = array.view->shape();
  const Index points = grid_block_.count.elements();
  if (shape.size() < 2 || shape[0] * shape[-1] < points) {
    fail(Status::shape_mismatch, array.name, " has shape ", shape,
         "; a blocked array is [blocks, ..., block length], with room for the rank's ", points, " points");
  }
  return Shape(std::span(shape.begin() + 1, shape.end() - 1));
}

Index SetChecker::count_own_levels(const SetArguments& set, const Shape& leading) const {
  if (!layouts_.coefficients.divides_levels())
    fail(Status::invalid_argument, "owners is given; only the layout packed_by_level takes it");
  if (std::ssize(set.owners) != leading[-1]) {
    fail(Status::shape_mismatch, "owners has ", set.owners.size(), " entries; it must have one for each of the ",
         leading[-1], " levels");
  }
  const int width = mesh_.axes()[1].size;
  for (const int owner : set.owners) check_between("an owner's column of the mesh", owner, 0, width - 1);
  return std::ranges::count(set.owners, mesh_.group().rank() % width);
}

void SetChecker::check_spectra(const SetArguments& set, const Shape& leading) const {
  Shape own = own_leading(layouts_.coefficients, leading);
  if (!set.owners.empty()) {
    const Index levels = count_own_levels(set, leading);
    own[-1] = levels;
  }
  const bool holds_levels = !layouts_.coefficients.divides_levels() || own[-1] > 0;
  const char* reason = "only a rank that holds none of its levels may leave it out";
  if (holds_levels && set.kind == SetArguments::Kind::scalars) require(set.spectra[0], "coefficients", reason);
  if (holds_levels && set.kind == SetArguments::Kind::winds) {
    require(set.spectra[0], "vorticity", reason);
    require(set.spectra[1], "divergence", reason);
  }
  set.for_each_spectrum([&](const CallArray& array) {
    const bool is_real = set.takes_real_spectra && array.view->dtype() == problem_.dtype;
    check_argument(mesh_.group(), array.name, *array.view, is_real ? problem_.dtype : complex_of(problem_.dtype));
    check_shape(array.name, *array.view, shape_of_spectra(array.view->dtype(), own, coefficient_block_.stored));
  });
}

void SetChecker::list_extents(Direction direction, const SetArguments& set) {
  const auto list = [&](const CallArray& array, bool is_output) {
    if (is_output && array.writable == nullptr)
      fail(Status::invalid_argument, array.name, " is read-only, and this call writes it");
    if (is_output) check_writable(array.name, *array.view);
    extents_.push_back({&array, set.number, is_output, address_range(*array.view)});
  };
  set.for_each_grid_array([&](const CallArray& array) { list(array, direction == Direction::to_grid); });
  set.for_each_spectrum([&](const CallArray& array) { list(array, direction == Direction::to_coefficients); });
}

void SetChecker::check_outputs_are_apart() const {
  for (const Extent& output : extents_) {
    if (!output.is_output) continue;
    for (const Extent& other : extents_) {
      const bool was_compared = other.is_output && &other <= &output;
      if (was_compared || output.bytes.intersect(other.bytes).empty()) continue;
      try {
        check_disjoint(output.array->name, *output.array->view, other.array->name, *other.array->view);
      } catch (const Error& error) {
        if (!output.set || !other.set) throw;
        fail(error.status(), "sets ", *output.set, " and ", *other.set, ": ", error.what());
      }
    }
  }
}

}  // namespace tesseral
