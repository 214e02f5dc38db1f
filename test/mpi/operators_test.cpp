#include <cmath>
#include <numbers>

#include "mpi/drawn_problems.hpp"

using namespace test;

namespace {

/// Whole coefficients [..., l, m] times `factor(l)`, cut or extended to `shape`, and with zeros in the ignored entries.
ts::Tensor rescaled(const ts::Tensor& whole, const ts::Shape& shape, const std::function<double(double)>& factor) {
  const Numbers given = numbers(whole);
  const ts::Shape leading = whole.shape().first(whole.shape().size() - 2);
  Numbers values(2 * leading.elements() * shape.elements());
  for (Index field = 0; field < leading.elements(); ++field) {
    for (Index l = 0; l < std::min(shape[0], whole.shape()[-2]); ++l) {
      for (Index part = 0; part < 2 * std::min({l + 1, shape[1], whole.shape()[-1]}); ++part) {
        values[2 * (field * shape[0] + l) * shape[1] + part] =
            part == 1 ? 0
                      : factor(static_cast<double>(l)) *
                            given[2 * (field * whole.shape()[-2] + l) * whole.shape()[-1] + part];
      }
    }
  }
  return tensor(values, leading.concat(shape), whole.dtype());
}

/// Complex coefficients [..., levels, block] as the real array [..., block, levels] of a model.
ts::Tensor with_level_last(const ts::Tensor& coefficients, int block_dims) {
  ts::Shape doubled = coefficients.shape();
  doubled[-1] *= 2;
  const ts::Tensor reals = tensor(numbers(coefficients), doubled);
  ts::ConstView moved = reals.view();
  for (int dim = -block_dims - 1; dim < -1; ++dim) moved = moved.transposed(dim, dim + 1);
  return ts::Tensor::copy_of(ts::Tensor::copy_of(moved), coefficients.device());
}

}  // namespace

RANKS_CASE("operators scale and truncate on every layout, in place too", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    const ts::Device device = mesh.group().device();
    for (const ts::SpectralLayout kind : all_layouts) {
      CAPTURE(kind);
      const auto plan = [&](Index truncation, Index max_order) {
        return ts::RealSHT(mesh, ts::Grid::gauss(16, 32), ts::Spectrum::trapezoidal(truncation, max_order),
                           {.layout = kind, .radius = 2});
      };
      const ts::RealSHT sht = plan(8, 9);
      ts::SpectralOperators operators(sht);
      const ts::Tensor whole = noise({2, 4, 9, 10}, DType::c128, 3);
      const ts::Tensor input = block_of(whole, sht.coefficient_layout(), test::nan, device);
      const auto is = [&](const ts::Tensor& output, const ts::RealSHT& target,
                          const std::function<double(double)>& factor) {
        const ts::Shape shape{target.spectrum().truncation() + 1, target.spectrum().max_order() + 1};
        return largest_difference(numbers(output), numbers(block_of(rescaled(whole, shape, factor),
                                                                    target.coefficient_layout(), 0, {}))) <= 1e-14;
      };
      ts::Tensor output = filled(test::nan, input.shape(), DType::c128, device);
      operators.laplacian(input, output);
      CHECK(is(output, sht, [](double l) { return -l * (l + 1) / 4; }));
      operators.inverse_laplacian(output, output);
      CHECK(is(output, sht, [](double l) { return l > 0 ? 1 : 0; }));
      operators.scale_by_degree(Numbers{9, 8, 7, 6, 5, 4, 3, 2, 1}, input, output);
      CHECK(is(output, sht, [](double l) { return 9 - l; }));
      CHECK_REFUSED(operators.scale_by_degree(Numbers(8), input, output), shape_mismatch, "factors has 8", "9");
      for (const auto& [truncation, max_order] : {std::pair(4, 4), {13, 13}, {11, 2}}) {
        const ts::RealSHT target = plan(truncation, max_order);
        output = filled(test::nan, target.make_coefficients({2, 4}).shape(), DType::c128, device);
        operators.change_truncation(input, ts::SpectralOperators(target), output);
        CHECK(is(output, target, [](double) { return 1; }));
      }
      const ts::RealSHT other(mesh, sht.grid(), ts::Spectrum::triangular(8, ts::SpectrumOptions::ecmwf()),
                              {.layout = kind});
      CHECK_REFUSED_TOGETHER(operators.change_truncation(input, ts::SpectralOperators(other), output), invalid_argument,
                             "normalization");
      ts::TransformOptions on_mars = sht.options(), spheroidal = sht.options();
      on_mars.radius = 3'389'500;
      spheroidal.basis = ts::WindBasis::spheroidal_toroidal;
      for (const ts::TransformOptions& changed : {on_mars, spheroidal}) {
        const ts::SpectralOperators target(ts::RealSHT(mesh, sht.grid(), sht.spectrum(), changed));
        CHECK_REFUSED_TOGETHER(operators.change_truncation(input, target, output), invalid_argument, "radius or basis");
      }
    }
  });
}

