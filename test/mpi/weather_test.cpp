#include <cmath>
#include <numbers>

#include <numeric>

#include "mpi/world.hpp"

using namespace test;

namespace {

/// This rank's block of `f(theta, phi)`.
ts::Tensor field_of(const ts::Transform& sht, const std::function<double(double, double)>& f) {
  return block_of(tensor(sampled(sht.grid(), f), sht.grid_layout().global_shape()), sht.grid_layout(), 0,
                  sht.mesh().group().device());
}

bool holds(const ts::Transform& sht, const ts::Tensor& field, const std::function<double(double, double)>& f) {
  return largest_difference(numbers(field), numbers(field_of(sht, f))) <= 1e-12;
}

bool synthesizes(ts::RealSHT& sht, const ts::Tensor& coefficients, const std::function<double(double, double)>& f) {
  return holds(sht, apply(sht, Op::synthesis, coefficients), f);
}

std::function<double(double, double)> sin_latitude(double times) {
  return [times](double theta, double) { return times * std::cos(theta); };
}

}  // namespace

RANKS_CASE("winds, resampling and packed spectra give the serial result on every mesh", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    int turn = 0;
    for (const ts::SpectralLayout layout : all_layouts) {
      for (const ts::Grid& grid : {ts::Grid::equiangular(12, 22, {true, 5}), ts::Grid::cell_centered(11, 21)}) {
        const ts::TransformOptions options{.dtype = both_precisions.at(++turn / 2 % 2),
                                           .layout = layout,
                                           .workspace_limit = turn % 2 == 0 ? 0 : 1 << 20,
                                           .expected_fields = Index{turn} % 2 * 64};
        CAPTURE(layout, to_string(grid));
        ts::RealSHT scalar(mesh, grid, ts::Spectrum::trapezoidal(10, 8 + turn % 2 * 4), options);
        ts::VectorSHT wind(mesh, grid, scalar.spectrum(), options);
        for (const ts::Shape& fields : {ts::Shape{1}, {2, 5}, {turn % 2 == 0 ? 0 : 41, 1}, {turn % 2 * 34 + 3}})
          check_serial_bits(scalar, fields);
        for (const ts::Shape& fields : {ts::Shape{1}, {3, turn % 2 * 6 + 1}}) check_serial_bits(wind, fields);
      }
    }
  });
}

RANKS_CASE("reduced grids give the serial result however their points are divided", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    int turn = 0;
    for (const ts::Grid& grid : {ts::Grid::octahedral(6), ts::Grid::reduced_gauss({3, 16, 16, 16, 16, 16, 16, 16, 3}),
                                 ts::Grid::reduced_gauss({5})}) {
      for (const ts::Partition& points :
           {ts::Partition::balanced(grid.points(), world_size()), ts::Partition::padded(grid.points(), world_size()),
            lopsided(grid.points(), world_size())}) {
        const ts::TransformOptions options{.dtype = both_precisions.at(++turn % 2),
                                           .mode = ts::AnalysisMode::quadrature,
                                           .layout = all_layouts.at((turn + (turn - 1) / 3) % 3),
                                           .points = points,
                                           .expected_fields = Index{turn} % 2 * 64};
        CAPTURE(turn, options.layout, to_string(grid));
        ts::RealSHT scalar(mesh, grid, ts::Spectrum::triangular(8), options);
        ts::VectorSHT wind(mesh, grid, scalar.spectrum(), options);
        check_serial_bits(scalar, {17});
        check_serial_bits(wind, {3});
      }
    }
  });
}

RANKS_CASE("u = v = cos(lat) has the known vorticity, divergence and streamfunction", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    for (int turn = 0; turn < 6; ++turn) {
      const ts::Spectrum spectrum = ts::Spectrum::triangular(7, {all_normalizations.at(turn % 3), turn % 2 == 0});
      ts::RealSHT scalar(mesh, ts::Grid::gauss(8, 16, {turn < 3}), spectrum);
      ts::VectorSHT wind(mesh, scalar.grid(), spectrum, {.radius = 1});
      const auto cos_latitude = [](double theta, double) { return std::sin(theta); };
      const ts::Tensor given = field_of(wind, cos_latitude);
      ts::Tensor first = wind.make_coefficients();
      ts::Tensor second = wind.make_coefficients();
      wind.analysis(given, given, first, second);
      CHECK(synthesizes(scalar, first, sin_latitude(2)));
      CHECK(synthesizes(scalar, second, sin_latitude(-2)));
      ts::Tensor u = wind.make_grid();
      ts::Tensor v = wind.make_grid();
      wind.synthesis(first, second, u, v);
      CHECK(holds(wind, u, cos_latitude));
      CHECK(holds(wind, v, cos_latitude));
      ts::SpectralOperators(wind).inverse_laplacian(first, first);
      CHECK(synthesizes(scalar, first, sin_latitude(-1)));

      ts::VectorSHT potentials(mesh, scalar.grid(), spectrum, {.basis = ts::WindBasis::spheroidal_toroidal});
      potentials.analysis(given, field_of(wind, [](double theta, double) { return 3 * std::sin(theta); }), first,
                          second);
      CHECK(synthesizes(scalar, first, sin_latitude(3)));
      CHECK(synthesizes(scalar, second, sin_latitude(1)));
      // The mean of cos^2 over the sphere is 2 / 3.
      Numbers energy(8);
      ts::SpectralOperators(potentials).kinetic_energy_spectrum(first, second, {energy.data(), {8}});
      CHECK(largest_difference(energy, {0, 10.0 / 3, 0, 0, 0, 0, 0, 0}) <= 1e-13);
      potentials.synthesis(first, second, u, v);
      CHECK(holds(wind, u, cos_latitude));
    }
  });
}

