#include <cmath>
#include <limits>

#include "support/catch.hpp"
#include "support/transforms.hpp"
#include "tesseral/detail/stand_in.hpp"

// The parts of the library that the stand-in for ecTrans relies on, against answers that need no ecTrans.

using namespace test;

TEST_CASE("a doubled equator repeats the middle ring of an equiangular grid", "[answers]") {
  const ts::Spectrum spectrum = ts::Spectrum::triangular(6);
  for_each_target([&](const ts::GroupOptions& where) {
    ts::RealSHT plain = serial(where, ts::Grid::equiangular(13, 16), spectrum);
    Numbers latitudes = plain.grid().latitudes();
    Numbers weights = plain.grid().weights();
    const double shared = weights[6] /= 2;
    latitudes.insert(latitudes.begin() + 6, 0);
    weights.insert(weights.begin() + 6, shared);
    const ts::Grid grid = ts::Grid::from_rings(latitudes, std::vector<Index>(14, 16), Numbers(14), weights);
    ts::RealSHT doubled = serial(where, grid, spectrum, {.mode = ts::AnalysisMode::quadrature});
    for (const Index fields : {1, 9}) {
      const ts::Tensor coefficients = whole_noise(plain, Op::synthesis, {fields});
      const ts::Tensor once = apply(plain, Op::synthesis, coefficients);
      const ts::Tensor twice = apply(doubled, Op::synthesis, coefficients);
      for (const Index half : {0, 1})
        CHECK(relative_error(numbers(twice.view().slice(1, 7 * half * 16, Index{7} * 16)),
                             numbers(once.view().slice(1, 6 * half, 7))) <= 1e-14);
      CHECK(relative_error(numbers(apply(doubled, Op::analysis, twice)), numbers(apply(plain, Op::analysis, once))) <=
            1e-14);
    }
  });
}

TEST_CASE("cosine_winds gives the winds of VectorSHT times the cosine of the latitude", "[answers]") {
  const ts::Grid grid = ts::Grid::gauss(12, 24);
  for (const ts::Normalization normalization : all_normalizations) {
    const ts::Spectrum spectrum =
        ts::Spectrum::triangular(9, {normalization, normalization == ts::Normalization::ortho});
    const ts::TransformOptions options{.layout = ts::SpectralLayout::packed, .radius = 3};
    ts::VectorSHT winds(grid, spectrum, options);
    ts::RealSHT scalars(grid, spectrum, options);
    ts::Tensor given = noise({2, 3, 55}, DType::c128, 1);
    // The results reach one degree higher, and are cut.
    for (const ts::OrderRun& run : winds.coefficient_layout().orders())
      fill(given.view().slice(2, run.offset + run.count - 1, 1), 0);
    ts::Tensor found({2, 3, 55}, DType::c128);
    // It takes real arrays with the field last.
    const auto as_reals = [](ts::Tensor& pair, Index which) {
      return ts::View(pair.view().select(0, which).data(), DType::f64, {110, 3}, {1, 110});
    };
    const auto find = [&](double radius, const ts::View& v) {
      ts::detail::cosine_winds(winds.mesh().group(), spectrum, winds.coefficient_layout(), radius, as_reals(given, 0),
                               as_reals(given, 1), as_reals(found, 0), v);
    };
    find(3, as_reals(found, 1));
    Numbers expected = numbers(apply(winds, Op::synthesis, given));
    const Numbers sines = ts::detail::sines_of_latitudes(grid);
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= std::sqrt(1 - std::pow(sines[i / 24 % 12], 2));
    CHECK(relative_error(numbers(apply(scalars, Op::synthesis, found)), expected) <= 1e-13);
    CHECK_REFUSED(find(0, as_reals(found, 1)), invalid_argument, "radius");
    CHECK_REFUSED(find(3, as_reals(found, 0)), overlap, "v");
    CHECK_REFUSED(find(3, as_reals(found, 1).slice(1, 0, 2)), shape_mismatch, "v");
  }
}

TEST_CASE("the Legendre functions are orthonormal where their first values underflow", "[answers]") {
  // At order 1100, the rings poleward of 58 degrees start below the smallest double, and matter from degree 2100 on.
  constexpr Index order = 1100;
  constexpr Index degrees = 1900;
  constexpr Index rings = 1500;
  const ts::Grid grid = ts::Grid::gauss(2 * rings, 1);
  ts::Tensor table({degrees, rings}, DType::f64);
  ts::detail::LegendreFunctions(grid, ts::SpectrumOptions::ecmwf(), order).write(order, 0, table);
  const Numbers weights = grid.weights();
  const auto product = [&](Index a, Index b) {
    double sum = 0;
    for (Index ring = 0; ring < rings; ++ring)
      sum += weights[ring] * table.data<double>()[a * rings + ring] * table.data<double>()[b * rings + ring];
    return sum;
  };
  for (const Index degree : {Index{0}, Index{701}, degrees - 3}) {
    CHECK(std::abs(product(degree, degree) - 1) <= 1e-11);
    CHECK(std::abs(product(degree, degree + 2)) <= 1e-11);
  }
}