RANKS_CASE("spectra and norms are the means on the grid, with the same bits on any mesh", "[weather]") {
  const ts::Grid grid = ts::Grid::gauss(12, 24);
  const auto mean_square = [&](const ts::ConstView& field) {
    const Numbers values = numbers(field);
    const Numbers weights = grid.weights();
    double sum = 0;
    for (Index i = 0; i < grid.points(); ++i) sum += values[i] * values[i] * weights[i / 24] / 48;
    return sum;
  };
  for (const ts::Normalization normalization : all_normalizations) {
    const ts::Spectrum spectrum = ts::Spectrum::triangular(10, {normalization});
    const ts::Tensor whole = noise({2, 3, 11, 11}, DType::c128, 4);
    // [level][power, energy, rotational energy, norm][degree]
    const auto reduce = [&](const ts::Transform& sht) {
      const ts::Tensor block = block_of(whole, sht.coefficient_layout(), test::nan, sht.mesh().group().device());
      ts::SpectralOperators operators(sht);
      ts::Tensor all({block.shape()[1], 4, 11}, DType::f64);
      operators.power_spectrum(block.view().select(0, 0), all.view().select(1, 0));
      operators.kinetic_energy_spectrum(block.view().select(0, 0), block.view().select(0, 1), all.view().select(1, 1));
      operators.kinetic_energy_spectrum(block.view().select(0, 0), {}, all.view().select(1, 2));
      operators.norm(block.view().select(0, 0), all.view().select(1, 3).select(1, 0));
      return all;
    };
    ts::RealSHT scalar(grid, spectrum);
    auto wind = serial<ts::VectorSHT>({.device = test_device()}, grid, spectrum);
    const ts::Tensor expected = reduce(wind);
    const auto total = [&](Index which) {
      return dot(numbers(expected.view().select(0, 2).select(0, which)), Numbers(11, 1));
    };
    const double square = mean_square(apply(scalar, Op::synthesis, whole.view().select(0, 0).select(0, 2)));
    const ts::Tensor winds = apply(wind, Op::synthesis, whole.view().select(1, 2));
    CHECK(std::abs(total(0) / square - 1) <= 1e-13);
    CHECK(std::abs(2 * total(1) / (mean_square(winds.view().select(0, 0)) + mean_square(winds.view().select(0, 1))) -
                   1) <= 1e-13);
    CHECK(total(2) < total(1));
    CHECK(std::abs(total(3) / std::sqrt(square) - 1) <= 1e-13);
    for_each_mesh([&](const ts::Mesh& mesh) {
      for (const ts::SpectralLayout kind : all_layouts) {
        const ts::RealSHT sht(mesh, grid, spectrum, {.layout = kind});
        const ts::Block levels = sht.coefficient_layout().levels(3);
        CHECK(same_bits(reduce(sht), expected.view().slice(0, levels.offset[0], levels.count[0])));
      }
    });
  }
}

