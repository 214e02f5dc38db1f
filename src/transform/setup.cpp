#include "transform/setup.hpp"

#include <cmath>

#include "base/enum_names.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "layout/partitions.hpp"
#include "layout/rings.hpp"
#include "transform/listed_segments.hpp"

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

void check_interpolant(const Grid& grid, const Spectrum& spectrum) {
  if (grid.options().doubled_equator) fail(Status::invalid_argument, "mode interpolant does not take ", grid);
  if (is_regular(grid) && spectrum.truncation() >= grid.rings()) {
    fail(Status::limit_exceeded, "truncation is ", spectrum.truncation(), ", and mode interpolant on ", grid,
         " reaches ", grid.rings() - 1);
  }
}

Partition choose_partition(const char* argument, const std::optional<Partition>& given, Split split, Index extent,
                           int parts, Terms& terms) {
  Partition partition = given ? *given : Partition(split, extent, parts);
  check_partition(argument, partition, extent, parts);
  terms.add(argument, describe_counts(partition));
  return partition;
}

/// There is none yet if the ranks list their segments.
std::optional<Layout> divide_grid(const Mesh& mesh, const Grid& grid, const TransformOptions& options, Terms& terms) {
  const int rank = mesh.group().rank();
  if (options.segments || options.ownership != Ownership::blocks) {
    if (options.latitudes || options.longitudes || options.points ||
        (options.segments && options.ownership != Ownership::blocks))
      fail(Status::invalid_argument, "the grid is divided twice; give only one of segments, ownership, and the counts ",
           "of latitudes, longitudes or points");
    if (options.segments) {
      check_segments(grid, *options.segments);
      return std::nullopt;
    }
    SegmentTable table(grid);
    for (const std::vector<Segment>& region : equal_regions(grid, mesh.group().size())) table.add_rank(region);
    return segmented_layout(std::move(table), rank);
  }
  if (grid.is_reduced()) {
    if (options.latitudes || options.longitudes)
      fail(Status::invalid_argument, "latitudes or longitudes is given, and the grid is ", grid,
           "; a reduced grid takes points");
    return run_layout(
        grid, choose_partition("points", options.points, Split::balanced, grid.points(), mesh.group().size(), terms),
        rank);
  }
  if (options.points)
    fail(Status::invalid_argument, "points is given, and the grid is ", grid,
         "; a full grid takes latitudes and longitudes");
  const Partition latitudes =
      choose_partition("latitudes", options.latitudes, options.split, grid.rings(), mesh.axes()[0].size, terms);
  const Partition longitudes = choose_partition("longitudes", options.longitudes, options.split, grid.longest_ring(),
                                                mesh.axes()[1].size, terms);
  return block_layout(grid, latitudes, longitudes, rank);
}

Layout divide_spectrum(const Mesh& mesh, const Spectrum& spectrum, const TransformOptions& options, Terms& terms) {
  const int rank = mesh.group().rank();
  const int height = mesh.axes()[0].size;
  const int width = mesh.axes()[1].size;
  if (options.layout == SpectralLayout::rectangular) {
    return Internals::make<Layout>(
        choose_partition("degrees", options.degrees, options.split, spectrum.truncation() + 1, height, terms),
        choose_partition("orders", options.orders, options.split, spectrum.max_order() + 1, width, terms), rank);
  }
  if (options.degrees || options.orders)
    fail(Status::invalid_argument, "degrees or orders is given, and layout is ", options.layout,
         "; only the rectangular layout takes them");
  return options.layout == SpectralLayout::packed ? Layout::packed(spectrum, height * width, rank)
                                                  : Internals::make<Layout>(spectrum, height, width, rank, true);
}

/// Also lists the arguments that the ranks must share.
void check_transform(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options,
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
  check_enum("ownership", options.ownership);
  check_enum("short_rings", options.short_rings);
  check_enum("legendre", options.legendre);
  if (!std::isfinite(options.radius) || options.radius <= 0)
    fail(Status::invalid_argument, "radius is ", options.radius, "; it must be positive and finite");
  check_between("threads", options.threads, 0, max_threads);
  check_at_least("workspace_limit", options.workspace_limit.value_or(0), 0);
  check_at_least("table_limit", options.table_limit, 0);
  check_between("expected_fields", options.expected_fields, 0, Index{1} << 58);
  if (options.mode == AnalysisMode::exact) check_exact(grid, spectrum);
  if (options.mode == AnalysisMode::interpolant) check_interpolant(grid, spectrum);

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
  terms.add("workspace_limit", options.workspace_limit ? text(*options.workspace_limit) : "the default");
  terms.add("expected_fields", options.expected_fields);
  terms.add("layout", options.layout);
  terms.add("inner_product", options.inner_product);
  terms.add("radius", options.radius);
  terms.add("basis", options.basis);
  terms.add("ownership", options.ownership);
  terms.add("whether segments is given", options.segments.has_value());
  terms.add("short_rings", options.short_rings);
  terms.add("legendre", options.legendre);
  if (options.legendre == LegendreMethod::butterfly) terms.add("table_limit", options.table_limit);
  std::uint64_t lengths = 0;
  for (Index ring = 0; ring < grid.rings(); ++ring)
    lengths = mix(lengths, static_cast<std::uint64_t>(grid.ring_length(ring)));
  terms.add("the ring lengths, by their hash", lengths);
}

}  // namespace

const char* name(AnalysisMode mode) noexcept { return enum_name(mode, {"exact", "quadrature", "interpolant"}); }
const char* name(SpectralLayout layout) noexcept {
  return enum_name(layout, {"rectangular", "packed", "packed_by_level"});
}
const char* name(InnerProduct product) noexcept { return enum_name(product, {"plain", "both_orders"}); }
const char* name(WindBasis basis) noexcept { return enum_name(basis, {"vorticity_divergence", "spheroidal_toroidal"}); }
const char* name(Ownership ownership) noexcept { return enum_name(ownership, {"blocks", "equal_regions"}); }
const char* name(ShortRings rule) noexcept { return enum_name(rule, {"fold", "nyquist", "ectrans"}); }
const char* name(LegendreMethod method) noexcept { return enum_name(method, {"direct", "butterfly"}); }

Layouts agree_on_layouts(const char* call, const Mesh& mesh, const Grid& grid, const Spectrum& spectrum,
                         const TransformOptions& options, Index& identity) {
  std::optional<Layout> on_grid;
  std::optional<Layout> in_spectrum;
  std::uint64_t hash = 0;
  agree(mesh.group(), call, [&](Terms& terms) {
    check_transform(mesh, grid, spectrum, options, terms);
    on_grid = divide_grid(mesh, grid, options, terms);
    in_spectrum = divide_spectrum(mesh, spectrum, options, terms);
    hash = terms.hash();
  });
  if (!on_grid) on_grid = gather_segments(call, mesh.group(), grid, *options.segments);
  identity = static_cast<Index>(mix(hash, static_cast<std::uint64_t>(state_of(*on_grid).fingerprint())) >> 1);
  return {std::move(*on_grid), std::move(*in_spectrum)};
}

}  // namespace tesseral
