#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "support/transforms.hpp"

using namespace test;

namespace {

constexpr ts::AnalysisMode quadrature = ts::AnalysisMode::quadrature;

/// Every operation, precision and instruction set, on one field and on a batch, so that both kernel families run.
template <class Sht = ts::RealSHT>
void check_against_direct_sums(const ts::Grid& grid, const ts::Spectrum& spectrum, Index fields = 6,
                               ts::AnalysisMode mode = quadrature) {
  CAPTURE(to_string(grid), spectrum.truncation(), spectrum.max_order());
  const int field_dim = leading_of<Sht>({}).size();
  for (const Op op : all_ops) {
    const Sht shapes(grid, spectrum, {.dtype = DType::f32, .mode = mode});
    const ts::Tensor single = whole_noise(shapes, op, leading_of<Sht>({fields}));
    const Numbers expected = direct(shapes, op, single);
    const ts::Shape by_field = leading_of<Sht>({fields});
    const Numbers first =
        numbers(ts::ConstView(expected.data(), by_field.concat({std::ssize(expected) / by_field.elements()}))
                    .select(field_dim, 0));
    for_each_target([&](const ts::GroupOptions& where) {
      for (const DType dtype : both_precisions) {
        CAPTURE(op, dtype);
        auto sht = serial<Sht>(where, grid, spectrum, {.dtype = dtype, .mode = mode});
        const ts::Tensor input = tensor(numbers(single), single.shape(), input_dtype(sht, op));
        CHECK(relative_error(numbers(apply(sht, op, input)), expected) <= bound(dtype));
        CHECK(relative_error(numbers(apply(sht, op, input.view().select(field_dim, 0))), first) <= bound(dtype));
      }
    });
  }
}

}  // namespace

TEST_CASE("nodes and weights match the reference's", "[reference]") {
  for (const ts::GridKind kind : all_kinds) {
    for (const Index rings : {2, 3, 4, 9, 64, 181, 720}) {
      const ts::Grid grid(kind, rings, 4, {.south_first = rings % 3 == 0});
      CAPTURE(to_string(grid));
      const reference::DirectSums sums = direct_sums(ts::RealSHT(grid, ts::Spectrum::triangular(0)));
      Numbers sines = grid.latitudes();
      for (double& value : sines) value = std::sin(value * std::numbers::pi / 180);
      CHECK(largest_difference(sines, {sums.nodes().begin(), sums.nodes().end()}) <= 5e-16);
      CHECK(relative_error(grid.weights(), {sums.weights().begin(), sums.weights().end()}) <= 3e-16);
    }
  }
}

TEST_CASE("all operations match direct sums on HEALPix and on any rings", "[reference]") {
  // The longitudes of these 20 rings of one length are more than a vector's lanes, and only the north has rings.
  Numbers latitudes(20);
  Numbers longitudes(20);
  for (int ring = 0; ring < 20; ++ring) {
    latitudes[ring] = 85 - 4 * ring;
    longitudes[ring] = 17.3 * ring;
  }
  const ts::Grid spiral = ts::Grid::from_rings(latitudes, std::vector<Index>(20, 10), longitudes);
  const ts::Grid one_ring = ts::Grid::from_rings({-30}, {7}, {45}, {1.9});
  for (const ts::Grid& grid : {ts::Grid::healpix(1), ts::Grid::healpix(3), ts::Grid::healpix(4, ts::PixelOrder::nested),
                               crooked_grid(), spiral, one_ring}) {
    check_against_direct_sums(grid, ts::Spectrum::triangular(11));
    check_against_direct_sums<ts::VectorSHT>(grid, ts::Spectrum::trapezoidal(9, 8, ts::SpectrumOptions::ecmwf()), 3);
  }
}

