// Winds on an octahedral grid, with packed coefficients in ECMWF's convention.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>
namespace ts = tesseral;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const ts::Mesh mesh(ts::from_mpi(MPI_COMM_WORLD), {{"h"}, {"w", 1}});
  const ts::Spectrum spectrum = ts::Spectrum::triangular(31, ts::SpectrumOptions::ecmwf());
  ts::VectorSHT wind(mesh, ts::Grid::octahedral(32), spectrum, {.layout = ts::SpectralLayout::packed});
  ts::Tensor u = wind.make_grid(), v = wind.make_grid();  // this rank's [points]
  ts::Tensor vorticity = wind.make_coefficients(), divergence = wind.make_coefficients();

  // Solid-body rotation, at 20 m/s on the equator.
  const ts::Grid& grid = wind.grid();
  const ts::Block block = wind.grid_layout().block();
  const std::vector<double> latitudes = grid.latitudes();
  for (ts::Index point = 0, ring = 0; point < block.count[0]; ++point) {
    while (grid.ring_offset(ring + 1) <= block.offset[0] + point) ++ring;
    u.data<double>()[point] = 20 * std::cos(latitudes[ring] * std::numbers::pi / 180);
  }

  wind.analysis(u, v, vorticity, divergence);
  ts::SpectralOperators operators(wind);
  std::vector<double> energy(spectrum.truncation() + 1);
  operators.kinetic_energy_spectrum(vorticity, divergence, {energy.data(), {std::ssize(energy)}});

  if (mesh.group().rank() == 0) std::printf("E(1) = %.6f m2/s2\n", energy[1]);  // 20^2 / 3
  MPI_Finalize();
  return std::abs(energy[1] - 400.0 / 3) < 1e-10 ? 0 : 1;
}
