#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "support/transforms.hpp"

using namespace test;

namespace {

constexpr ts::SpectralLayout packed = ts::SpectralLayout::packed;

/// The numbers that make_weather.py gives its peers.
ts::Tensor pattern(const ts::Shape& shape, DType dtype, bool is_complex) {
  Numbers values(shape.elements() * (is_complex ? 2 : 1));
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = static_cast<double>((i * i % 2003 * 1913 + i * 577) % 2003 - 1001) / 1024;
  return tensor(values, shape, dtype);
}

ts::Grid grid_of(const nlohmann::json& fixture) {
  if (fixture["kind"] == "octahedral") return ts::Grid::octahedral(Index{fixture["nlat"]} / 2);
  return {kind_named(fixture["kind"]), fixture["nlat"], fixture["nlon"]};
}

template <class Sht>
void check_fixture(const nlohmann::json& fixture, const ts::GroupOptions& where, DType dtype) {
  const ts::Spectrum spectrum = ts::Spectrum::triangular(
      fixture["truncation"], fixture["peer"] == "ecTrans" ? ts::SpectrumOptions::ecmwf() : ts::SpectrumOptions());
  auto sht = serial<Sht>(
      where, grid_of(fixture), spectrum,
      {.dtype = dtype, .layout = packed, .inner_product = ts::InnerProduct::both_orders, .radius = fixture["radius"]});
  CHECK(std::ranges::any_of(all_ops, [&](Op op) { return fixture.contains(name_of(op)); }));
  for (const Op op : all_ops) {
    const char* key = name_of(op);
    if (!fixture.contains(key)) continue;
    CAPTURE(key, dtype);
    const Numbers all = numbers(apply(
        sht, op, pattern(leading_of<Sht>(input_layout(sht, op).global_shape()), input_dtype(sht, op), to_grid(op))));
    Numbers sample;
    for (std::size_t i = 0; i < all.size(); i += std::size_t{fixture["stride"]}) sample.push_back(all[i]);
    CHECK(relative_error(sample, fixture[key]) <= bound(dtype));
  }
}

/// The relative change of band-limited fields, made of white noise, under analysis and synthesis.
template <class Sht>
double round_trip_error(Sht sht) {
  const ts::Tensor coefficients = apply(sht, Op::analysis, whole_noise(sht, Op::analysis, leading_of<Sht>({3})));
  return relative_error(numbers(apply(sht, Op::analysis, apply(sht, Op::synthesis, coefficients))),
                        numbers(coefficients));
}

double inner_product(const ts::Tensor& a, const ts::Tensor& b, bool counts_both_orders) {
  Numbers weighted = numbers(a);
  for (std::size_t i = 0; counts_both_orders && i < weighted.size(); ++i)
    weighted[i] *= i / 2 % a.shape()[-1] == 0 ? 1 : 2;
  return dot(weighted, numbers(b));
}

template <class Sht>
void check_adjoints(Sht sht) {
  const bool both = sht.options().inner_product == ts::InnerProduct::both_orders;
  for (const auto& [op, adjoint] :
       {std::pair(Op::analysis, Op::adjoint_analysis), {Op::synthesis, Op::adjoint_synthesis}}) {
    const ts::Tensor x = whole_noise(sht, op, leading_of<Sht>({5}), 1);
    const ts::Tensor y = whole_noise(sht, adjoint, leading_of<Sht>({5}), 2);
    const ts::Tensor image = apply(sht, op, x);
    const double scale = std::sqrt(inner_product(image, image, false) * inner_product(y, y, false));
    CHECK(std::abs(inner_product(image, y, both && !to_grid(op)) -
                   inner_product(x, apply(sht, adjoint, y), both && to_grid(op))) <= 1e-13 * scale);
  }
}

}  // namespace

TEST_CASE("winds, exact analysis and octahedral grids match ducc0 and ecTrans", "[reference]") {
  const auto cases = nlohmann::json::parse(std::ifstream(fixture_path("weather.json")))["cases"];
  REQUIRE(cases.size() >= 12);
  for (const auto& fixture : cases) {
    CAPTURE(fixture["peer"], fixture["kind"], fixture["nlat"], fixture["winds"]);
    for_each_target([&](const ts::GroupOptions& where) {
      for (const DType dtype : both_precisions)
        (fixture["winds"] ? check_fixture<ts::VectorSHT> : check_fixture<ts::RealSHT>)(fixture, where, dtype);
    });
  }
}

