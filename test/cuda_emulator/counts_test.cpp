// The counts that decide a call's speed on a GPU.

#include "cuda_emulator/helpers.hpp"
#include "mpi/layers.hpp"

using namespace test;

namespace {

/// What a repeated call does. It is only captured, so none of its work runs.
emulator::Counts counts_of(const ts::Group& group, const std::function<void(const ts::Execution&)>& call) {
  emulator::Counts counts;
  const Graph graph(group, [&](const ts::Execution& how) {
    emulator::take_counts();
    call(how);
    counts = emulator::take_counts();
  });
  return counts;
}

/// For a first call, which reserves the workspace.
void without_kernels(const ts::Group& group, const std::function<void()>& call) {
  emulator::count_kernels([&] { call(), group.synchronize(); }, "no kernel has this name");
}

/// One call's counts on one rank, with the plans of the set-up.
template <class Sht = ts::RealSHT>
emulator::Counts serial_counts(const ts::Grid& grid, const ts::Spectrum& spectrum, Index fields, DType dtype, Op op) {
  emulator::take_counts();
  Sht sht = serial<Sht>(group_options(), grid, spectrum, {.dtype = dtype});
  const Index plans = emulator::take_counts().fft_plans;
  ts::Tensor x = sht.make_grid(leading_of<Sht>({fields}));
  ts::Tensor a = sht.make_coefficients(leading_of<Sht>({fields}));
  const auto call = [&](const ts::Execution& how) { run(sht, op, to_grid(op) ? a : x, to_grid(op) ? x : a, how); };
  without_kernels(sht.mesh().group(), [&] { call({}); });
  emulator::Counts counts = counts_of(sht.mesh().group(), call);
  counts.fft_plans = plans;
  return counts;
}

}  // namespace

TEST_CASE("a convolution multiplies little more than the triangle, in a graph, and allocates nothing", "[counts]") {
  constexpr Index channels = 24;
  constexpr Index degrees = 128;
  const ts::RealSHT sht = serial(group_options(), ts::Grid::gauss(degrees, 2 * degrees),
                                 ts::Spectrum::triangular(degrees - 1), {.dtype = DType::f32});
  const ts::SpectralConvolution convolution(sht, sht, channels, channels);
  ts::Tensor x = sht.make_grid({channels});
  const ts::Tensor weight = convolution.make_weight();
  const auto call = [&](const ts::Execution& how) { convolution.forward(x, weight, x, {}, how); };
  without_kernels(sht.mesh().group(), [&] { call({}); });
  const emulator::Counts counts = counts_of(sht.mesh().group(), call);
  CHECK(counts.allocations == 0);
  // Each band of 32 degrees has the orders of its highest one.
  CHECK(counts.multiply_adds == 4.0 * channels * channels * 32 * (32 + 64 + 96 + 128));
}

TEST_CASE("a repeated loss allocates nothing, whatever the strides of its samples", "[counts]") {
  const ts::ParallelLMHead head(world(), 2, 8);
  const ts::Device device = head.group().device();
  const ts::Tensor logits({6, head.output_width()}, DType::f64, device);
  const ts::Tensor labels({6, 2}, DType::i64, device);
  const ts::Tensor one = filled(1, {1}, DType::f64, device);
  const ts::ConstView ones(one.view().data(), DType::f64, {6}, {0}, device);
  ts::Tensor gradient(logits.shape(), DType::f64, device);
  for (int call = 0; call < 2; ++call) {
    emulator::take_counts();
    head.cross_entropy_backward(logits, labels.view().select(1, 0), ones, gradient,
                                {.reduction = ts::LossReduction::none});
  }
  CHECK(emulator::take_counts().allocations == 0);
  // Equal logits give each of the 8 tokens the same probability.
  CHECK(std::abs(numbers(gradient).back() - 0.125) < 1e-15);
}

