#include "reference/convolution.hpp"

#include "mpi/drawn_problems.hpp"

using namespace test;

namespace {

struct Convolving {
  Index inputs = 5;
  Index outputs = 3;
  ts::ConvolutionOptions convolution{};
  ts::TransformOptions transform{};
  ts::Grid from = ts::Grid::gauss(8, 15);
  ts::Grid to = ts::Grid::lobatto(9, 14);
  ts::Spectrum spectrum = ts::Spectrum::triangular(6);
  Index samples = 2;
  /// Of the weight's dimensions in memory, from the slowest.
  std::array<int, 4> order{0, 1, 2, 3};
};

ts::View in_order(ts::Tensor& memory, const ts::Shape& shape, const std::array<int, 4>& order) {
  ts::Shape strides = shape;
  Index stride = 1;
  for (int place = 3; place >= 0; stride *= shape[order[place--]]) strides[order[place]] = stride;
  return {memory.view().data(), memory.dtype(), shape, strides, memory.device()};
}

/// This rank's part of a whole weight, with `padding` in the padding.
ts::Tensor weight_part(const ts::SpectralConvolution& convolution, const Numbers& whole, double padding) {
  const ts::Block block = convolution.weight_block();
  const ts::Tensor all = tensor(whole, convolution.whole_weight_shape(), convolution.weight_dtype());
  ts::Tensor part = filled(padding, block.stored, convolution.weight_dtype());
  ts::ConstView own = all;
  for (int dim = 0; dim < 4; ++dim) own = own.slice(dim, block.offset[dim], block.count[dim]);
  ts::copy(own, part.view().slice(0, 0, block.count[0]));
  return part;
}

/// The error of a rank's part, beside the largest number of the whole.
void check_part(const ts::ConstView& found, const ts::ConstView& expected, const Numbers& whole, DType dtype) {
  double largest = 0;
  for (const double value : whole) largest = std::max(largest, std::abs(value));
  CHECK(largest > 0);
  CHECK(largest_difference(numbers(found), numbers(expected)) <= 2 * bound(dtype) * largest);
}

/// The axes of the mesh are h, w and channels.
void check_convolution(const ts::Mesh& mesh, const Convolving& one) {
  const ts::Mesh sphere = mesh.submesh({"h", "w"});
  const ts::Device device = mesh.group().device();
  const DType dtype = one.transform.dtype;
  const ts::RealSHT from(sphere, one.from, one.spectrum, one.transform);
  const ts::RealSHT to(sphere, one.to, one.spectrum, one.transform);
  const ts::SpectralConvolution convolution =
      mesh.size("channels") == 1
          ? ts::SpectralConvolution(from, to, one.inputs, one.outputs, one.convolution)
          : ts::SpectralConvolution(mesh, "channels", from, to, one.inputs, one.outputs, one.convolution);
  const ts::Shape shape = convolution.whole_weight_shape();
  const Numbers weights = numbers(noise(shape, convolution.weight_dtype(), 1));
  const ts::Tensor x = whole_noise(from, Op::analysis, {one.samples, one.inputs}, 2);
  const ts::Tensor dy = whole_noise(to, Op::analysis, {one.samples, one.outputs}, 3);
  const reference::ConvolutionResults expected =
      reference::convolve({direct_sums(from), direct_sums(to), one.samples, shape[1], shape[2], shape[3],
                           one.convolution.complex_weights, weights},
                          numbers(x), numbers(dy));
  const auto inputs_of = [&](const ts::ConstView& whole, double padding) {
    const ts::FeatureRun own = convolution.input_channels();
    return block_of(whole.slice(1, own.offset, own.count), from.grid_layout(), padding, device);
  };
  const auto outputs_of = [&](const ts::ConstView& whole, double padding) {
    const ts::FeatureRun own = convolution.output_channels();
    return block_of(whole.slice(1, own.offset, own.count), to.grid_layout(), padding, device);
  };

  const ts::Shape stored = convolution.weight_block().stored;
  ts::Tensor weight_memory = convolution.make_weight();
  ts::Tensor gradient_memory = filled(test::nan, stored, convolution.weight_dtype(), device);
  const ts::View weight = in_order(weight_memory, stored, one.order);
  const ts::View gradient = in_order(gradient_memory, stored, one.order);
  ts::copy(weight_part(convolution, weights, test::nan), weight);
  ts::Tensor saved = filled(test::nan, convolution.saved_shape({one.samples}), convolution.weight_dtype(), device);
  const ts::Tensor own_x = inputs_of(x, test::nan);
  const ts::Tensor own_dy = outputs_of(dy, test::nan);
  ts::Tensor y = filled(test::nan, own_dy.shape(), dtype, device);
  ts::Tensor dx = filled(test::nan, own_x.shape(), dtype, device);

  convolution.forward(own_x, weight, y, saved);
  convolution.backward(saved, weight, own_dy, gradient, dx);
  check_part(y, outputs_of(tensor(expected.output, dy.shape(), dtype), 0), expected.output, dtype);
  check_part(dx, inputs_of(tensor(expected.input_gradient, x.shape(), dtype), 0), expected.input_gradient, dtype);
  check_part(gradient, weight_part(convolution, expected.weight_gradient, 0), expected.weight_gradient, dtype);

  // Each result alone, and the weight's gradient added.
  ts::Tensor again = filled(test::nan, y.shape(), dtype, device);
  convolution.forward(own_x, weight, again);
  CHECK(same_bits(again, y));
  again = filled(test::nan, dx.shape(), dtype, device);
  convolution.backward({}, weight, own_dy, {}, again);
  CHECK(same_bits(again, dx));
  convolution.backward(saved, weight, own_dy, gradient, {}, {.accumulate = true});
  Numbers doubled = expected.weight_gradient;
  for (double& value : doubled) value *= 2;
  check_part(gradient, weight_part(convolution, doubled, 0), doubled, dtype);
}

void for_each_divided_mesh(const std::function<void(const ts::Mesh&)>& body) {
  const ts::Group all = world();
  for (int channels = 1; channels <= world_size(); ++channels) {
    for (int height = 1; height * channels <= world_size(); ++height) {
      if (world_size() % (height * channels) != 0) continue;
      CAPTURE(height, channels);
      body(ts::Mesh(all, {{"h", height}, {"channels", channels}, {"w"}}));
    }
  }
}

}  // namespace

