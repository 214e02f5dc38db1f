#pragma once

#include <cmath>
#include <numeric>

#include "mpi/world.hpp"
#include "support/draws.hpp"

// What the property tests draw, and the checks that they share.

namespace test {

/// Rings near equally spaced ones. Some mirror each other, some lie on a pole, and many have one length.
inline ts::Grid draw_custom_grid(Draw& draw) {
  const Index rings = draw.size(1, 24);
  const Index usual_length = draw.between(1, 3 * rings);
  Numbers latitudes;
  Numbers longitudes;
  std::vector<Index> lengths;
  for (Index ring = 0; ring < rings; ++ring) {
    const Index eighths = 8 * ring + (draw.one_in(2) ? 4 : draw.between(0, 8));
    latitudes.push_back(90 - 22.5 * static_cast<double>(eighths) / static_cast<double>(rings));
    longitudes.push_back(draw.one_in(2) ? 0 : static_cast<double>(draw.between(-3600, 3600)) / 10);
    lengths.push_back(draw.one_in(3) ? draw.between(1, 3 * rings) : usual_length);
  }
  if (draw.one_in(2)) std::ranges::reverse(latitudes);
  return ts::Grid::from_rings(latitudes, lengths, longitudes);
}

/// The butterfly folds only on many rings. Few points on each keep those quick.
inline ts::Grid draw_grid(Draw& draw, bool is_tall) {
  const ts::GridOptions options{draw.one_in(2),
                                draw.one_in(2) ? 0 : static_cast<double>(draw.between(-3600, 3600)) / 10};
  if (is_tall) return {draw.among(all_kinds), draw.between(300, 500), draw.between(5, 8), options};
  if (draw.one_in(8)) return ts::Grid::octahedral(draw.size(1, 12), options);
  if (draw.one_in(12)) return ts::Grid::healpix(draw.size(1, 7));
  if (draw.one_in(12)) return ts::Grid::healpix(Index{1} << draw.size(0, 3), ts::PixelOrder::nested);
  if (draw.one_in(8)) return draw_custom_grid(draw);
  const Index rings = draw.size(2, draw.one_in(20) ? 100 : 24);
  if (!draw.one_in(6)) return {draw.among(all_kinds), rings, draw.between(1, 3 * rings), options};
  std::vector<Index> lengths(rings);
  for (Index ring = 0; 2 * ring < rings; ++ring) lengths[ring] = lengths[rings - 1 - ring] = draw.between(1, 3 * rings);
  return ts::Grid::reduced_gauss(lengths, options);
}

/// This rank's part of a grid that is cut at random, in a random order. Some ranks get nothing.
inline std::vector<ts::Segment> draw_segments(Draw& draw, const ts::Grid& grid, const ts::Group& group) {
  std::vector<Index> owners(draw.between(1, Index{2} * group.size()));
  for (Index& owner : owners) owner = draw.between(0, group.size() - 1);
  std::vector<std::vector<ts::Segment>> all(group.size());
  for (Index ring = 0; ring < grid.rings(); ++ring) {
    for (Index first = 0, length = grid.ring_length(ring); first < length;) {
      const Index count = draw.one_in(2) ? length - first : draw.between(0, length - first);
      std::vector<ts::Segment>& own = all[draw.among(owners)];
      own.insert(own.begin() + draw.between(0, std::ssize(own)), {ring, first, count});
      first += count;
    }
  }
  return all[group.rank()];
}

inline ts::TransformOptions draw_options(Draw& draw, const ts::Mesh& mesh, const ts::Grid& grid,
                                         const ts::Spectrum& spectrum) {
  const int height = mesh.size("h");
  const int width = mesh.size("w");
  ts::TransformOptions options{.dtype = draw.among(both_precisions),
                               .layout = static_cast<ts::SpectralLayout>(draw.size(0, 2)),
                               .radius = 1,
                               .split = draw.one_in(2) ? ts::Split::padded : ts::Split::balanced,
                               .threads = draw.one_in(10) ? 2 : 1,
                               .workspace_limit = draw.one_in(3) ? draw.size(0, 200'000) : Index{1} << 28,
                               .expected_fields = draw.one_in(2) ? 0 : draw.size(1, 100)};
  if (draw.one_in(3)) options.table_limit = 0;
  if (draw.one_in(3)) options.legendre = ts::LegendreMethod::butterfly;
  if (draw.one_in(3)) options.short_rings = draw.one_in(2) ? ts::ShortRings::nyquist : ts::ShortRings::ectrans;
  if (!grid.is_nested() && draw.one_in(3)) {
    options.segments = draw_segments(draw, grid, mesh.group());
  } else if (!grid.is_nested() && draw.one_in(4)) {
    options.ownership = ts::Ownership::equal_regions;
  } else {
    if (grid.is_reduced() && draw.one_in(2)) options.points = draw.partition(grid.points(), height * width);
    if (!grid.is_reduced() && draw.one_in(3)) options.latitudes = draw.partition(grid.rings(), height);
    if (!grid.is_reduced() && draw.one_in(3)) options.longitudes = draw.partition(grid.longest_ring(), width);
  }
  if (options.layout != ts::SpectralLayout::rectangular) return options;
  if (draw.one_in(3)) options.degrees = draw.partition(spectrum.truncation() + 1, height);
  if (draw.one_in(3)) options.orders = draw.partition(spectrum.max_order() + 1, width);
  return options;
}

/// An array whose dimensions lie in a random order, with gaps, halos and reversals. It starts as NaN.
class Strided {
 public:
  Strided(Draw& draw, const ts::Shape& shape, DType dtype) {
    std::vector<int> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (draw.one_in(2)) std::swap(order[draw.between(0, shape.size() - 1)], order[draw.between(0, shape.size() - 1)]);
    ts::Shape strides = shape;
    Index size = draw.one_in(4) ? 2 : 1;
    Index first = 0;
    for (const int dim : order) {
      strides[dim] = draw.one_in(6) ? -size : size;
      if (strides[dim] < 0) first += size * std::max<Index>(shape[dim] - 1, 0);
      size *= std::max<Index>(shape[dim], 1) + draw.size(0, 2);
    }
    store_ = filled(test::nan, {size}, dtype);
    view_ = ts::View(static_cast<std::byte*>(store_.view().data()) + first * size_of(dtype), dtype, shape, strides);
  }

  const ts::View& view() const { return view_; }
  /// Whether all that lies outside the view is still NaN. It spoils the view.
  bool kept_its_gaps() {
    fill(view_, test::nan);
    return std::ranges::all_of(numbers(store_), [](double value) { return std::isnan(value); });
  }

 private:
  ts::Tensor store_;
  ts::View view_;
};

inline double length(const Numbers& values) { return std::sqrt(dot(values, values)); }

inline void check_transposes(const Numbers& x, const Numbers& image, const Numbers& y, const Numbers& back,
                             double tolerance) {
  // A map may be zero but for rounding, as that of winds is on two poles alone.
  const double scale = length(image) * length(y) + length(x) * length(back) + length(x) * length(y) / 10;
  CHECK(std::abs(dot(image, y) - dot(x, back)) <= tolerance * scale);
}

/// A grid, and a spectrum and options that go with it.
struct DrawnProblem {
  DrawnProblem(Draw& draw, const ts::Mesh& mesh) : DrawnProblem(draw, mesh, draw.one_in(50)) {}

  DrawnProblem(Draw& draw, const ts::Mesh& mesh, bool is_tall)
      : grid(draw_grid(draw, is_tall)), is_exact(!draw.one_in(4)) {
    const bool interpolates = draw.one_in(5);
    const Index most_exact = is_tall ? grid.max_exact_degree() : grid.max_exact_truncation();
    const Index most = is_exact ? most_exact : grid.rings() + (interpolates ? -1 : 3);
    const Index truncation = is_tall || draw.one_in(2) ? most : draw.between(0, most);
    const Index orders = draw.one_in(2) ? truncation : draw.between(0, truncation + 2);
    spectrum =
        ts::Spectrum::trapezoidal(truncation, is_tall ? 2 : orders, {draw.among(all_normalizations), draw.one_in(2)});
    options = draw_options(draw, mesh, grid, spectrum);
    options.mode = is_exact ? ts::AnalysisMode::exact : ts::AnalysisMode::quadrature;
    if (interpolates) options.mode = ts::AnalysisMode::interpolant;
    if (options.mode == ts::AnalysisMode::quadrature && draw.one_in(2))
      options.iterations = static_cast<int>(draw.between(1, 3));
    if (options.mode == ts::AnalysisMode::exact && fits()) options.short_rings = ts::ShortRings::fold;
    is_exact = is_exact && !(interpolates && fits());
    if (is_tall) options.legendre = ts::LegendreMethod::butterfly;
  }

  bool fits() const { return grid.kind() == ts::GridKind::healpix || grid.kind() == ts::GridKind::custom; }

  template <class Sht>
  Sht alone() const {
    return {grid,
            spectrum,
            {.dtype = options.dtype,
             .mode = options.mode,
             .radius = 1,
             .threads = 1,
             .table_limit = options.table_limit,
             .short_rings = options.short_rings,
             .legendre = options.legendre,
             .iterations = options.iterations}};
  }

  ts::Grid grid;
  bool is_exact;
  ts::Spectrum spectrum = ts::Spectrum::triangular(0);
  ts::TransformOptions options;
};

}  // namespace test