TEST_CASE("all operations match direct sums on every grid kind and convention", "[reference]") {
  int turn = 0;
  for (const ts::GridKind kind : all_kinds) {
    for (const ts::Normalization normalization : all_normalizations) {
      ++turn;
      const ts::GridOptions geometry{.south_first = turn % 2 == 0, .first_longitude = turn % 3 * -33.3};
      check_against_direct_sums({kind, 13 + turn, 27 + turn, geometry},
                                ts::Spectrum::triangular(11 + turn / 2, {normalization, turn % 4 < 2}));
    }
  }
}

TEST_CASE("trapezoids, extra columns, folded orders and tiny grids match direct sums", "[reference]") {
  check_against_direct_sums(ts::Grid::gauss(30, 20), ts::Spectrum::trapezoidal(29, 6), 17);
  check_against_direct_sums(ts::Grid::gauss(9, 20), ts::Spectrum::trapezoidal(8, 21), 45);
  check_against_direct_sums(ts::Grid::equiangular(7, 8, {.first_longitude = 10}), ts::Spectrum::triangular(30));
  check_against_direct_sums(ts::Grid::cell_centered(6, 7), ts::Spectrum::triangular(25));
  check_against_direct_sums(ts::Grid::gauss(1, 1), ts::Spectrum::triangular(2));
  check_against_direct_sums(ts::Grid::lobatto(2, 2), ts::Spectrum::triangular(3));
  check_against_direct_sums(ts::Grid::gauss(4, 202), ts::Spectrum::triangular(150));
}

TEST_CASE("grids of several latitude blocks match direct sums", "[reference]") {
  check_against_direct_sums(ts::Grid::gauss(100, 192), ts::Spectrum::triangular(95), 5);
  check_against_direct_sums(ts::Grid::lobatto(401, 16), ts::Spectrum::trapezoidal(130, 7), 5);
  check_against_direct_sums(ts::Grid::equiangular(1931, 6), ts::Spectrum::trapezoidal(40, 2), 5);
}

TEST_CASE("winds match direct sums on every grid kind and convention", "[reference]") {
  int turn = 0;
  for (const ts::GridKind kind : all_kinds) {
    for (const ts::Normalization normalization : all_normalizations) {
      ++turn;
      check_against_direct_sums<ts::VectorSHT>({kind, 8 + turn, 20 + turn, {turn % 2 == 0, turn * 7.5}},
                                               ts::Spectrum::triangular(7 + turn / 2, {normalization, turn % 4 < 2}),
                                               turn % 3 == 0 ? 19 : 3);
    }
  }
  for (const Index truncation : {0, 1, 2})
    check_against_direct_sums<ts::VectorSHT>(ts::Grid::lobatto(4, 4), ts::Spectrum::triangular(truncation), 3);
  check_against_direct_sums<ts::VectorSHT>(ts::Grid::gauss(30, 20), ts::Spectrum::trapezoidal(29, 0), 3);
  check_against_direct_sums<ts::VectorSHT>(ts::Grid::lobatto(101, 192), ts::Spectrum::triangular(95), 3);
}

TEST_CASE("exact analysis on regular grids integrates the rings' interpolant, on any input", "[reference]") {
  constexpr ts::AnalysisMode exact = ts::AnalysisMode::exact;
  for (const ts::GridKind kind : {ts::GridKind::equiangular, ts::GridKind::cell_centered}) {
    for (const Index rings : {2, 3, 4, 9, 16, 98}) {
      const ts::Grid grid(kind, rings, 2 * rings, {rings % 3 == 0, 10});
      // The largest has orders that need no resampling, and one of its circles takes Bluestein's algorithm.
      check_against_direct_sums(grid, ts::Spectrum::triangular(grid.max_exact_degree()), 5, exact);
      check_against_direct_sums<ts::VectorSHT>(grid, ts::Spectrum::triangular(grid.max_exact_degree()),
                                               rings < 20 ? 3 : 1, exact);
    }
  }
}