RANKS_CASE("random convolutions and their gradients match the dense ones", "[properties]") {
  std::vector<ts::Mesh> meshes;
  for_each_divided_mesh([&](const ts::Mesh& mesh) { meshes.push_back(mesh); });
  for_each_draw([&](Draw& draw) {
    // The dense sums take long on the larger grids.
    const auto small_grid = [&] {
      ts::Grid grid = draw_grid(draw, false);
      while (grid.points() > 300) grid = draw_grid(draw, false);
      return grid;
    };
    Convolving one{.inputs = draw.size(2, 6), .outputs = draw.size(2, 6), .from = small_grid(), .to = small_grid()};
    one.convolution.complex_weights = draw.one_in(2);
    one.transform = {.dtype = draw.among(both_precisions),
                     .mode = ts::AnalysisMode::quadrature,
                     .layout = draw.one_in(2) ? ts::SpectralLayout::rectangular : ts::SpectralLayout::packed,
                     .split = draw.one_in(2) ? ts::Split::padded : ts::Split::balanced,
                     .threads = 1};
    one.spectrum = ts::Spectrum::triangular(draw.size(1, 7), {draw.among(all_normalizations), draw.one_in(2)});
    one.samples = draw.size(1, 3);
    for (Index turns = draw.between(0, 23); turns > 0; --turns) std::ranges::next_permutation(one.order);
    CAPTURE(to_string(one.from), to_string(one.to), one.transform.dtype);
    check_convolution(draw.among(meshes), one);
  });
}

