// Filters a model's own arrays, with their halos and their decomposition, on 6 ranks.

#include <cmath>
#include <cstdio>
#include <numbers>
#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>
#include <vector>

namespace ts = tesseral;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  constexpr ts::Index levels = 3;
  const ts::Mesh mesh(ts::from_mpi(MPI_COMM_WORLD), {{"h", 2}, {"w", 3}});
  const ts::Grid grid = ts::Grid::cell_centered(90, 180, {.south_first = true, .first_longitude = -179});
  ts::RealSHT sht(mesh, grid, ts::Spectrum::triangular(21), {.latitudes = ts::Partition::from_counts({50, 40})});

  const ts::Block block = sht.grid_layout().block();
  const ts::Shape with_halo{levels, block.stored[0] + 2, block.stored[1] + 2};
  std::vector<double> temperature(with_halo.elements());
  const ts::View interior =
      ts::View(temperature.data(), with_halo).slice(1, 1, block.stored[0]).slice(2, 1, block.stored[1]);

  // A smooth field, plus a wave of order 40 that the truncation removes.
  constexpr double radian = std::numbers::pi / 180;
  const std::vector<double> latitudes = grid.latitudes();
  const std::vector<double> longitudes = grid.longitudes(0);
  const auto for_each_point = [&](const auto& visit) {
    for (ts::Index level = 0; level < levels; ++level) {
      for (ts::Index j = 0; j < block.count[0]; ++j) {
        double* row = interior.select(0, level).select(0, j).data<double>();
        const double smooth = 288 + 30 * std::sin(latitudes[block.offset[0] + j] * radian);
        for (ts::Index k = 0; k < block.count[1]; ++k) visit(row[k], smooth, longitudes[block.offset[1] + k] * radian);
      }
    }
  };
  for_each_point([](double& value, double smooth, double longitude) { value = smooth + std::cos(40 * longitude); });

  ts::Tensor coefficients = sht.make_coefficients({levels});
  sht.analysis(interior, coefficients);
  sht.synthesis(coefficients, interior);

  int wrong = 0;
  for_each_point([&](double& value, double smooth, double) { wrong += std::abs(value - smooth) < 1e-11 ? 0 : 1; });
  std::printf("rank %d: the wave is left at %d points\n", mesh.group().rank(), wrong);
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
