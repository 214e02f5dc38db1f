#include <cmath>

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
    const auto find = [&](double radius, const ts::View& v) {
      ts::detail::cosine_winds(spectrum, winds.coefficient_layout(), radius, given.view().select(0, 0),
                               given.view().select(0, 1), found.view().select(0, 0), v);
    };
    find(3, found.view().select(0, 1));
    Numbers expected = numbers(apply(winds, Op::synthesis, given));
    const Numbers sines = ts::detail::sines_of_latitudes(grid);
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= std::sqrt(1 - std::pow(sines[i / 24 % 12], 2));
    CHECK(relative_error(numbers(apply(scalars, Op::synthesis, found)), expected) <= 1e-13);
    CHECK_REFUSED(find(0, found.view().select(0, 1)), invalid_argument, "radius");
    CHECK_REFUSED(find(3, found.view().select(0, 0)), overlap, "v");
    CHECK_REFUSED(find(3, found.view().select(0, 1).slice(0, 0, 2)), shape_mismatch, "v");
  }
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
