#include <cmath>
#include <numbers>

#include "support/catch.hpp"
#include "support/transforms.hpp"

// HEALPix, custom grids, and the analyses that iterate.

using namespace test;

namespace {

Numbers combined(Numbers a, double sign, const Numbers& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += sign * b[i];
  return a;
}

/// The plain sum of what some coefficients leave of the fields, by direct sums.
template <class Sht>
Numbers sum_of_misfit(const Sht& sht, const ts::Tensor& fields, const Numbers& coefficients, const ts::Shape& shape) {
  const Numbers fitted = direct(sht, Op::synthesis, tensor(coefficients, shape, DType::c128));
  return direct(sht, Op::analysis, tensor(combined(numbers(fields), -1, fitted), fields.shape()));
}

template <class Sht>
void check_iterations(const ts::Grid& grid, Index truncation, ts::ShortRings rule = ts::ShortRings::fold) {
  CAPTURE(to_string(grid), truncation, rule);
  for_each_target([&](const ts::GroupOptions& where) {
    auto sht = serial<Sht>(where, grid, ts::Spectrum::triangular(truncation),
                           {.mode = ts::AnalysisMode::quadrature, .short_rings = rule, .iterations = 2});
    const ts::Tensor fields = whole_noise(sht, Op::analysis, leading_of<Sht>({3}));
    const ts::Tensor found = apply(sht, Op::analysis, fields);
    Numbers expected = direct(sht, Op::analysis, fields);
    for (int i = 0; i < 2; ++i) expected = combined(expected, 1, sum_of_misfit(sht, fields, expected, found.shape()));
    CHECK(relative_error(numbers(found), expected) <= bound(DType::f64));
  });
}

template <class Sht>
void check_fit(const ts::Grid& grid) {
  const ts::Spectrum spectrum = ts::Spectrum::triangular(grid.max_exact_truncation());
  CAPTURE(to_string(grid), spectrum.truncation());
  const auto plan = [&](DType dtype) {
    return serial<Sht>({.device = test_device()}, grid, spectrum, {.dtype = dtype, .radius = 1});
  };
  Sht precise = plan(DType::f64);
  Sht single = plan(DType::f32);
  const ts::Tensor rounded = whole_noise(single, Op::analysis, leading_of<Sht>({3}));
  const ts::Tensor fields = tensor(numbers(rounded), rounded.shape());
  const ts::Tensor found = apply(precise, Op::analysis, fields);
  // The misfit of a least-squares fit is orthogonal to every harmonic.
  const Numbers left = sum_of_misfit(precise, fields, numbers(found), found.shape());
  CHECK(std::sqrt(dot(left, left) / dot(numbers(found), numbers(found))) <= bound(DType::f64));
  CHECK(relative_error(numbers(apply(single, Op::analysis, rounded)), numbers(found)) <= bound(DType::f32));
}

}  // namespace

TEST_CASE("iterations add the plain sum of the misfit, on any grid", "[reference]") {
  const ts::Grid turned = ts::Grid::gauss(6, 8, {.first_longitude = 11});
  for (const ts::Grid& grid : {ts::Grid::healpix(2, ts::PixelOrder::nested), crooked_grid(), turned}) {
    check_iterations<ts::RealSHT>(grid, 10);
    check_iterations<ts::VectorSHT>(grid, 5);
  }
  check_iterations<ts::RealSHT>(crooked_grid(), 10, ts::ShortRings::nyquist);
}

TEST_CASE("exact analysis on HEALPix and custom grids is the least-squares fit", "[reference]") {
  for (const ts::Grid& grid : {ts::Grid::healpix(1), ts::Grid::healpix(3), crooked_grid()}) {
    check_fit<ts::RealSHT>(grid);
    check_fit<ts::VectorSHT>(grid);
  }
}

TEST_CASE("fine HEALPix grids recover the fields that are hardest for them", "[large]") {
  // The fit's steps come from a coarser grid. What is left of an error after several fits lies where they do worst.
  for (const auto& [nside, truncation] : {std::pair(33, 66), {50, 12}, {64, 100}, {100, 200}, {256, 383}, {256, 512}}) {
    CAPTURE(nside, truncation);
    ts::RealSHT sht(ts::Grid::healpix(nside), ts::Spectrum::triangular(truncation));
    ts::Tensor given = apply(sht, Op::analysis, whole_noise(sht, Op::analysis, {}));
    for (int round = 0; round < 3; ++round) {
      const Numbers back = numbers(apply(sht, Op::analysis, apply(sht, Op::synthesis, given)));
      CHECK(relative_error(back, numbers(given)) <= bound(DType::f64));
      given = tensor(combined(back, -1, numbers(given)), given.shape(), DType::c128);
    }
  }
}

TEST_CASE("float32 winds keep the promised accuracy at the limit of a grid without a pole", "[large]") {
  Numbers latitudes(720);
  for (int ring = 0; ring < 720; ++ring) latitudes[ring] = 90 - ring / 4.0;
  const ts::Grid grid = ts::Grid::from_rings(latitudes, std::vector<Index>(720, 1440), Numbers(720));
  const ts::Spectrum spectrum = ts::Spectrum::triangular(grid.max_exact_truncation());
  ts::VectorSHT single(grid, spectrum, {.dtype = DType::f32});
  ts::VectorSHT precise(grid, spectrum);
  const ts::Tensor winds = whole_noise(single, Op::analysis, {2, 4});
  CHECK(relative_error(numbers(apply(single, Op::analysis, winds)),
                       numbers(apply(precise, Op::analysis, tensor(numbers(winds), winds.shape())))) <=
        bound(DType::f32));
}