RANKS_CASE("a convolution and its gradients match the dense ones, however ranks divide them", "[layers]") {
  const ts::TransformOptions single{.dtype = DType::f32, .split = ts::Split::balanced};
  const ts::TransformOptions packed{.layout = ts::SpectralLayout::packed};
  const std::vector<Convolving> cases{
      {},
      {.convolution = {.complex_weights = false}, .transform = single, .order = {1, 3, 2, 0}},
      {.inputs = 6, .outputs = 9, .convolution = {.groups = 3}, .transform = single, .order = {1, 2, 3, 0}},
      {.inputs = 6, .outputs = 4, .convolution = {.groups = 2, .complex_weights = false}, .transform = packed},
      {.inputs = 9, .outputs = 9, .convolution = {.groups = 9}, .samples = 1, .order = {1, 0, 3, 2}},
      {.inputs = 4, .outputs = 2, .convolution = {.groups = 2, .complex_weights = false}, .transform = single},
      {.inputs = 1, .outputs = 1, .transform = packed, .from = ts::Grid::octahedral(7), .samples = 3},
  };
  for_each_divided_mesh([&](const ts::Mesh& mesh) {
    for (std::size_t number = 0; number < cases.size(); ++number) {
      CAPTURE(number);
      check_convolution(mesh, cases[number]);
    }
  });
}

RANKS_CASE("a convolution's fields may go through teams and several chunks", "[layers]") {
  const ts::Mesh mesh(world(), {{"h", 1}, {"w"}, {"channels", 1}});
  for (const bool complex_weights : {true, false}) {
    check_convolution(mesh, {.inputs = 19,
                             .outputs = 21,
                             .convolution = {.complex_weights = complex_weights},
                             .transform = {.dtype = DType::f32, .workspace_limit = 40'000, .expected_fields = 400},
                             .spectrum = ts::Spectrum::trapezoidal(6, 3)});
  }
}

RANKS_CASE("a convolution's weight may go through in several blocks of degrees", "[layers]") {
  const ts::Mesh mesh(world(), {{"h", 1}, {"w"}, {"channels", 1}});
  check_convolution(mesh, {.inputs = 48,
                           .outputs = 45,
                           .transform = {.mode = ts::AnalysisMode::quadrature},
                           .from = ts::Grid::gauss(3, 5),
                           .to = ts::Grid::gauss(2, 5),
                           .spectrum = ts::Spectrum::trapezoidal(36, 2),
                           .samples = 1,
                           .order = {1, 2, 3, 0}});
}

RANKS_CASE("a seed gives a convolution one whole weight on any mesh", "[layers]") {
  const ts::Grid grid = ts::Grid::gauss(8, 16);
  const ts::Spectrum spectrum = ts::Spectrum::triangular(6);
  for (const ts::ConvolutionOptions& options : {ts::ConvolutionOptions{}, {.groups = 3, .complex_weights = false}}) {
    const ts::RealSHT alone(grid, spectrum);
    const ts::SpectralConvolution whole(alone, alone, 30, 60, options);
    const Numbers weights = numbers(whole.make_weight(ts::Init::xavier_normal(7)));
    const double variance = dot(weights, weights) / static_cast<double>(whole.whole_weight_shape().elements());
    CHECK(std::abs(variance * 45 / static_cast<double>(options.groups) - 1) < 0.06);
    for_each_divided_mesh([&](const ts::Mesh& mesh) {
      const ts::RealSHT sht(mesh.submesh({"h", "w"}), grid, spectrum);
      const ts::SpectralConvolution part(mesh, "channels", sht, sht, 30, 60, options);
      CHECK(same_bits(part.make_weight(ts::Init::xavier_normal(7)), weight_part(part, weights, 0)));
    });
  }
}

RANKS_CASE("a convolution sends just what its two transforms send, and may run in place", "[layers]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    ts::RealSHT sht(mesh, ts::Grid::gauss(12, 24), ts::Spectrum::triangular(11));
    const ts::SpectralConvolution convolution(sht, sht, 3, 3, {.groups = 3, .complex_weights = false});
    const ts::Device device = mesh.group().device();
    ts::Tensor x = block_of(whole_noise(sht, Op::analysis, {3}), sht.grid_layout(), 0, device);
    ts::Tensor a = sht.make_coefficients({3});
    ts::Tensor y = sht.make_grid({3});
    ts::Profile apart;
    ts::Profile fused;
    sht.analysis(x, a, {.profile = &apart});
    sht.synthesis(a, y, {.profile = &apart});
    convolution.forward(x, filled(1, convolution.weight_block().stored, DType::f64, device), x, {},
                        {.profile = &fused});
    CHECK(fused.messages_sent == apart.messages_sent);
    CHECK(fused.bytes_sent == apart.bytes_sent);
    CHECK(largest_difference(numbers(x), numbers(y)) < 1e-13);
  });
}