RANKS_CASE("the gradient is right on the pole rows, and has its adjoint", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    for (const ts::SpectralLayout layout : {ts::SpectralLayout::rectangular, ts::SpectralLayout::packed}) {
      ts::RealSHT scalar(mesh, ts::Grid::equiangular(9, 16), ts::Spectrum::triangular(7), {.layout = layout});
      ts::VectorSHT wind(mesh, scalar.grid(), scalar.spectrum(), {.layout = layout, .radius = 2});
      ts::Tensor a =
          apply(scalar, Op::analysis,
                field_of(scalar, [](double theta, double phi) { return 5 + 2 * std::sin(theta) * std::cos(phi); }));
      ts::Tensor east = wind.make_grid();
      ts::Tensor north = wind.make_grid();
      wind.horizontal_gradient(a, east, north);
      CHECK(holds(wind, east, [](double, double phi) { return -std::sin(phi); }));
      CHECK(holds(wind, north, [](double theta, double phi) { return -std::cos(theta) * std::cos(phi); }));

      const ts::Device device = mesh.group().device();
      const ts::Tensor x = noise(a.shape(), DType::c128, world_rank(), device);
      const ts::Tensor y = noise(ts::Shape{2}.concat(east.shape()), DType::f64, world_rank() + 20, device);
      wind.horizontal_gradient(x, east, north);
      wind.adjoint_horizontal_gradient(y.view().select(0, 0), y.view().select(0, 1), a);
      const double difference = dot(numbers(east), numbers(y.view().select(0, 0))) +
                                dot(numbers(north), numbers(y.view().select(0, 1))) - dot(numbers(x), numbers(a));
      const Numbers of_ranks = of_all_ranks(difference);
      CHECK(std::abs(std::accumulate(of_ranks.begin(), of_ranks.end(), 0.0)) <= 1e-12);
    }
  });
}

RANKS_CASE("a unit coefficient of degree 71 comes back from 73 x 144", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    ts::RealSHT sht(mesh, ts::Grid::equiangular(73, 144), ts::Spectrum::triangular(71));
    ts::Tensor units({3, 72, 72}, DType::c128);
    for (const Index field : {0, 1, 2})
      units.data<std::complex<double>>()[(field * 72 + 71) * 72 + std::array{0, 1, 71}.at(field)] = 1;
    const ts::Tensor block = block_of(units, sht.coefficient_layout(), 0, mesh.group().device());
    CHECK(largest_difference(numbers(apply(sht, Op::analysis, apply(sht, Op::synthesis, block))), numbers(block)) <=
          1e-12);
    CHECK_REFUSED_TOGETHER(ts::RealSHT(mesh, sht.grid(), ts::Spectrum::triangular(72)), limit_exceeded, "reaches 71");
  });
}

RANKS_CASE("reduced and packed fields are scattered and gathered", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    const ts::Device device = mesh.group().device();
    const int root = world_size() - 1;
    for (const ts::SpectralLayout kind : {ts::SpectralLayout::packed, ts::SpectralLayout::packed_by_level}) {
      const ts::RealSHT sht(mesh, ts::Grid::octahedral(9), ts::Spectrum::trapezoidal(8, 6), {.layout = kind});
      for (const ts::Layout& layout : {sht.grid_layout(), sht.coefficient_layout()}) {
        const ts::Tensor given =
            layout.is_packed() ? noise({2, 5, 9, 7}, DType::c128, 1) : whole_noise(sht, Op::analysis, {2});
        const ts::Tensor whole = layout.is_packed()
                                     ? block_of(given, ts::Layout::packed(sht.spectrum(), 1, 0), 0, device)
                                     : ts::Tensor::copy_of(given, device);
        const ts::Tensor expected = block_of(given, layout, 0, {});
        ts::Tensor block = filled(test::nan, expected.shape(), given.dtype(), device);
        scatter(mesh, layout, world_rank() == root ? whole.view() : ts::ConstView(), block, root);
        CHECK(same_bits(block, expected));
        ts::Tensor back = filled(test::nan, whole.shape(), given.dtype(), device);
        gather(mesh, layout, block, world_rank() == root ? back.view() : ts::View(), root);
        if (world_rank() == root) CHECK(same_bits(back, whole));
      }
    }
  });
}
