// What each kernel moves, beside the least that it must.

#include "../../bench/gpu_floor.hpp"
#include "cuda_emulator/helpers.hpp"

using namespace test;

namespace {

using Kernels = std::vector<emulator::KernelCounts>;

Kernels kernels_of(const ts::Group& group, const std::function<void()>& call, const char* wanted = "") {
  group.synchronize();
  return emulator::count_kernels(
      [&] {
        call();
        group.synchronize();
      },
      wanted);
}

double conflicts_of(const emulator::KernelCounts& kernel) {
  return static_cast<double>(kernel.bank_conflicts) / std::max(1.0, static_cast<double>(kernel.shared_wavefronts));
}

/// Checks the bytes against 1.25 times a floor, and the share of shared memory's time that conflicts take.
void check_traffic(const Kernels& kernels, double floor, double most_conflicts = 0.02) {
  double bytes = 0;
  std::string listed;
  for (const emulator::KernelCounts& kernel : kernels) {
    CAPTURE(kernel.name);
    bytes += static_cast<double>(kernel.loaded_bytes + kernel.stored_bytes);
    listed +=
        kernel.name + ": " + std::to_string(kernel.loaded_bytes) + " + " + std::to_string(kernel.stored_bytes) + "\n";
    CHECK(conflicts_of(kernel) <= most_conflicts);
  }
  INFO(listed);
  CHECK(bytes / floor <= 1.25);
  CHECK(bytes / floor >= 0.85);
}

template <class Sht = ts::RealSHT>
void check_transform(const ts::Grid& grid, Index truncation, DType dtype, Index fields, double ring_conflicts) {
  const ts::Spectrum spectrum = ts::Spectrum::triangular(truncation);
  Sht sht = serial<Sht>(group_options(), grid, spectrum, {.dtype = dtype});
  const ts::Shape leading = leading_of<Sht>({fields});
  ts::Tensor x = sht.make_grid(leading);
  ts::Tensor a = sht.make_coefficients(leading);
  for (const Op op : {Op::analysis, Op::synthesis}) {
    CAPTURE(to_string(grid), dtype, fields, name_of(op));
    Kernels kernels = kernels_of(sht.mesh().group(), [&] { run(sht, op, to_grid(op) ? a : x, to_grid(op) ? x : a); });
    if (to_grid(op)) std::ranges::reverse(kernels);
    const ts::bench::GpuFloor floor(grid, spectrum, dtype, leading.elements(), !to_grid(op));
    const bool has_winds = std::is_same_v<Sht, ts::VectorSHT>;
    REQUIRE(kernels.size() == (has_winds ? 4 : 3));
    check_traffic({kernels.front()}, floor.rings, ring_conflicts);
    check_traffic({kernels[1]}, floor.sums);
    check_traffic({kernels.back()}, floor.coefficients);
    // The coupling reads and writes the triangle of complex numbers.
    const Index coupled = 2 * (truncation + 1) * (truncation + 2) * leading.elements() * size_of(dtype);
    if (has_winds) check_traffic({kernels[2]}, static_cast<double>(coupled));
  }
}

}  // namespace

TEST_CASE("each kernel of a transform moves little more than it must", "[traffic]") {
  check_transform(ts::Grid::gauss(128, 256), 127, DType::f32, 32, 0.05);
  check_transform(ts::Grid::octahedral(48), 47, DType::f32, 64, 0.25);
  check_transform(ts::Grid::gauss(64, 144), 63, DType::f64, 16, 0.05);
  check_transform<ts::VectorSHT>(ts::Grid::gauss(64, 128), 63, DType::f32, 16, 0.05);
}

TEST_CASE("long rings, of which a block takes few packs, have few bank conflicts", "[traffic]") {
  // The last two are spread.
  for (const Index points : {1280, 1440, 2880, 1300, 2596}) {
    ts::RealSHT sht =
        serial(group_options(), ts::Grid::gauss(1, points), ts::Spectrum::triangular(points / 4 - 10),
               {.dtype = DType::f32, .mode = ts::AnalysisMode::quadrature, .layout = ts::SpectralLayout::packed});
    ts::Tensor x = sht.make_grid({16});
    ts::Tensor a = sht.make_coefficients({16});
    for (const Op op : {Op::analysis, Op::synthesis}) {
      const Kernels kernels = kernels_of(
          sht.mesh().group(), [&] { run(sht, op, to_grid(op) ? a : x, to_grid(op) ? x : a); }, "TransformRings");
      CAPTURE(points, name_of(op));
      CHECK(conflicts_of(kernels.at(0)) <= 0.2);
    }
  }
}

TEST_CASE("the copies, the operators and the loss run along their arrays", "[traffic]") {
  const ts::Group group = world();
  const ts::Device device = group.device();
  for (const DType dtype : {DType::bf16, DType::f32, DType::c128}) {
    const ts::Tensor source({3, 64, 96}, dtype, device);
    ts::Tensor plain({3, 64, 96}, dtype, device);
    ts::Tensor turned({3, 96, 64}, dtype, device);
    const auto bytes = static_cast<double>(2 * source.shape().elements() * size_of(dtype));
    CAPTURE(dtype);
    check_traffic(kernels_of(group, [&] { ts::copy(source, plain); }), bytes);
    check_traffic(kernels_of(group, [&] { ts::copy(source, turned.view().transposed(1, 2)); }), bytes);
  }
  for (const ts::SpectralLayout layout : {ts::SpectralLayout::rectangular, ts::SpectralLayout::packed}) {
    const ts::RealSHT sht = serial(group_options(), ts::Grid::gauss(128, 256), ts::Spectrum::triangular(127),
                                   {.dtype = DType::f32, .layout = layout});
    ts::SpectralOperators operators(sht);
    ts::Tensor a = sht.make_coefficients({16});
    ts::Tensor powers({16, 128}, DType::f64);
    const double triangle = 16 * 8 * 128 * 129 / 2.0;
    CAPTURE(layout);
    check_traffic(kernels_of(group, [&] { operators.laplacian(a, a); }), triangle + 8.0 * a.shape().elements());
    // One pass finds the scale, and one sums.
    check_traffic(kernels_of(group, [&] { operators.power_spectrum(a, powers); }), 2 * triangle);
  }
  const ts::ParallelLMHead head(group, 2, 4000, {.dtype = DType::f32});
  const ts::Tensor logits({8, head.output_width()}, DType::f32, device);
  const ts::Tensor labels({8}, DType::i64, device);
  const ts::Tensor one = filled(1, {}, DType::f32, device);
  ts::Tensor gradient(logits.shape(), DType::f32, device);
  // The first call also clears its buffers.
  head.cross_entropy_backward(logits, labels, one, gradient);
  check_traffic(kernels_of(group, [&] { head.cross_entropy_backward(logits, labels, one, gradient); }),
                3 * 4.0 * logits.shape().elements());
}