TEST_CASE("each grid gives its fields back at the highest exact truncation, and refuses the next", "[reference]") {
  const std::vector<Index> half{18,  25,  36,  40,  45,  50,  60,  64,  72,  75,  80,  90,  90,  96,  100, 108,
                                108, 120, 120, 120, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128};
  std::vector<Index> lengths = half;
  lengths.insert(lengths.end(), half.rbegin(), half.rend());
  const std::vector<std::pair<ts::Grid, Index>> limits{{ts::Grid::equiangular(181, 360), 179},
                                                       {ts::Grid::cell_centered(180, 360), 179},
                                                       {ts::Grid::octahedral(96), 95},
                                                       {ts::Grid::reduced_gauss(lengths), 45},
                                                       {ts::Grid::reduced_gauss({5, 30, 30, 30, 30, 5}), 2}};
  for (const auto& [grid, limit] : limits) {
    CAPTURE(to_string(grid));
    CHECK(grid.max_exact_truncation() == limit);
    CHECK_REFUSED(ts::VectorSHT(grid, ts::Spectrum::triangular(limit + 1)), limit_exceeded,
                  "reaches " + std::to_string(limit), "quadrature");
    for (const DType dtype : both_precisions) {
      const ts::GroupOptions where{.device = test_device()};
      CHECK(round_trip_error(serial(where, grid, ts::Spectrum::triangular(limit), {.dtype = dtype})) <= bound(dtype));
      CHECK(round_trip_error(serial<ts::VectorSHT>(where, grid, ts::Spectrum::triangular(limit), {.dtype = dtype})) <=
            bound(dtype));
    }
  }
}

TEST_CASE("exact analysis takes 721 x 1440 to T719", "[large]") {
  for (const DType dtype : both_precisions) {
    const ts::TransformOptions options{.dtype = dtype, .layout = packed};
    const ts::Grid grid = ts::Grid::equiangular(721, 1440);
    CHECK(round_trip_error(serial({.device = test_device()}, grid, ts::Spectrum::triangular(719), options)) <=
          2 * bound(dtype));
    CHECK(round_trip_error(serial<ts::VectorSHT>({.device = test_device()}, grid, ts::Spectrum::triangular(719),
                                                 options)) <= 2 * bound(dtype));
  }
}

TEST_CASE("adjoints are transposes in every mode and normalization", "[reference]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const ts::Normalization normalization : all_normalizations) {
      for (const ts::AnalysisMode mode : {ts::AnalysisMode::exact, ts::AnalysisMode::quadrature}) {
        const ts::Spectrum spectrum =
            ts::Spectrum::triangular(mode == ts::AnalysisMode::quadrature ? 19 : 7, {.normalization = normalization});
        check_adjoints(serial(where, ts::Grid::equiangular(15, 16, {.first_longitude = 7}), spectrum, {.mode = mode}));
      }
    }
  });
}

TEST_CASE("adjoints are transposes under both inner products, for winds, resampling and reduced grids", "[reference]") {
  const ts::GroupOptions where{.device = test_device()};
  for (const ts::Grid& grid :
       {ts::Grid::equiangular(11, 20), ts::Grid::cell_centered(10, 19), ts::Grid::octahedral(10)}) {
    for (const ts::InnerProduct product : {ts::InnerProduct::plain, ts::InnerProduct::both_orders}) {
      const ts::Spectrum spectrum = ts::Spectrum::triangular(9, {ts::Normalization::schmidt});
      check_adjoints(serial(where, grid, spectrum, {.inner_product = product}));
      for (const ts::WindBasis basis : {ts::WindBasis::vorticity_divergence, ts::WindBasis::spheroidal_toroidal})
        check_adjoints(
            serial<ts::VectorSHT>(where, grid, spectrum, {.inner_product = product, .radius = 3, .basis = basis}));
    }
  }
}

TEST_CASE("exact analysis keeps the mean of a float32 field", "[reference]") {
  for (const ts::Grid& grid : {ts::Grid::equiangular(181, 360), ts::Grid::octahedral(48)}) {
    const ts::Spectrum spectrum = ts::Spectrum::triangular(grid.max_exact_truncation(), ts::SpectrumOptions::ecmwf());
    ts::RealSHT single = serial({.device = test_device()}, grid, spectrum, {.dtype = DType::f32});
    Numbers pressure = numbers(whole_noise(single, Op::analysis, {}));
    for (double& value : pressure) value = static_cast<float>(value + 101325);
    const ts::Tensor field = tensor(pressure, single.grid_layout().global_shape(), DType::f32);
    const double mean = direct_sums(single).order(reference::Operator::analysis, pressure, 0)[0].real();
    CHECK(std::abs(numbers(apply(single, Op::analysis, field))[0] / mean - 1) <= 2e-7);
  }
}