RANKS_CASE("a convolution refuses transforms and arrays that do not fit", "[four]") {
  const ts::Mesh mesh = mesh_of({2, 2});
  const ts::Grid grid = ts::Grid::gauss(8, 16);
  const ts::Spectrum spectrum = ts::Spectrum::triangular(7);
  const ts::RealSHT sht(mesh, grid, spectrum);
  const auto to = [&](const ts::Spectrum& other, const ts::TransformOptions& options) {
    return ts::SpectralConvolution(sht, ts::RealSHT(mesh, grid, other, options), 2, 2);
  };
  CHECK_REFUSED_TOGETHER(to(ts::Spectrum::triangular(6), {}), invalid_argument, "truncation");
  CHECK_REFUSED_TOGETHER(to(spectrum, {.dtype = DType::f32}), invalid_argument, "dtype");
  CHECK_REFUSED_TOGETHER(to(spectrum, {.degrees = ts::Partition::from_counts({3, 5})}), invalid_argument, "division");
  CHECK_REFUSED_TOGETHER(ts::SpectralConvolution(sht, ts::RealSHT(grid, spectrum), 2, 2), invalid_argument, "mesh");
  CHECK_REFUSED_TOGETHER(ts::SpectralConvolution(sht, sht, 4, 3, {.groups = 2}), invalid_argument, "out_channels is 3");
  CHECK_REFUSED_TOGETHER(ts::SpectralConvolution(mesh, "w", sht, sht, 2, 2), invalid_argument, "all axes but w");
  const ts::Mesh three(mesh.group(), {{"h", 2}, {"w", 1}, {"channels", 2}});
  const ts::RealSHT across(three.submesh({"channels", "w"}), grid, spectrum);
  CHECK_REFUSED_TOGETHER(ts::SpectralConvolution(three, "channels", across, across, 2, 2), invalid_argument, "submesh");

  const ts::SpectralConvolution convolution(sht, sht, 2, 2);
  ts::Tensor weight = convolution.make_weight();
  ts::Tensor x = sht.make_grid({3, 2});
  ts::Tensor dx = sht.make_grid({3, 2});
  ts::Tensor gradient = convolution.make_weight();
  ts::Tensor saved = convolution.make_saved({6});
  CHECK_REFUSED_TOGETHER(convolution.forward(x, weight, x, saved), shape_mismatch, "saved");
  CHECK_REFUSED_TOGETHER(convolution.forward(x, weight, x, saved.view().slice(1, 0, 3)), invalid_argument, "gaps");
  CHECK_REFUSED_TOGETHER(convolution.backward({}, weight, x, gradient, dx), invalid_argument, "saved");
  CHECK_REFUSED_TOGETHER(convolution.backward(convolution.make_saved({3}), weight, x, weight, dx), overlap, "weight");
}