TEST_CASE("a repeated call of the reference case can be captured, in three launches", "[counts]") {
  const ts::Group group = unchecked_world();
  const int side = world_size() == 4 ? 2 : 1;
  ts::RealSHT sht(mesh_of({side, side}, group), ts::Grid::lobatto(721, 1440), ts::Spectrum::trapezoidal(719, 720),
                  {.dtype = DType::f32});
  ts::Tensor x = sht.make_grid({1, 8});
  ts::Tensor a = sht.make_coefficients({1, 8});
  without_kernels(group, [&] { sht.analysis(x, a); });
  for (const Op op : all_ops) {
    group.synchronize();
    const emulator::Counts counts =
        counts_of(group, [&](const auto& how) { run(sht, op, to_grid(op) ? a : x, to_grid(op) ? x : a, how); });
    CAPTURE(op);
    CHECK(counts.allocations == 0);
    CHECK(counts.host_waits == 0);
    CHECK(counts.host_copies == 0);
    // Several ranks also pack their segments and make three exchanges, and may clear a block's padding.
    CHECK(counts.launches <= (side == 1 ? 3 : 8));
    CHECK(counts.nccl_groups == (side == 1 ? 0 : 3));
  }
}

TEST_CASE("a whole step on segments and blocked arrays can be captured, and blocks cost no pass", "[counts]") {
  const ts::Group group = unchecked_world();
  const int side = world_size() == 4 ? 2 : 1;
  ts::ModelSHT sht(mesh_of({side, side}, group), ts::Grid::octahedral(12), ts::Spectrum::triangular(11),
                   {.layout = ts::SpectralLayout::packed, .ownership = ts::Ownership::equal_regions});
  constexpr Index levels = 3;
  constexpr Index nproma = 7;
  const Index points = sht.grid_layout().block().count[0];
  const Index blocks = (points + nproma - 1) / nproma;
  ts::Tensor spectra = noise(sht.make_coefficients({3, levels}).shape(), DType::c128, 1, group.device());
  ts::Tensor back = sht.make_coefficients({3, levels});
  const auto step = [&](const ts::View& grid, bool blocked, const ts::Execution& how) {
    const auto sets = [&](const ts::View& in_spectra) {
      const auto at = [&](Index variable) { return grid.select(0, variable); };
      return std::vector<ts::FieldSet>{ts::Winds{.vorticity = in_spectra.select(0, 0),
                                                 .divergence = in_spectra.select(0, 1),
                                                 .u = at(0),
                                                 .v = at(1),
                                                 .u_eastward = at(2),
                                                 .v_eastward = at(3),
                                                 .blocked = blocked},
                                       ts::Scalars{.coefficients = in_spectra.select(0, 2),
                                                   .values = at(4),
                                                   .eastward = at(5),
                                                   .northward = at(6),
                                                   .blocked = blocked}};
    };
    sht.synthesis(sets(spectra), how);
    sht.adjoint_synthesis(sets(back), how);
  };
  ts::Tensor plain({7, levels, points}, DType::f64, group.device());
  ts::Tensor in_blocks({7, blocks, levels, nproma}, DType::f64, group.device());
  step(plain, false, {});
  const Numbers expected = numbers(back);
  fill(back, test::nan);
  const emulator::Counts of_plain = counts_of(group, [&](const auto& how) { step(plain, false, how); });
  const emulator::Counts of_blocks = counts_of(group, [&](const auto& how) { step(in_blocks, true, how); });
  CHECK(of_blocks.launches == of_plain.launches);
  CHECK(of_blocks.kernel_threads == of_plain.kernel_threads);
  CHECK(of_blocks.allocations + of_blocks.host_copies == 0);
  Graph(group, [&](const auto& how) { step(in_blocks, true, how); }).replay();
  CHECK(relative_error(numbers(back), expected) < 1e-14);
}

TEST_CASE("hundreds of fields are one chunk, and winds take one launch more", "[sizes]") {
  const ts::Spectrum spectrum = ts::Spectrum::triangular(95);
  for (const DType dtype : both_precisions) {
    for (const Op op : {Op::analysis, Op::synthesis}) {
      const emulator::Counts counts = serial_counts(ts::Grid::octahedral(96), spectrum, 400, dtype, op);
      CHECK(counts.launches == 3);
      CHECK(counts.fft_plans == 0);
      CHECK(serial_counts<ts::VectorSHT>(ts::Grid::gauss(96, 192), spectrum, 137, dtype, op).launches == 4);
    }
  }
}

