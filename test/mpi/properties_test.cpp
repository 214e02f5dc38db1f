#include <cmath>
#include <numeric>

#include "mpi/world.hpp"
#include "support/draws.hpp"

using namespace test;

namespace {

ts::Grid draw_grid(Draw& draw) {
  const ts::GridOptions options{draw.one_in(2),
                                draw.one_in(2) ? 0 : static_cast<double>(draw.between(-3600, 3600)) / 10};
  if (draw.one_in(8)) return ts::Grid::octahedral(draw.size(1, 12), options);
  const Index rings = draw.size(2, draw.one_in(20) ? 100 : 24);
  if (!draw.one_in(6)) return {draw.among(all_kinds), rings, draw.between(1, 3 * rings), options};
  std::vector<Index> lengths(rings);
  for (Index ring = 0; 2 * ring < rings; ++ring) lengths[ring] = lengths[rings - 1 - ring] = draw.between(1, 3 * rings);
  return ts::Grid::reduced_gauss(lengths, options);
}

ts::TransformOptions draw_options(Draw& draw, const ts::Mesh& mesh, const ts::Grid& grid,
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
  if (grid.is_reduced() && draw.one_in(2)) options.points = draw.partition(grid.points(), height * width);
  if (!grid.is_reduced() && draw.one_in(3)) options.latitudes = draw.partition(grid.rings(), height);
  if (!grid.is_reduced() && draw.one_in(3)) options.longitudes = draw.partition(grid.longest_ring(), width);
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

double length(const Numbers& values) { return std::sqrt(dot(values, values)); }

void check_transposes(const Numbers& x, const Numbers& image, const Numbers& y, const Numbers& back, double tolerance) {
  // A map may be zero but for rounding, as that of winds is on two poles alone.
  const double scale = length(image) * length(y) + length(x) * length(back) + length(x) * length(y) / 10;
  CHECK(std::abs(dot(image, y) - dot(x, back)) <= tolerance * scale);
}

/// [..., l, m] coefficients without the parts that a transform ignores.
Numbers meaningful(const ts::Tensor& coefficients, Index first_degree) {
  Numbers values = numbers(coefficients);
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index m = i / 2 % coefficients.shape()[-1];
    const Index l = i / 2 / coefficients.shape()[-1] % coefficients.shape()[-2];
    if (m > l || l < first_degree || (m == 0 && i % 2 == 1)) values[i] = 0;
  }
  return values;
}

template <class Sht>
void check_draw(Draw& draw, const ts::Mesh& mesh) {
  constexpr bool has_winds = std::is_same_v<Sht, ts::VectorSHT>;
  const ts::Grid grid = draw_grid(draw);
  const bool is_exact = !draw.one_in(4);
  const Index most = is_exact ? grid.max_exact_truncation() : grid.rings() + 3;
  const Index truncation = draw.one_in(2) ? most : draw.between(0, most);
  const ts::Spectrum spectrum =
      ts::Spectrum::trapezoidal(truncation, draw.one_in(2) ? truncation : draw.between(0, truncation + 2),
                                {draw.among(all_normalizations), draw.one_in(2)});
  ts::TransformOptions options = draw_options(draw, mesh, grid, spectrum);
  options.mode = is_exact ? ts::AnalysisMode::exact : ts::AnalysisMode::quadrature;
  const ts::Shape fields =
      draw.one_in(3) ? ts::Shape{draw.size(0, 3), draw.size(1, 5)} : ts::Shape{draw.size(1, draw.one_in(10) ? 70 : 12)};
  CAPTURE(has_winds, to_string(grid), truncation, spectrum.max_order(), is_exact, options.dtype, options.layout,
          to_string(fields));

  Sht sht(mesh, grid, spectrum, options);
  Sht alone(grid, spectrum, {.dtype = options.dtype, .mode = options.mode, .radius = 1, .threads = 1});
  std::vector<ts::Tensor> inputs;
  std::vector<Numbers> outputs;
  for (const Op op : all_ops) {
    CAPTURE(op);
    const ts::Tensor& whole =
        inputs.emplace_back(whole_noise(alone, op, leading_of<Sht>(fields), draw.between(0, 1 << 30)));
    const ts::Tensor serial = apply(alone, op, whole);
    outputs.push_back(numbers(serial));
    const ts::Tensor own = block_of(whole, input_layout(sht, op), test::nan, {});
    const ts::Tensor expected = block_of(serial, output_layout(sht, op), 0, {});
    const Strided input(draw, own.shape(), own.dtype());
    Strided output(draw, expected.shape(), expected.dtype());
    ts::copy(own, input.view());
    run(sht, op, input.view(), output.view());
    CHECK(same_bits(output.view(), expected));
    CHECK(output.kept_its_gaps());
  }
  for (const int op : {0, 2})
    check_transposes(numbers(inputs[op]), outputs[op], numbers(inputs[op + 1]), outputs[op + 1], bound(options.dtype));
  if (!is_exact) return;
  const ts::Tensor back = apply(alone, Op::analysis, apply(alone, Op::synthesis, inputs[2]));
  // Two transforms, and for winds a derivative.
  const double tolerance = 2 * bound(options.dtype) * static_cast<double>(has_winds ? truncation + 1 : 1);
  CHECK(relative_error(numbers(back), meaningful(inputs[2], has_winds ? 1 : 0)) <= tolerance);
}

}  // namespace

TEST_CASE("random transforms have the serial bits, exact adjoints and a round trip", "[properties]") {
  std::vector<ts::Mesh> meshes;
  for (const auto& shape : mesh_shapes()) meshes.push_back(mesh_of(shape));
  for_each_draw([&](Draw& draw) {
    const ts::Mesh mesh = draw.among(meshes);
    draw.one_in(3) ? check_draw<ts::VectorSHT>(draw, mesh) : check_draw<ts::RealSHT>(draw, mesh);
  });
}
