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

/// The counts of a round trip, with the plans of the set-up.
emulator::Counts octahedral_counts(Index rings_in_hemisphere, Index fields) {
  emulator::take_counts();
  ts::RealSHT sht = serial(group_options(), ts::Grid::octahedral(rings_in_hemisphere),
                           ts::Spectrum::triangular(rings_in_hemisphere - 1), {.dtype = DType::f32});
  const Index plans = emulator::take_counts().fft_plans;
  ts::Tensor x = sht.make_grid({fields});
  ts::Tensor a = sht.make_coefficients({fields});
  sht.analysis(x, a);
  emulator::Counts counts = counts_of(sht.mesh().group(), [&](const ts::Execution& how) {
    sht.analysis(x, a, how);
    sht.synthesis(a, x, how);
  });
  counts.fft_plans = plans;
  return counts;
}

}  // namespace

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

TEST_CASE("a repeated call of the reference case can be captured, in few launches and little extra work", "[counts]") {
  const ts::Group group = unchecked_world();
  const int side = world_size() == 4 ? 2 : 1;
  ts::RealSHT sht(mesh_of({side, side}, group), ts::Grid::lobatto(721, 1440), ts::Spectrum::trapezoidal(719, 720),
                  {.dtype = DType::f32});
  ts::Tensor x = sht.make_grid({1, 8});
  ts::Tensor a = sht.make_coefficients({1, 8});
  sht.analysis(x, a);
  for (const Op op : all_ops) {
    group.synchronize();
    emulator::Counts counts =
        counts_of(group, [&](const auto& how) { run(sht, op, to_grid(op) ? a : x, to_grid(op) ? x : a, how); });
    CAPTURE(op, counts.launches, counts.multiply_adds);
    CHECK(counts.allocations == 0);
    CHECK(counts.host_waits == 0);
    CHECK(counts.host_copies == 0);
    CHECK(counts.launches <= 64);
    CHECK(counts.nccl_groups == (side == 1 ? 0 : 3));
    CHECK(counts.tf32_products == 0);
    group.synchronize();
    MPI_Allreduce(MPI_IN_PLACE, &counts.multiply_adds, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    const double folded_triangle = 720.0 * 721 / 2 * 361 * 16;
    CHECK(counts.multiply_adds <= 1.25 * folded_triangle);
    CHECK(counts.multiply_adds >= 0.7 * folded_triangle);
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

TEST_CASE("a reduced grid sends at most 40% of release 0.1's points through cuFFT, in few launches", "[sizes]") {
  // Release 0.1 takes two complex FFTs of this length on every ring, in each direction.
  for (const auto& [size, old_length] : {std::pair<Index, Index>(320, 1728), {1280, 6480}}) {
    const Index old_points = 2 * (2 * size) * (2 * old_length);
    const emulator::Counts counts = octahedral_counts(size, 1);
    CAPTURE(size, counts.fft_points, counts.fft_plans, counts.launches);
    CHECK(100 * counts.fft_points <= 40 * old_points);
    CHECK(counts.fft_plans <= 16);
    CHECK(counts.launches <= 64);
    if (size > 320) continue;
    const Variable old("TESSERAL_CUDA_KERNELS", "0.1");
    CHECK(octahedral_counts(size, 1).fft_points == old_points);
  }
}

TEST_CASE("a wind pair takes the work of two scalars, with a thread for every 32 degrees", "[sizes]") {
  constexpr Index truncation = 127;
  constexpr Index pairs = 4;
  const auto make = [&]<class Sht>(const ts::GroupOptions& where) {
    return serial<Sht>(where, ts::Grid::gauss(128, 256), ts::Spectrum::triangular(truncation));
  };
  const auto counts = [&](auto&& sht, Op op) {
    const ts::Tensor input = ts::Tensor::copy_of(whole_noise(sht, op, {2, pairs}), test_device());
    ts::Tensor output = apply(sht, op, input);
    auto on_cpu = make.operator()<std::decay_t<decltype(sht)>>({});
    CHECK(relative_error(numbers(output), numbers(apply(on_cpu, op, ts::Tensor::copy_of(input)))) < 1e-13);
    return counts_of(sht.mesh().group(), [&](const ts::Execution& how) { run(sht, op, input, output, how); });
  };
  for (const Op op : all_ops) {
    const emulator::Counts scalars = counts(make.operator()<ts::RealSHT>(group_options()), op);
    const emulator::Counts winds = counts(make.operator()<ts::VectorSHT>(group_options()), op);
    CHECK(winds.multiply_adds <= 1.1 * scalars.multiply_adds);
    CHECK(winds.fft_points == scalars.fft_points);
    CHECK(winds.launches <= scalars.launches + 2);
    const Variable old("TESSERAL_CUDA_KERNELS", "0.1");
    const emulator::Counts by_order = counts(make.operator()<ts::VectorSHT>(group_options()), op);
    CHECK(winds.kernel_threads - by_order.kernel_threads >= pairs * truncation * truncation / 32);
  }
}

TEST_CASE("an unknown choice of kernels is refused", "[sizes]") {
  const Variable kernels("TESSERAL_CUDA_KERNELS", "old");
  CHECK_REFUSED(serial(group_options(), ts::Grid::gauss(4, 8), ts::Spectrum::triangular(3)), invalid_argument,
                "TESSERAL_CUDA_KERNELS is old");
}