TEST_CASE("the default workspace takes 200 fields of O1280 at once", "[sizes]") {
  // Without room for the tables, the set-up leaves them to the calls.
  const ts::RealSHT sht = serial(group_options(), ts::Grid::octahedral(1280), ts::Spectrum::triangular(1279),
                                 {.dtype = DType::f32, .table_limit = 0});
  CHECK(sht.memory_use(200).workspace > 199 * (sht.memory_use(2).workspace - sht.memory_use(1).workspace));
  CHECK(sht.memory_use(10'000).workspace <= (Index{80} << 30) / 16);
}

TEST_CASE("cuFFT takes the rings that no block holds, and cuBLAS the large float64 sums", "[sizes]") {
  const auto counts = [](Index points, Index truncation, DType dtype) {
    return serial_counts(ts::Grid::gauss(1002, points), ts::Spectrum::trapezoidal(truncation, 1), 1, dtype,
                         Op::analysis);
  };
  CHECK(counts(10240, 1001, DType::f32).launches == 3);
  CHECK(counts(8, 1000, DType::f64).launches == 3);
  CHECK(counts(10368, 1, DType::f32).fft_points == Index{1002} * 10368);
  CHECK(counts(8, 1001, DType::f64).multiply_adds > 0);
  {
    const Variable small("TESSERAL_EMULATED_SHARED_KB", "99");
    CHECK(counts(10240, 1, DType::f32).fft_points > 0);
  }
  for (const char* method : {"fused", "libraries"}) {
    const Variable chosen("TESSERAL_CUDA_METHOD", method);
    for (const DType dtype : both_precisions) {
      const emulator::Counts found = counts(8, 1001, dtype);
      CHECK((found.multiply_adds > 0) == (method[0] == 'l'));
      CHECK((found.fft_points > 0) == (method[0] == 'l'));
    }
  }
  const Variable unknown("TESSERAL_CUDA_METHOD", "old");
  CHECK_REFUSED(counts(8, 1, DType::f32), invalid_argument, "TESSERAL_CUDA_METHOD is old");
}

TEST_CASE("TF32 takes one product in place of three, and only when it is allowed", "[sizes]") {
  const ts::Grid grid = ts::Grid::gauss(16, 32);
  const ts::Spectrum spectrum = ts::Spectrum::triangular(15);
  ts::RealSHT on_cpu = serial({}, grid, spectrum, {.dtype = DType::f32});
  const ts::Tensor x = whole_noise(on_cpu, Op::analysis, {20});
  const auto products = [&](bool by_group, bool by_call) {
    const ts::Group group = world_with([&](auto& options) { options.allow_tf32 = by_group; });
    ts::RealSHT sht(mesh_of({1, 1}, group), grid, spectrum, {.dtype = DType::f32});
    const ts::Tensor given = ts::Tensor::copy_of(x, group.device());
    ts::Tensor a = sht.make_coefficients({20});
    const auto kernels =
        emulator::count_kernels([&] { sht.analysis(given, a, {.allow_tf32 = by_call}), group.synchronize(); });
    const double error = relative_error(numbers(a), numbers(apply(on_cpu, Op::analysis, x)));
    CHECK(error < (by_group || by_call ? 1e-3 : 1e-6));
    const ts::RowParallelLinear layer(group, 32, 32, {.dtype = DType::f32});
    const ts::Parameters parameters = layer.make_parameters(ts::Init::kaiming_uniform(1));
    ts::Tensor y = sht.make_grid({20});
    emulator::take_counts();
    layer.forward(given, parameters, y, {.allow_tf32 = by_call});
    CHECK((emulator::take_counts().tf32_products > 0) == (by_group || by_call));
    return kernels.at(1).multiply_adds;
  };
  // Order 0 stays in float64.
  CHECK(products(true, false) < 0.35 * products(false, false));
  CHECK(products(false, true) == products(true, false));
}
