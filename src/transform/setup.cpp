#include "transform/setup.hpp"

#include <bit>
#include <cmath>

#include "base/enum_names.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "layout/layout_form.hpp"
#include "layout/partitions.hpp"
#include "layout/rings.hpp"
#include "option_keys.hpp"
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
    if (grid.is_nested())
      fail(Status::invalid_argument, "segments or ownership is given, and the grid is ", grid,
           "; a nested grid is divided into runs of pixels, which points can give");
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
    return rectangular_layout(
        choose_partition("degrees", options.degrees, options.split, spectrum.truncation() + 1, height, terms),
        choose_partition("orders", options.orders, options.split, spectrum.max_order() + 1, width, terms), rank);
  }
  if (options.degrees || options.orders)
    fail(Status::invalid_argument, "degrees or orders is given, and layout is ", options.layout,
         "; only the rectangular layout takes them");
  return options.layout == SpectralLayout::packed ? Layout::packed(spectrum, height * width, rank)
                                                  : layout_by_level(spectrum, height, width, rank);
}

/// Checks the choices, and lists each option as a term. Partitions are listed where they are used.
template <class Options>
void share_options(Options options, Terms& terms) {
  for_each_option(options, [&]<class T>(const char* key, const T& value) {
    if (std::string_view(key) == "threads" || std::string_view(key) == "table_limit") return;
    if constexpr (std::is_enum_v<T>) check_enum(key, value);
    if constexpr (std::is_same_v<T, std::optional<Index>>) {
      terms.add(key, value ? text(*value) : "the default");
    } else if constexpr (std::is_same_v<T, std::optional<std::vector<Segment>>>) {
      terms.add("whether segments is given", value.has_value());
    } else if constexpr (!std::is_same_v<T, std::optional<Partition>>) {
      terms.add(key, value);
    }
  });
}

std::uint64_t fingerprint_of(const Grid& grid) {
  std::uint64_t hash = 0;
  for (const Ring& ring : state_of(grid).rings) {
    hash = mix(hash, static_cast<std::uint64_t>(ring.length));
    if (grid.kind() != GridKind::custom) continue;
    // Adding zero makes -0 equal to 0.
    for (const long double number : {ring.cos, ring.weight, ring.first_longitude})
      hash = mix(hash, std::bit_cast<std::uint64_t>(static_cast<double>(number) + 0.0));
  }
  return hash;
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
  const Axis& h = mesh.axes()[0];
  const Axis& w = mesh.axes()[1];
  terms.add("the mesh", Shape{h.size, w.size});
  terms.add("grid", to_string(grid));
  share_options(grid.options(), terms);
  terms.add("the rings, by their hash", fingerprint_of(grid));
  terms.add("truncation", spectrum.truncation());
  terms.add("max_order", spectrum.max_order());
  share_options(spectrum.options(), terms);
  terms.add("dtype", options.dtype);
  share_options(options, terms);
  if (options.legendre == LegendreMethod::butterfly) terms.add("table_limit", options.table_limit);

  if (!std::isfinite(options.radius) || options.radius <= 0)
    fail(Status::invalid_argument, "radius is ", options.radius, "; it must be positive and finite");
  check_between("threads", options.threads, 0, max_threads);
  check_at_least("workspace_limit", options.workspace_limit.value_or(0), 0);
  check_at_least("table_limit", options.table_limit, 0);
  check_between("expected_fields", options.expected_fields, 0, Index{1} << 58);
  check_between("iterations", options.iterations, 0, 1000, Status::limit_exceeded);
  if (options.iterations > 0 && options.mode != AnalysisMode::quadrature)
    fail(Status::invalid_argument, "iterations is given, and mode is ", options.mode, "; it needs mode quadrature");
  if (options.iterations > 0 && options.short_rings == ShortRings::irfft)
    fail(Status::invalid_argument, "iterations is given, and short_rings is irfft; choose nyquist, or no iterations");
  if (options.mode == AnalysisMode::exact && !needs_least_squares(grid)) check_exact(grid, spectrum);
  if (options.mode == AnalysisMode::interpolant) check_interpolant(grid, spectrum);
}

}  // namespace

const char* name(AnalysisMode mode) noexcept { return enum_name(mode, {"exact", "quadrature", "interpolant"}); }
const char* name(SpectralLayout layout) noexcept {
  return enum_name(layout, {"rectangular", "packed", "packed_by_level"});
}
const char* name(InnerProduct product) noexcept { return enum_name(product, {"plain", "both_orders"}); }
const char* name(WindBasis basis) noexcept { return enum_name(basis, {"vorticity_divergence", "spheroidal_toroidal"}); }
const char* name(Ownership ownership) noexcept { return enum_name(ownership, {"blocks", "equal_regions"}); }
const char* name(ShortRings rule) noexcept { return enum_name(rule, {"fold", "nyquist", "ectrans", "irfft"}); }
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
  identity = static_cast<Index>(mix(hash, static_cast<std::uint64_t>(state_of(*on_grid).owners().fingerprint())) >> 1);
  return {*on_grid, *in_spectrum};
}

}  // namespace tesseral
