#include <cmath>
#include <numbers>

#include "support/catch.hpp"
#include "support/transforms.hpp"

using namespace test;

namespace {

const double root_four_pi = std::sqrt(4 * std::numbers::pi);

void check_low_degrees(const ts::GroupOptions& where, const ts::Grid& grid) {
  CAPTURE(to_string(grid), grid.options().south_first, grid.options().first_longitude);
  ts::RealSHT sht = serial(where, grid, ts::Spectrum::triangular(3));
  const Numbers field =
      sampled(grid, [](double theta, double phi) { return 1 + std::cos(theta) + std::sin(theta) * std::cos(phi); });
  Numbers expected(32);
  expected[0] = 3.5449077018110318;
  expected[8] = 2.046653415892977;
  expected[10] = -1.447202509116535;
  CHECK(largest_difference(numbers(apply(sht, Op::analysis, tensor(field, {grid.rings(), grid.longest_ring()}))),
                           expected) <= 1e-14);
}

ts::Tensor scrambled_field() {
  Numbers values;
  for (int j = 0; j < 9; ++j) {
    for (int k = 0; k < 16; ++k) values.push_back(std::sin(1 + j * j + 0.7 * k * k + j * k));
  }
  return tensor(values, {9, 16});
}

double gradient_at_2_5(ts::RealSHT& sht) {
  ts::Tensor gradient(sht.coefficient_layout().global_shape(), DType::c128);
  std::fill_n(gradient.data<std::complex<double>>(), gradient.shape().elements(), std::complex(1.0, 2.0));
  return numbers(apply(sht, Op::adjoint_analysis, gradient))[2 * 16 + 5];
}

}  // namespace

TEST_CASE("every grid kind gives a low-degree field's coefficients, wherever it starts", "[answers]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const ts::GridKind kind : all_kinds) {
      for (const Index rings : {8, 9}) {
        for (const ts::GridOptions options :
             {ts::GridOptions{}, {true, 0}, {false, -180}, {false, 0.5}, {true, 1000.25}}) {
          check_low_degrees(where, {kind, rings, 16, options});
        }
      }
    }
  });
}

TEST_CASE("a Lobatto transform gives torch-harmonics's value and gradient", "[answers]") {
  for_each_target([](const ts::GroupOptions& where) {
    ts::RealSHT sht = serial(where, ts::Grid::lobatto(9, 16), ts::Spectrum::triangular(7));
    const ts::Tensor a = apply(sht, Op::analysis, scrambled_field());
    CHECK(largest_difference(numbers(a.view().select(0, 3).select(0, 2)),
                             {-0.031823931303139485, -0.058822014774205664}) <= 1e-12);
    CHECK(std::abs(gradient_at_2_5(sht) + 0.34785243038095165) <= 1e-12);
  });
}

TEST_CASE("the Nyquist order gives torch-harmonics's value and gradient", "[answers]") {
  for_each_target([](const ts::GroupOptions& where) {
    ts::RealSHT sht = serial(where, ts::Grid::equiangular(9, 16), ts::Spectrum::triangular(8),
                             {.mode = ts::AnalysisMode::quadrature});
    const ts::Tensor a = apply(sht, Op::analysis, scrambled_field());
    CHECK(largest_difference(numbers(a.view().select(0, 8).select(0, 8)), {0.1475419589540772, 0}) <= 1e-12);
    CHECK(std::abs(gradient_at_2_5(sht) + 0.3449404648900461) <= 1e-12);
  });
}

TEST_CASE("every unit coefficient comes back, at the last degree and in both parities", "[answers]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const Index truncation : {0, 1, 14, 15}) {
      const Index size = truncation + 1;
      Numbers units;
      for (Index at = 0; at < 2 * size * size; ++at) {
        const Index m = at / 2 % size;
        if (m > at / 2 / size || (m == 0 && at % 2 == 1)) continue;
        units.resize(units.size() + 2 * size * size);
        units[units.size() - 2 * size * size + at] = 1;
      }
      for (const Index rings : {16, 17, 18, 19}) {
        CAPTURE(truncation, rings);
        ts::RealSHT sht = serial(where, ts::Grid::gauss(rings, 32), ts::Spectrum::triangular(truncation));
        const ts::Tensor fields = apply(sht, Op::synthesis, tensor(units, {size * size, size, size}, DType::c128));
        CHECK(largest_difference(numbers(apply(sht, Op::analysis, fields)), units) <= 1e-12);
      }
    }
  });
}

TEST_CASE("an imaginary part at order 0 never reaches the grid", "[answers]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const Index nlon : {15, 16, 1440, 8192}) {
      for (const double imaginary : {100.0, test::nan}) {
        ts::RealSHT sht = serial(where, ts::Grid::gauss(8, nlon), ts::Spectrum::triangular(7));
        ts::Tensor a({8, 8}, DType::c128);
        a.data<std::complex<double>>()[0] = {root_four_pi, imaginary};
        CHECK(largest_difference(numbers(apply(sht, Op::synthesis, a)), Numbers(8 * nlon, 1)) <= 1e-12);
      }
    }
  });
}

TEST_CASE("float32 keeps the global mean of surface pressure", "[answers]") {
  const ts::Grid grid = ts::Grid::gauss(320, 640);
  Numbers pressure = numbers(noise({8, 320, 640}, DType::f64, 5));
  for (double& value : pressure) value += 101325;
  const ts::Tensor fields = tensor(pressure, {8, 320, 640}, DType::f32);
  for_each_target([&](const ts::GroupOptions& where) {
    ts::RealSHT sht = serial(where, grid, ts::Spectrum::triangular(63), {.dtype = DType::f32});
    const std::vector<long double> weights = direct_sums(sht).weights();
    for (const Index count : {1, 8}) {
      const ts::Tensor a = apply(sht, Op::analysis, fields.view().slice(0, 0, count));
      for (Index field = 0; field < count; ++field) {
        const Numbers values = numbers(fields.view().select(0, field));
        long double mean = 0;
        for (std::size_t i = 0; i < values.size(); ++i) mean += weights[i / 640] * values[i] / (2 * 640);
        CHECK(std::abs(numbers(a.view().select(0, field))[0] / root_four_pi / mean - 1) <= 2e-7);
      }
    }
  });
}

TEST_CASE("the plain sum is off where exact analysis has to resample", "[answers]") {
  const ts::Grid grid = ts::Grid::equiangular(73, 144);
  ts::RealSHT sht(grid, ts::Spectrum::triangular(71), {.mode = ts::AnalysisMode::quadrature});
  ts::Tensor a = sht.make_coefficients();
  constexpr Index last_zonal = Index{71} * 72;
  a.data<std::complex<double>>()[last_zonal] = 1;
  const Numbers back = numbers(apply(sht, Op::analysis, apply(sht, Op::synthesis, a)));
  CHECK(std::abs(std::abs(back[2 * last_zonal] - 1) - 0.63) < 0.005);
  CHECK_REFUSED(ts::RealSHT(grid, ts::Spectrum::triangular(72)), limit_exceeded, "truncation is 72", "quadrature");
}