TEST_CASE("a grid's means hold numbers of any size, and say when they are not finite", "[answers]") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const ts::Grid grid = ts::Grid::from_rings({30, -30}, {3, 5}, {0, 0}, {1, 1});
  const std::vector<ts::Segment> all{{0, 0, 3}, {1, 0, 5}};
  const auto mean_of = [&](double north, double south, double last) {
    // In blocks of 3, whose last entry is no point.
    const Numbers values{north, north, north, south, south, south, south, last, std::nan("")};
    return ts::detail::summarize_grid(ts::Group::self(), grid, all, {values.data(), {3, 1, 3}}).means.front();
  };
  for (const double size : {1.0, 1e-305, 1e307})
    CHECK(std::abs(mean_of(size, -3 * size, 2 * size) / size + 0.5) <= 1e-15);
  CHECK(mean_of(0, 0, 0) == 0);
  CHECK(mean_of(1, 1, -infinity) == -infinity);
  CHECK(std::isnan(mean_of(infinity, 1, -infinity)));
  CHECK(std::isnan(mean_of(1, 1, std::nan(""))));
  const Numbers after_nan{std::nan(""), -5, 7, 1, 1, 1, 1, 1};
  const auto summary = ts::detail::summarize_grid(ts::Group::self(), grid, all, {after_nan.data(), {1, 1, 8}});
  CHECK(summary.own_least == Numbers{-5});
  CHECK(summary.own_greatest == Numbers{7});
}

TEST_CASE("a norm by orders survives squares that leave the range of a double", "[answers]") {
  const ts::RealSHT sht(ts::Grid::gauss(4, 8), ts::Spectrum::triangular(2, ts::SpectrumOptions::ecmwf()),
                        {.layout = ts::SpectralLayout::packed});
  const Numbers sizes{1e-200, 1, 0, 1e200, 5};
  ts::Tensor coefficients({12, 5}, DType::f64);
  for (Index field = 0; field < 5; ++field) {
    coefficients.data<double>()[field] = sizes[field];
    coefficients.data<double>()[5 + field] = std::nan("");       // The imaginary part of l = 0
    coefficients.data<double>()[55 + field] = 2 * sizes[field];  // and of l = m = 2.
  }
  ts::Tensor norms({5}, DType::f64);
  ts::SpectralOperators operators(sht);
  ts::detail::sum_norms_by_order(operators);
  operators.norm(coefficients, norms);
  for (Index field = 0; field < 5; ++field)
    CHECK(std::abs(norms.data<double>()[field] - 3 * sizes[field]) <= 1e-15 * sizes[field]);
}

TEST_CASE("a weighted norm weighs each degree's mean square", "[answers]") {
  const ts::RealSHT sht(ts::Grid::gauss(4, 8), ts::Spectrum::triangular(2, ts::SpectrumOptions::ecmwf()));
  ts::Tensor coefficients = sht.make_coefficients();
  coefficients.data<std::complex<double>>()[0] = 3;
  coefficients.data<std::complex<double>>()[7] = {1, 2};  // l = 2, m = 1
  ts::SpectralOperators operators(sht);
  ts::Tensor norm({}, DType::f64);
  operators.weighted_norm(Numbers{1, 100, 4}, coefficients, norm);
  CHECK(std::abs(*norm.data<double>() - 7) <= 1e-14);
  CHECK_REFUSED(operators.weighted_norm(Numbers{1, 1}, coefficients, norm), shape_mismatch, "weights");
}

TEST_CASE("a band is divided from west to east, and rings keep the orders of their rule", "[layout]") {
  const ts::Grid grid = ts::Grid::reduced_gauss({4, 8, 8, 4});
  CHECK(ts::detail::divide_band(grid, 2, 10, 2) ==
        std::vector<std::vector<ts::Segment>>{{{0, 2, 1}, {1, 0, 4}}, {{0, 3, 1}, {1, 4, 4}}});
  CHECK_REFUSED(ts::detail::divide_band(grid, 20, 5, 2), invalid_argument, "count");
  const ts::Spectrum spectrum = ts::Spectrum::triangular(3);
  CHECK(ts::detail::highest_orders(grid, spectrum, ts::ShortRings::fold) == std::vector<Index>{3, 3, 3, 3});
  CHECK(ts::detail::highest_orders(grid, spectrum, ts::ShortRings::nyquist) == std::vector<Index>{2, 3, 3, 2});
  CHECK(ts::detail::highest_orders(grid, spectrum, ts::ShortRings::ectrans) == std::vector<Index>{1, 3, 3, 1});
}