TEST_CASE("a NaN in one pair of winds, or in an ignored entry, changes no other", "[independent]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const ts::Grid& grid : {ts::Grid::equiangular(10, 18), ts::Grid::octahedral(9)}) {
      auto sht = serial<ts::VectorSHT>(where, grid, ts::Spectrum::triangular(8), {.dtype = DType::f32});
      for (const Op op : all_ops) {
        ts::Tensor input = whole_noise(sht, op, {2, 7});
        const ts::Tensor clean = apply(sht, op, input);
        fill(input.view().select(0, 1).select(0, 0), test::nan);
        if (to_grid(op)) {
          fill(input.view().select(2, 0), test::nan);
          for (Index row = 0; row < input.shape().elements() / 9; ++row)
            input.data<std::complex<float>>()[9 * row].imag(std::nanf(""));
        }
        CHECK(same_bits(apply(sht, op, input).view().slice(1, 1, 6), clean.view().slice(1, 1, 6)));
      }
    }
  });
}

TEST_CASE("imaginary parts at order 0 are ignored on input and 0 on output, on every kind of grid", "[independent]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const ts::Grid& grid :
         {ts::Grid::equiangular(10, 18), ts::Grid::cell_centered(9, 17), ts::Grid::octahedral(9)}) {
      ts::RealSHT sht = serial(where, grid, ts::Spectrum::triangular(8));
      for (const Op op : all_ops) {
        CAPTURE(to_string(grid), op);
        ts::Tensor input = whole_noise(sht, op, {9});
        ts::Tensor output = ts::Tensor::copy_of(apply(sht, op, input));
        const ts::View zonal(static_cast<double*>((to_grid(op) ? input : output).view().data()) + 1, {81}, {18});
        if (!to_grid(op)) CHECK(numbers(zonal) == Numbers(81));
        if (!to_grid(op)) continue;
        fill(zonal, test::nan);
        CHECK(same_bits(apply(sht, op, input), output));
      }
    }
  });
}

TEST_CASE("bad ring lists, radii, partitions and wind components are refused", "[contracts]") {
  CHECK_REFUSED(ts::Grid::reduced_gauss({20, 24, 24, 21}), invalid_argument, "ring_lengths[0] is 20",
                "ring_lengths[3] is 21", "symmetric");
  CHECK_REFUSED(ts::Grid::reduced_gauss({}), invalid_argument, "ring_lengths");
  CHECK_REFUSED(ts::Grid::reduced_gauss({4, 0, 4}), invalid_argument, "ring_lengths[1] is 0");
  CHECK_REFUSED(ts::Grid::octahedral(Index{1} << 40), limit_exceeded, "16380");
  CHECK_REFUSED(ts::Grid(ts::GridKind::octahedral, 4, 8), invalid_argument, "Grid::octahedral()");
  CHECK(ts::Grid::reduced_gauss({20, 24, 24, 20}) == ts::Grid::octahedral(2));
  CHECK(ts::Grid::octahedral(320).points() == 421120);

  const ts::Grid full = ts::Grid::gauss(8, 16);
  const ts::Spectrum spectrum = ts::Spectrum::triangular(3);
  for (const double radius : {0.0, -1.0, test::nan, HUGE_VAL})
    CHECK_REFUSED(ts::VectorSHT(full, spectrum, {.radius = radius}), invalid_argument, "radius is", "positive");
  const ts::Partition whole = ts::Partition::balanced(8, 1);
  CHECK_REFUSED(ts::RealSHT(full, spectrum, {.points = whole}), invalid_argument, "points is given");
  CHECK_REFUSED(ts::RealSHT(ts::Grid::octahedral(4), spectrum, {.latitudes = whole}), invalid_argument, "takes points");
  CHECK_REFUSED(ts::RealSHT(full, spectrum, {.layout = packed, .orders = whole}), invalid_argument, "rectangular");
  CHECK_REFUSED(ts::RealSHT(full, spectrum, {.layout = ts::SpectralLayout::packed_by_level}).make_coefficients(),
                shape_mismatch, "levels");

  ts::VectorSHT wind(full, spectrum);
  ts::Tensor u = wind.make_grid({2});
  ts::Tensor vorticity = wind.make_coefficients({2});
  ts::Tensor divergence = wind.make_coefficients({2});
  CHECK_REFUSED(wind.analysis(u, wind.make_grid({3}), vorticity, divergence), shape_mismatch, "v has shape [3, 8, 16]",
                "[2, 8, 16]");
  CHECK_REFUSED(wind.analysis(u, ts::Tensor({2, 8, 16}, DType::f32), vorticity, divergence), dtype_mismatch, "v ");
  CHECK_REFUSED(wind.analysis(u, u, vorticity, vorticity), overlap, "vorticity shares memory with divergence");
  CHECK_REFUSED(wind.synthesis(vorticity, divergence, u, u), overlap, "u shares memory with v");
}
