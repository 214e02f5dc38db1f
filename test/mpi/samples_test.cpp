#include <cmath>
#include <numeric>

#include "cf/cf_source.hpp"
#include "mpi/world.hpp"
#include "netcdf/netcdf_file.hpp"

using namespace test;

TEST_CASE("NCAR's 300 hPa winds have the known vorticity, divergence, potentials and energy", "[samples]") {
  const char* folder = std::getenv("TESSERAL_SAMPLE_DATA");
  const ts::cli::Source file = ts::cli::source_by_conventions(std::make_shared<ts::cli::NetcdfFile>(
      std::string(folder != nullptr ? folder : "/usr/share/ncarg/data") + "/cdf/uv300.nc"));
  const ts::Grid grid = file.field("U").space->stored_grid().grid;
  const auto is_near = [](double actual, double expected) { return std::abs(actual / expected - 1) <= 1e-9; };
  for (const auto& shape : mesh_shapes()) {
    for (const ts::SpectralLayout layout : {ts::SpectralLayout::rectangular, ts::SpectralLayout::packed}) {
      CAPTURE(shape, layout);
      ts::VectorSHT wind(mesh_of(shape), grid, ts::Spectrum::triangular(42), {.layout = layout});
      const auto component = [&](const char* name) {
        Numbers values(grid.points());
        file.field(name).read(0, {values.data(), {1, grid.points()}});
        return block_of(tensor(values, {64, 128}), wind.grid_layout(), 0, test_device());
      };
      ts::Tensor all = wind.make_coefficients({4});
      const ts::View vorticity = all.view().select(0, 0);
      const ts::View divergence = all.view().select(0, 1);
      wind.analysis(component("U"), component("V"), vorticity, divergence);
      ts::SpectralOperators operators(wind);
      operators.inverse_laplacian(all.view().slice(0, 0, 2), all.view().slice(0, 2, 2));
      Numbers norms(4);
      operators.norm(all, {norms.data(), {4}});
      CHECK(std::ranges::equal(norms, Numbers{1.328546670e-5, 1.240197658e-6, 6.781522745e7, 2.869709113e6}, is_near));
      Numbers energy(43);
      operators.kinetic_energy_spectrum(vorticity, {}, {energy.data(), {43}});
      CHECK(is_near(std::accumulate(energy.begin(), energy.end(), 0.0), 204.758757707));
      operators.kinetic_energy_spectrum({}, divergence, {energy.data(), {43}});
      CHECK(is_near(std::accumulate(energy.begin(), energy.end(), 0.0), 0.717533061));
    }
  }
}