RANKS_CASE("random operators match their formulas, and spectra have the serial bits", "[properties]") {
  std::vector<ts::Mesh> meshes;
  for (const auto& shape : mesh_shapes()) meshes.push_back(mesh_of(shape));
  for_each_draw([&](Draw& draw) {
    const ts::Mesh mesh = draw.among(meshes);
    const ts::Device device = mesh.group().device();
    const Index truncation = draw.size(0, 40);
    const ts::SpectrumOptions meaning{draw.among(all_normalizations), draw.one_in(2)};
    const ts::Spectrum spectrum = ts::Spectrum::trapezoidal(truncation, draw.between(0, truncation + 2), meaning);
    const ts::Grid grid = ts::Grid::gauss(truncation + 1, 2 * truncation + 1);
    const ts::TransformOptions options = draw_options(draw, mesh, grid, spectrum);
    const ts::RealSHT sht(mesh, grid, spectrum, options);
    ts::SpectralOperators operators(sht);
    const Index levels = draw.size(1, 20);
    const ts::Tensor whole =
        noise({levels, truncation + 1, spectrum.max_order() + 1}, complex_of(options.dtype), draw.between(0, 1 << 30));
    const ts::Tensor own = block_of(whole, sht.coefficient_layout(), test::nan, device);

    // Powers of two leave nothing to round.
    Numbers factors(truncation + 1);
    for (double& factor : factors) factor = std::exp2(draw.between(-3, 3));
    const ts::RealSHT target(mesh, grid, ts::Spectrum::trapezoidal(draw.size(0, 50), draw.size(0, 50), meaning),
                             {.dtype = options.dtype,
                              .mode = ts::AnalysisMode::quadrature,
                              .layout = options.layout,
                              .radius = 1,
                              .split = options.split});
    const ts::Shape cut{target.spectrum().truncation() + 1, target.spectrum().max_order() + 1};
    const ts::Tensor expected = block_of(rescaled(whole, cut, [&](double l) { return factors[static_cast<Index>(l)]; }),
                                         target.coefficient_layout(), 0, {});
    ts::Tensor scaled = filled(test::nan, own.shape(), own.dtype(), device);
    ts::Tensor found = filled(test::nan, expected.shape(), own.dtype(), device);
    operators.scale_by_degree(factors, own, scaled);
    operators.change_truncation(scaled, ts::SpectralOperators(target), found);
    CHECK(numbers(found) == numbers(expected));

    ts::RealSHT alone(grid, spectrum, {.dtype = options.dtype, .threads = 1});
    ts::Tensor serial_power({levels, truncation + 1}, DType::f64);
    ts::SpectralOperators(alone).power_spectrum(whole, serial_power);
    const ts::Block rows = sht.coefficient_layout().levels(levels);
    ts::Tensor power({own.shape()[0], truncation + 1}, DType::f64);
    operators.power_spectrum(own, power);
    CHECK(same_bits(power.view().slice(0, 0, rows.count[0]),
                    serial_power.view().slice(0, rows.offset[0], rows.count[0])));
    const Numbers values = numbers(apply(alone, Op::synthesis, whole.view().select(0, 0)));
    const Numbers weights = grid.weights();
    double mean_square = 0;
    for (Index i = 0; i < grid.points(); ++i)
      mean_square +=
          values[i] * values[i] * weights[i / grid.longest_ring()] / static_cast<double>(2 * grid.longest_ring());
    const double total = dot(numbers(serial_power.view().select(0, 0)), Numbers(truncation + 1, 1));
    CHECK(std::abs(total - mean_square) <= 2 * bound(options.dtype) * mean_square);
  });
}

RANKS_CASE("a norm neither overflows nor lets a NaN into another field", "[weather]") {
  const ts::RealSHT sht(mesh_of(mesh_shapes().back()), ts::Grid::gauss(4, 8),
                        ts::Spectrum::triangular(3, ts::SpectrumOptions::ecmwf()));
  const Numbers sizes{1e300, test::nan, 1e-300, 0, HUGE_VAL};
  ts::Tensor whole({5, 4, 4}, DType::c128);
  for (Index field = 0; field < 5; ++field)
    whole.data<std::complex<double>>()[field * 16 + 14] = {sizes[field], sizes[field]};
  Numbers norms(5);
  ts::SpectralOperators(sht).norm(block_of(whole, sht.coefficient_layout(), 0, sht.mesh().group().device()),
                                  {norms.data(), {5}});
  CHECK(std::isnan(norms[1]));
  CHECK(norms[4] == HUGE_VAL);
  for (const Index field : {0, 2, 3}) CHECK(std::abs(norms[field] - 2 * sizes[field]) <= 1e-15 * sizes[field]);
}

RANKS_CASE("ranks that differ in their layouts, operators or levels all get one error", "[faults]") {
  const ts::Mesh mesh = mesh_of({2, 2});
  const ts::Grid grid = ts::Grid::gauss(8, 16);
  const ts::Spectrum spectrum = ts::Spectrum::triangular(7);
  const bool odd_one = world_rank() == 2;
  const ts::RealSHT by_level(mesh, grid, spectrum, {.layout = ts::SpectralLayout::packed_by_level});
  const ts::RealSHT plain(mesh, grid, spectrum);
  const ts::RealSHT lopsided_degrees(mesh, grid, spectrum, {.degrees = lopsided(8, 2)});
  ts::SpectralOperators on_levels(by_level);
  ts::SpectralOperators on_plain(plain);
  ts::SpectralOperators on_lopsided(lopsided_degrees);
  const ts::RealSHT& own = odd_one ? lopsided_degrees : plain;
  ts::SpectralOperators& own_operators = odd_one ? on_lopsided : on_plain;
  ts::Tensor norms({odd_one ? 3 : 2}, DType::f64);
  ts::Tensor norm({}, DType::f64);
  ts::Tensor block = own.make_coefficients();

  CHECK_REFUSED_TOGETHER(ts::SpectralOperators(own), ranks_disagree, "which transform");
  CHECK_REFUSED_TOGETHER(own_operators.norm(block, norm), ranks_disagree, "which transform");
  CHECK_REFUSED_TOGETHER(on_plain.change_truncation(plain.make_coefficients(), own_operators, block), ranks_disagree,
                         "which transforms");
  CHECK_REFUSED_TOGETHER(on_levels.norm(by_level.make_coefficients({odd_one ? 6 : 4}), norms), ranks_disagree,
                         "a column", "leading dimensions");
  const ts::Tensor whole({8, 8}, DType::c128, mesh.group().device());
  CHECK_REFUSED_TOGETHER(scatter(mesh, (odd_one ? by_level : plain).coefficient_layout(), whole, block), ranks_disagree,
                         "divides levels");
  on_plain.norm(plain.make_coefficients(), norm);
  CHECK(numbers(norm) == Numbers{0});
}