TEST_CASE("a truncation that cannot be fitted is refused with the limit", "[contracts]") {
  const auto plan = [](const ts::Grid& grid, Index truncation) {
    return ts::RealSHT(grid, ts::Spectrum::triangular(truncation));
  };
  CHECK(ts::Grid::healpix(4096).max_exact_truncation() == 8192);
  CHECK_REFUSED(plan(ts::Grid::healpix(4096), 8193), limit_exceeded, "healpix H4096 reaches 8192", "quadrature");
  const Index limit = crooked_grid().max_exact_truncation();
  CHECK((limit >= 5 && limit <= 10));
  for (const Index beyond : {limit + 1, Index{5000}})
    CHECK_REFUSED(plan(crooked_grid(), beyond), limit_exceeded, "reaches " + std::to_string(limit) + ";");
  CHECK_REFUSED(plan(ts::Grid::from_rings({1.2, 0, -1.2}, {8, 8, 8}, {0, 0, 0}), 2), limit_exceeded, "degrees");
  for (const ts::ShortRings rule : {ts::ShortRings::nyquist, ts::ShortRings::ectrans}) {
    CHECK_REFUSED(ts::RealSHT(crooked_grid(), ts::Spectrum::triangular(3), {.short_rings = rule}), invalid_argument,
                  "needs all orders");
  }
  CHECK_REFUSED(ts::RealSHT(crooked_grid(), ts::Spectrum::triangular(3), {.iterations = 3}), invalid_argument,
                "needs mode quadrature");
}

TEST_CASE("a custom grid keeps its rings, and weighs them by area", "[layout]") {
  const ts::Grid grid = ts::Grid::from_rings({90, -30, -90}, {1, 6, 2}, {0, 30, -5});
  CHECK(grid.latitudes() == Numbers{90, -30, -90});
  CHECK(grid.first_longitudes() == Numbers{0, 30, -5});
  CHECK(grid.longitudes(2) == Numbers{-5, 175});
  const double root = std::numbers::sqrt3 / 2;
  CHECK(largest_difference(grid.weights(), {0.5, 0.5 + root, 1 - root}) <= 3e-16);
  CHECK(grid == ts::Grid::from_rings(grid.latitudes(), {1, 6, 2}, grid.first_longitudes(), grid.weights()));
  CHECK(grid != ts::Grid::from_rings(grid.latitudes(), {1, 6, 2}, {0, 30, 5}));
  CHECK(ts::Grid::healpix(2) != ts::Grid::healpix(2, ts::PixelOrder::nested));
  const Numbers shares = ts::Grid::from_rings({45, 45, 45, -45}, {4, 4, 4, 4}, Numbers(4)).weights();
  CHECK(largest_difference(shares, {1.0 / 3, 1.0 / 3, 1.0 / 3, 1}) <= 3e-16);
  const Numbers joined = ts::Grid::from_rings({70, std::nextafter(-70.0, 0)}, {4, 4}, {0, 0}).latitudes();
  CHECK(joined[0] == -joined[1]);
}

TEST_CASE("rings that make no grid are refused", "[contracts]") {
  using ts::Grid;
  CHECK_REFUSED(Grid::healpix(0), invalid_argument, "nside is 0");
  CHECK_REFUSED(Grid::healpix(8193), limit_exceeded, "8192");
  CHECK_REFUSED(Grid::healpix(6, ts::PixelOrder::nested), invalid_argument, "power of 2");
  CHECK_REFUSED(Grid(ts::GridKind::custom, 4, 8), invalid_argument, "from_rings()");
  CHECK_REFUSED(Grid::from_rings({}, {}, {}), invalid_argument, "ring_lengths");
  CHECK_REFUSED(Grid::from_rings({10, 0}, {4}, {0}), shape_mismatch, "latitudes has 2");
  CHECK_REFUSED(Grid::from_rings({10}, {4}, {0}, {1, 1}), shape_mismatch, "weights has 2");
  CHECK_REFUSED(Grid::from_rings({10, 0}, {4, 4}, {0, 0}, {0.5, 0.5}), invalid_argument, "sum to 1;");
  CHECK_REFUSED(Grid::from_rings({10, 0}, {4, 0}, {0, 0}), invalid_argument, "ring_lengths[1] is 0");
  CHECK_REFUSED(Grid::from_rings({10, 170}, {4, 4}, {0, 0}), invalid_argument, "latitudes[1] is 170", "-90 to 90");
  CHECK_REFUSED(Grid::from_rings({10, 20, 0}, {4, 4, 4}, {0, 0, 0}), invalid_argument, "latitudes[1] is 20 after 10");
  CHECK_REFUSED(Grid::from_rings({10}, {4}, {test::nan}), invalid_argument, "first_longitudes[0]");
  const Grid nested = Grid::healpix(2, ts::PixelOrder::nested);
  CHECK_REFUSED(ts::RealSHT(nested, ts::Spectrum::triangular(2), {.ownership = ts::Ownership::equal_regions}),
                invalid_argument, "runs of pixels");
  CHECK_REFUSED(ts::RealSHT(nested, ts::Spectrum::triangular(2)).grid_layout().segments(), invalid_argument, "nested");
}

TEST_CASE("a fit with fewer orders reaches the grid's highest exact truncation", "[contracts]") {
  // Its condition is close to the limit, and is estimated differently for fewer orders.
  const ts::Grid grid =
      ts::Grid::from_rings({-77.142857142857139, -41.785714285714278, -28.928571428571431, 6.4285714285714306,
                            25.714285714285708, 54.642857142857146, 80.357142857142861},
                           {21, 21, 21, 11, 21, 5, 21}, {0, -234.3, 0, 0, -206.4, 228.4, 147.3});
  REQUIRE(grid.max_exact_truncation() == 4);
  CHECK_NOTHROW(ts::VectorSHT(grid, ts::Spectrum::trapezoidal(4, 3)));
}
