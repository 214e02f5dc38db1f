#include "transform/setup.hpp"

#include <cmath>

#include "base/enum_names.hpp"
#include "base/hash.hpp"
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
                           int parts, Terms& terms) {
  Partition partition = given ? *given : Partition(split, extent, parts);
  check_partition(argument, partition, extent, parts);
  terms.add(argument, describe_counts(partition));
  return partition;
}

Layout divide_grid(const Mesh& mesh, const Grid& grid, const TransformOptions& options, Terms& terms) {
  const int rank = mesh.group().rank();
  if (grid.is_reduced()) {
    if (options.latitudes || options.longitudes)
      fail(Status::invalid_argument, "latitudes or longitudes is given, and the grid is ", grid,
           "; a reduced grid takes points");
    std::uint64_t lengths = 0;
    for (Index ring = 0; ring < grid.rings(); ++ring)
      lengths = mix(lengths, static_cast<std::uint64_t>(grid.ring_length(ring)));
    terms.add("the ring lengths, by their hash", lengths);
    return Internals::make<Layout>(
        choose_partition("points", options.points, Split::balanced, grid.points(), mesh.group().size(), terms), rank);
  }
  if (options.points)
    fail(Status::invalid_argument, "points is given, and the grid is ", grid,
         "; a full grid takes latitudes and longitudes");
  return Internals::make<Layout>(
      Layout::Space::grid,
      choose_partition("latitudes", options.latitudes, options.split, grid.rings(), mesh.axes()[0].size, terms),
      choose_partition("longitudes", options.longitudes, options.split, grid.longest_ring(), mesh.axes()[1].size,
                       terms),
      rank);
}

Layout divide_spectrum(const Mesh& mesh, const Spectrum& spectrum, const TransformOptions& options, Terms& terms) {
  const int rank = mesh.group().rank();
  const int height = mesh.axes()[0].size;
  const int width = mesh.axes()[1].size;
  if (options.layout == SpectralLayout::rectangular) {
    return Internals::make<Layout>(
        Layout::Space::coefficients,
        choose_partition("degrees", options.degrees, options.split, spectrum.truncation() + 1, height, terms),
        choose_partition("orders", options.orders, options.split, spectrum.max_order() + 1, width, terms), rank);
  }
  if (options.degrees || options.orders)
    fail(Status::invalid_argument, "degrees or orders is given, and layout is ", options.layout,
         "; only the rectangular layout takes them");
  return options.layout == SpectralLayout::packed ? Layout::packed(spectrum, height * width, rank)
                                                  : Internals::make<Layout>(spectrum, height, width, rank, true);
}

}  // namespace

const char* name(AnalysisMode mode) noexcept { return enum_name(mode, {"exact", "quadrature"}); }
const char* name(SpectralLayout layout) noexcept {
  return enum_name(layout, {"rectangular", "packed", "packed_by_level"});
}
const char* name(InnerProduct product) noexcept { return enum_name(product, {"plain", "both_orders"}); }
const char* name(WindBasis basis) noexcept { return enum_name(basis, {"vorticity_divergence", "spheroidal_toroidal"}); }

Layouts check_transform(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
                        Terms& terms) {
  if (mesh.axes().size() == 2 && (mesh.axes()[0].name == "w" || mesh.axes()[1].name == "h"))
    fail(Status::invalid_argument, "the mesh's axes are ", mesh.axes()[0].name, " and ", mesh.axes()[1].name,
         "; the first divides latitudes, so put h before w, or take submesh({h, w})");
  if (mesh.axes().size() != 2) {
    fail(Status::invalid_argument, "mesh has ", mesh.axes().size(),
         " axes; it must have two, H and W, which submesh() can pick");
  }
  check_real("dtype", options.dtype);
  check_enum("mode", options.mode);
  check_enum("split", options.split);
  check_enum("layout", options.layout);
  check_enum("inner_product", options.inner_product);
  check_enum("basis", options.basis);
  if (!std::isfinite(options.radius) || options.radius <= 0)
    fail(Status::invalid_argument, "radius is ", options.radius, "; it must be positive and finite");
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
  terms.add("layout", options.layout);
  terms.add("inner_product", options.inner_product);
  terms.add("radius", options.radius);
  terms.add("basis", options.basis);
  return {divide_grid(mesh, grid, options, terms), divide_spectrum(mesh, spectrum, options, terms)};
}

}  // namespace tesseral
