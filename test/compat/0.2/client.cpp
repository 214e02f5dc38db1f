// A client of what the C++ interface gained in version 0.2. Run it on 2 ranks. It needs no stored file.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>

namespace ts = tesseral;

namespace {

void expect(const char* what, double value, double wanted) {
  if (std::abs(value - wanted) < 1e-11) return;
  std::fprintf(stderr, "%s: %.15g, not %.15g\n", what, value, wanted);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void step(const ts::Mesh& mesh) {
  const int rank = mesh.group().rank();
  const ts::Grid grid = ts::Grid::octahedral(2);
  const std::vector<ts::Segment> own = ts::equal_regions(grid, 2)[rank];
  ts::ModelSHT model(mesh, grid, ts::Spectrum::triangular(1, ts::SpectrumOptions::ecmwf()),
                     {.mode = ts::AnalysisMode::interpolant,
                      .layout = ts::SpectralLayout::packed_by_level,
                      .radius = 1,
                      .segments = own,
                      .short_rings = ts::ShortRings::ectrans,
                      .legendre = ts::LegendreMethod::butterfly});
  const ts::Layout& points = model.grid_layout();
  expect("the segments", static_cast<double>(points.is_segmented() && points.segments() == own), 1);

  // The second column has the one level of a scalar, a vorticity and a divergence: 5, 2 and 0 times (1, 0).
  std::complex<double> whole[3][3] = {{0, 5, 0}, {0, 2, 0}, {}};
  const ts::Layout on_owner = model.coefficient_layout().with_levels_on(1);
  ts::Tensor spectra({3, rank, 3}, ts::DType::c128);
  scatter(mesh, on_owner, ts::View(&whole[0][0], {3, 1, 3}), spectra);
  ts::Tensor fields = model.make_grid({6, 1});
  const auto a = [&](int i) { return spectra.view().select(0, i); };
  const auto x = [&](int i) { return fields.view().select(0, i); };
  model.synthesis(
      {ts::Scalars{.coefficients = a(0), .values = x(0), .eastward = x(1), .northward = x(2), .owners = {1}},
       ts::Winds{.vorticity = a(1), .divergence = a(2), .u = x(3), .v = x(4), .grid_vorticity = x(5), .owners = {1}}});
  const double sine = std::sin(grid.latitudes()[own[0].ring] * std::acos(-1) / 180);
  expect("the scalar", *x(0).data<double>(), 5 * std::sqrt(3) * sine);
  expect("its northward derivative", *x(2).data<double>(), 5 * std::sqrt(3 * (1 - sine * sine)));
  expect("u", *x(3).data<double>(), std::sqrt(3 * (1 - sine * sine)));
  expect("the vorticity on the grid", *x(5).data<double>(), 2 * std::sqrt(3) * sine);
  model.analysis({ts::Scalars{.coefficients = a(0), .values = x(0), .owners = {1}, .accumulates = true}});
  if (rank == 1) expect("a coefficient, added to itself", a(0).data<std::complex<double>>()[1].real(), 10);
}

void norms(const ts::Mesh& mesh) {
  ts::RealSHT sht(mesh, ts::Grid::gauss(4, 8), ts::Spectrum::triangular(1),
                  {.ownership = ts::Ownership::equal_regions});
  ts::Tensor x = sht.make_grid();
  ts::Tensor a = sht.make_coefficients();
  std::fill_n(x.data<double>(), x.shape().elements(), 3);
  sht.analysis(x, a);
  double norm = 0;
  ts::SpectralOperators(sht).weighted_norm(std::vector{4.0, 0.0}, a, ts::View(&norm, {}));
  expect("the weighted norm", norm, 6);
}

void narrow_floats(const ts::Group& group) {
  const ts::BFloat16 term(1.5F);
  ts::BFloat16 sum(0.0F);
  all_reduce(group, ts::ConstView(&term, {1}), ts::View(&sum, {1}));
  expect("a sum in bfloat16", static_cast<float>(sum), 3);
  expect("a layer in float16",
         static_cast<double>(size_of(ts::RowParallelLinear(group, 2, 2, {ts::DType::f16}).dtype())), 2);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const ts::Group world = ts::from_mpi(MPI_COMM_WORLD, {.threads = 1});
  const ts::Mesh mesh = ts::Mesh::from_ranks(world, {{"h", {world.rank()}}, {"w", {0, 1}}});
  step(mesh);
  norms(mesh);
  narrow_floats(world);
  MPI_Finalize();
}
