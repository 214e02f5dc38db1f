// The sizes at which a GPU's kernels change their shape, against the CPU in float64.

#include "mpi/world.hpp"

using namespace test;

namespace {

ts::Tensor as(const ts::ConstView& view, DType real, ts::Device device = {}) {
  const bool is_complex = real_of(view.dtype()) != view.dtype();
  return tensor(numbers(view), view.shape(), is_complex ? complex_of(real) : real, device);
}

template <class Sht = ts::RealSHT>
void check_shape(const ts::Grid& grid, const ts::Spectrum& spectrum, const ts::Shape& fields,
                 ts::TransformOptions options = {}) {
  options.mode = ts::AnalysisMode::quadrature;
  Sht on_cpu = serial<Sht>({}, grid, spectrum, {.mode = options.mode});
  for (const DType dtype : both_precisions) {
    options.dtype = dtype;
    Sht sht = serial<Sht>(group_options(), grid, spectrum, options);
    for (const Op op : {Op::analysis, Op::synthesis}) {
      CAPTURE(to_string(grid), spectrum.truncation(), fields, dtype, name_of(op));
      const ts::Tensor input = whole_noise(sht, op, leading_of<Sht>(fields));
      const Numbers found = numbers(apply(sht, op, ts::Tensor::copy_of(input, test_device())));
      CHECK(relative_error(found, numbers(apply(on_cpu, op, as(input, DType::f64)))) < bound(dtype));
    }
  }
}

}  // namespace

TEST_CASE("rings of every radix and size of block are right", "[shapes]") {
  // The last two take a block of 512 threads, and cuFFT.
  for (const Index points : {2, 18, 50, 486, 720, 1280, 1300, 1440, 2187, 5136, 5760, 16384})
    check_shape(ts::Grid::gauss(3, points), ts::Spectrum::triangular(20), {points > 2000 ? 5 : 36});
  // With the Nyquist order, and past it.
  for (const Index truncation : {24, 25, 60})
    check_shape(ts::Grid::gauss(2, 48), ts::Spectrum::triangular(truncation), {4});
  // Rings of all four sizes of block in one launch.
  check_shape(ts::Grid::reduced_gauss({21, 700, 1440, 3200, 3200, 1440, 700, 21}), ts::Spectrum::triangular(40), {19});
}

TEST_CASE("a long ring that is spread keeps all its orders", "[shapes]") {
  check_shape(ts::Grid::gauss(1, 5136), ts::Spectrum::triangular(700), {1});
}

TEST_CASE("sums over many tiles, and over many series, are right", "[shapes]") {
  for (const Index fields : {3, 20}) check_shape(ts::Grid::gauss(601, 8), ts::Spectrum::trapezoidal(620, 2), {fields});
  for (const Index fields : {68, 137}) check_shape(ts::Grid::gauss(70, 8), ts::Spectrum::trapezoidal(69, 3), {fields});
  check_shape<ts::VectorSHT>(ts::Grid::gauss(300, 8), ts::Spectrum::trapezoidal(299, 2), {19});
  check_shape<ts::VectorSHT>(ts::Grid::gauss(80, 16), ts::Spectrum::trapezoidal(79, 7), {2}, {.table_limit = 40'000});
  // More than one chunk takes.
  check_shape(ts::Grid::gauss(2, 4), ts::Spectrum::triangular(1), {1100});
}

TEST_CASE("fields at more places than one launch can name are right", "[shapes]") {
  ts::RealSHT sht = serial(group_options(), ts::Grid::gauss(6, 12), ts::Spectrum::triangular(5));
  for (const Op op : {Op::analysis, Op::synthesis}) {
    const ts::Tensor input = ts::Tensor::copy_of(whole_noise(sht, op, {70, 4}), test_device());
    const ts::Tensor expected = apply(sht, op, input);
    ts::Tensor output(expected.shape(), expected.dtype(), test_device());
    run(sht, op, input.view().slice(1, 0, 3), output.view().slice(1, 0, 3));
    CHECK(relative_error(numbers(output.view().slice(1, 0, 3)), numbers(expected.view().slice(1, 0, 3))) < 1e-14);
    CHECK(std::ranges::count(numbers(output.view().select(1, 3)), 0.0) == std::ssize(numbers(expected)) / 4);
  }
}

TEST_CASE("float32 fields of very different sizes keep their accuracy, beside a NaN and an infinity", "[shapes]") {
  const ts::Grid grid = ts::Grid::octahedral(10);
  ts::RealSHT sht = serial(group_options(), grid, ts::Spectrum::triangular(9), {.dtype = DType::f32});
  ts::RealSHT on_cpu = serial({}, grid, sht.spectrum());
  const std::array sizes{1.0, test::nan, 1e-30, 1e30, HUGE_VAL, 1e-12, 0.0, 1e12};
  for (const Op op : {Op::analysis, Op::synthesis}) {
    const ts::Tensor drawn = whole_noise(sht, op, {std::ssize(sizes)});
    Numbers values = numbers(drawn);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= sizes.at(i * sizes.size() / values.size());
    const ts::Tensor input = tensor(values, drawn.shape(), drawn.dtype(), test_device());
    const ts::Tensor found = apply(sht, op, input);
    const ts::Tensor expected = apply(on_cpu, op, as(input, DType::f64));
    for (Index field = 0; field < std::ssize(sizes); ++field) {
      CAPTURE(name_of(op), sizes.at(field));
      const Numbers own = numbers(found.view().select(0, field));
      if (sizes.at(field) == 0) {
        CHECK(dot(own, own) == 0);
      } else if (std::isfinite(sizes.at(field))) {
        CHECK(relative_error(own, numbers(expected.view().select(0, field))) < bound(DType::f32));
      } else {
        CHECK(!std::isfinite(dot(own, own)));
      }
    }
  }
}