RANKS_CASE("a cross spectrum is each degree's share of a mean product, with the same bits on any mesh", "[weather]") {
  const ts::Spectrum spectrum = ts::Spectrum::triangular(6);
  const ts::Tensor first = noise({3, 7, 7}, DType::c128, 1);
  const ts::Tensor second = rescaled(noise({3, 7, 7}, DType::c128, 2), {7, 7}, [](double) { return 1e-30; });
  const Numbers a = numbers(rescaled(first, {7, 7}, [](double) { return 1; }));
  const Numbers b = numbers(second);
  Numbers expected(Index{3} * 7);
  for (std::size_t i = 0; i < a.size(); ++i)
    expected[i / 14] += (i % 14 < 2 ? 1 : 2) * a[i] * b[i] / (4 * std::numbers::pi);
  ts::Tensor alone({3, 7}, DType::f64);
  ts::SpectralOperators(ts::RealSHT(ts::Grid::gauss(7, 14), spectrum)).cross_spectrum(first, second, alone);
  CHECK(relative_error(numbers(alone), expected) <= 1e-14);
  for_each_mesh([&](const ts::Mesh& mesh) {
    for (const ts::SpectralLayout kind : {ts::SpectralLayout::rectangular, ts::SpectralLayout::packed}) {
      const ts::RealSHT sht(mesh, ts::Grid::gauss(7, 14), spectrum, {.layout = kind});
      const auto own = [&](const ts::Tensor& whole) {
        return block_of(whole, sht.coefficient_layout(), test::nan, mesh.group().device());
      };
      ts::Tensor found({3, 7}, DType::f64);
      ts::SpectralOperators(sht).cross_spectrum(own(first), own(second), found);
      CHECK((mesh.group().device().is_cpu() ? same_bits(found, alone)
                                            : relative_error(numbers(found), expected) <= 1e-14));
    }
  });
}

RANKS_CASE("operators take real spectra with the level last, as they take complex ones", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    const ts::Device device = mesh.group().device();
    for (const ts::SpectralLayout kind : all_layouts) {
      CAPTURE(kind);
      const ts::RealSHT sht(mesh, ts::Grid::gauss(9, 18), ts::Spectrum::triangular(8), {.layout = kind});
      const ts::RealSHT coarse(mesh, sht.grid(), ts::Spectrum::triangular(5), {.layout = kind});
      ts::SpectralOperators operators(sht);
      const int dims = sht.coefficient_layout().block().stored.size();
      const ts::Tensor input =
          block_of(noise({2, 7, 9, 9}, DType::c128, 3), sht.coefficient_layout(), test::nan, device);
      const ts::Tensor real = with_level_last(input, dims);

      ts::Tensor scaled = sht.make_coefficients({2, 7});
      ts::Tensor real_scaled = ts::Tensor::copy_of(real, device);
      operators.laplacian(input, scaled);
      operators.laplacian(real_scaled, real_scaled);
      CHECK(same_bits(real_scaled, with_level_last(scaled, dims)));

      ts::Tensor cut = coarse.make_coefficients({2, 7});
      ts::Tensor real_cut = filled(test::nan, with_level_last(cut, dims).shape(), DType::f64, device);
      const ts::SpectralOperators target(coarse);
      operators.change_truncation(input, target, cut);
      operators.change_truncation(real, target, real_cut);
      CHECK(same_bits(real_cut, with_level_last(cut, dims)));

      ts::Tensor power(input.shape().first(2).concat({9}), DType::f64);
      ts::Tensor real_power(power.shape(), DType::f64);
      operators.cross_spectrum(input, scaled, power);
      operators.cross_spectrum(real, real_scaled, real_power);
      CHECK(same_bits(real_power, power));
      CHECK_REFUSED_TOGETHER(operators.cross_spectrum(real, input, power), dtype_mismatch, "second");
      CHECK_REFUSED_TOGETHER(operators.power_spectrum(filled(0, {3, 5, 2}, DType::f64, device), power), shape_mismatch,
                             "level last");
    }
  });
}
