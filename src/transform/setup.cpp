#include "transform/setup.hpp"

#include "base/enum_names.hpp"
#include "base/view_checks.hpp"
#include "layout/partitions.hpp"

namespace tesseral {
namespace {

void check_exact(const Grid& grid, const Spectrum& spectrum) {
  const char* other_mode = "; mode quadrature computes the plain sum at any truncation";
  if (spectrum.truncation() > grid.max_exact_degree()) {
    fail(Status::limit_exceeded, "truncation is ", spectrum.truncation(), ", and exact analysis on ", grid, " reaches ",
         grid.max_exact_degree(), other_mode);
  }
  const Index top_order = std::min(spectrum.truncation(), spectrum.max_order());
  if (2 * top_order >= grid.longest_ring()) {
    fail(Status::limit_exceeded, "the highest order is ", top_order, ", and exact analysis on ", grid,
         " reaches order ", (grid.longest_ring() - 1) / 2, other_mode);
  }
}

Partition choose_partition(const char* argument, const std::optional<Partition>& given, Split split, Index extent,
                           const Axis& axis, Terms& terms) {
  Partition partition = given ? *given : Partition(split, extent, axis.size);
  check_partition(argument, partition, extent, axis.size);
  terms.add(argument, describe_counts(partition));
  return partition;
}

}  // namespace

const char* name(AnalysisMode mode) noexcept { return enum_name(mode, {"exact", "quadrature"}); }

Layouts check_transform(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
                        Terms& terms) {
  if (mesh.axes().size() != 2) {
    fail(Status::invalid_argument, "mesh has ", mesh.axes().size(),
         " axes; it must have two, H and W, which submesh() can pick");
  }
  check_real("dtype", options.dtype);
  check_enum("mode", options.mode);
  check_enum("split", options.split);
  check_between("threads", options.threads, 0, max_threads);
  check_at_least("workspace_limit", options.workspace_limit, 0);
  check_at_least("table_limit", options.table_limit, 0);
  check_between("expected_fields", options.expected_fields, 0, Index{1} << 58);
  if (options.mode == AnalysisMode::exact) check_exact(grid, spectrum);

  const Axis& h = mesh.axes()[0];
  const Axis& w = mesh.axes()[1];
  terms.add("the mesh", Shape{h.size, w.size});
  terms.add("grid", to_string(grid));
  terms.add("south_first", grid.options().south_first);
  terms.add("first_longitude", grid.options().first_longitude);
  terms.add("truncation", spectrum.truncation());
  terms.add("max_order", spectrum.max_order());
  terms.add("normalization", spectrum.options().normalization);
  terms.add("phase", spectrum.options().phase);
  terms.add("dtype", options.dtype);
  terms.add("mode", options.mode);
  terms.add("split", options.split);
  terms.add("workspace_limit", options.workspace_limit);
  terms.add("expected_fields", options.expected_fields);
  const Partition latitudes = choose_partition("latitudes", options.latitudes, options.split, grid.rings(), h, terms);
  const Partition longitudes =
      choose_partition("longitudes", options.longitudes, options.split, grid.longest_ring(), w, terms);
  const Partition degrees =
      choose_partition("degrees", options.degrees, options.split, spectrum.truncation() + 1, h, terms);
  const Partition orders =
      choose_partition("orders", options.orders, options.split, spectrum.max_order() + 1, w, terms);
  const int rank = mesh.group().rank();
  return {{Layout::Space::grid, latitudes, longitudes, rank}, {Layout::Space::coefficients, degrees, orders, rank}};
}

}  // namespace tesseral