TEST_CASE("reduced grids match direct sums, with orders folded onto the short rings", "[reference]") {
  const ts::Grid ragged = ts::Grid::reduced_gauss({1, 2, 7, 7, 12, 194, 97, 194, 12, 7, 7, 2, 1}, {true, -20});
  for (const ts::Grid& grid : {ts::Grid::octahedral(12), ragged, ts::Grid::reduced_gauss({8, 8, 8, 8})}) {
    check_against_direct_sums(grid, ts::Spectrum::triangular(23, ts::SpectrumOptions::ecmwf()), 19);
    check_against_direct_sums<ts::VectorSHT>(grid, ts::Spectrum::trapezoidal(11, 9), 5);
  }
}

TEST_CASE("outputs and gradients match torch-harmonics and ducc0", "[reference]") {
  const auto cases = nlohmann::json::parse(std::ifstream(fixture_path("transforms.json")))["cases"];
  REQUIRE(cases.size() >= 8);
  for (const auto& fixture : cases) {
    const ts::Grid grid(kind_named(fixture["kind"]), fixture["nlat"], fixture["nlon"],
                        {.first_longitude = fixture["first_longitude"]});
    const ts::Spectrum spectrum =
        ts::Spectrum::trapezoidal(fixture["truncation"], fixture["max_order"], {.phase = fixture["phase"]});
    CAPTURE(fixture["peer"], to_string(grid));
    for_each_target([&](const ts::GroupOptions& where) {
      for (const DType dtype : both_precisions) {
        ts::RealSHT sht = serial(where, grid, spectrum, {.dtype = dtype, .mode = quadrature});
        for (const Op op : all_ops) {
          const char* key = name_of(op);
          const ts::Tensor input = tensor(fixture[to_grid(op) ? "coefficients" : "grid"],
                                          input_layout(sht, op).global_shape(), input_dtype(sht, op));
          CAPTURE(key);
          CHECK(relative_error(numbers(apply(sht, op, input)), fixture[key]) <= bound(dtype));
        }
      }
    });
  }
}

TEST_CASE("the accuracy bounds hold at T2047, where the sectoral functions underflow", "[large]") {
  const ts::Grid grid = ts::Grid::gauss(2048, 4096);
  for (const DType dtype : both_precisions) {
    ts::RealSHT sht = serial({.device = test_device()}, grid, ts::Spectrum::triangular(2047), {.dtype = dtype});
    const reference::DirectSums sums = direct_sums(sht);
    for (const Op op : {Op::analysis, Op::synthesis}) {
      const ts::Tensor field = whole_noise(sht, op, {});
      const Numbers input = numbers(field);
      // The ends have the largest errors, so they count in full, and each other sample for the entries up to the next.
      const std::vector<Index> samples{0,    1,    2,    4,    16,   100,  400,  750,  1000,
                                       1023, 1024, 1300, 1650, 1950, 2032, 2044, 2046, 2047};
      std::vector<Numbers> expected;
      for (const Index at : samples) {
        if (op == Op::synthesis) {
          expected.push_back(sums.rings(reference::Operator::synthesis,
                                        {reinterpret_cast<const reference::Complex*>(input.data()), input.size() / 2},
                                        {at}));
        } else {
          const auto column = sums.order(reference::Operator::analysis, input, at);
          expected.push_back(numbers(ts::ConstView(column.data(), {2048})));
        }
      }
      for (const Index fields : {1, 5}) {
        const ts::Tensor output =
            apply(sht, op,
                  ts::ConstView(field.view().data(), field.dtype(), ts::Shape{fields}.concat(field.shape()),
                                {0, field.shape()[1], 1}));
        double square = 0;
        for (std::size_t i = 0; i < samples.size(); ++i) {
          const ts::ConstView line =
              output.view().select(0, fields - 1).select(op == Op::synthesis ? 0 : 1, samples[i]);
          square += std::pow(relative_error(numbers(line), expected[i]), 2) *
                    static_cast<double>((i + 1 < samples.size() ? samples[i + 1] : 2048) - samples[i]) / 2048;
        }
        CAPTURE(dtype, op, fields);
        CHECK(std::sqrt(square) <= bound(dtype));
      }
    }
  }
}
