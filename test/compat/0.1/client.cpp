// A client of the C++ interface of version 0.1. Run it on 2 ranks, with this folder as its argument.
#include <cmath>
#include <complex>
#include <cstdio>
#include <numbers>
#include <string>
#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>
#include <vector>

namespace ts = tesseral;
constexpr double pi = std::numbers::pi;

void expect(const char* what, std::complex<double> value, std::complex<double> wanted) {
  if (std::abs(value - wanted) < 1e-11) return;
  std::fprintf(stderr, "%s: (%g, %g), not (%g, %g)\n", what, value.real(), value.imag(), wanted.real(), wanted.imag());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void transforms(const ts::Mesh& mesh) {
  const ts::Grid grid = ts::Grid::cell_centered(8, 16, {.south_first = true, .first_longitude = -170});
  const ts::Spectrum spectrum = ts::Spectrum::triangular(4);
  const ts::TransformOptions options{.radius = 2, .latitudes = ts::Partition::from_counts({5, 3})};
  ts::RealSHT sht(mesh, grid, spectrum, options);
  const ts::Block block = sht.grid_layout().block();
  const std::vector<double> lat = grid.latitudes(), lon = grid.longitudes(0);
  std::vector<double> with_halo(block.stored[0] * 18);
  const ts::View x = ts::View(with_halo.data(), {block.stored[0], 18}).slice(1, 1, 16);
  for (ts::Index j = 0; j < block.count[0]; ++j)
    for (ts::Index k = 0; k < 16; ++k)
      with_halo[j * 18 + k + 1] = 1 + std::cos(lat[block.offset[0] + j] * pi / 180) * std::sin(lon[k] * pi / 180);
  ts::Tensor a = sht.make_coefficients(), whole(sht.coefficient_layout().global_shape(), ts::DType::c128);
  sht.analysis(x, a);
  ts::gather(mesh, sht.coefficient_layout(), a, whole);
  ts::broadcast(mesh.group(), whole, whole);
  expect("a(0, 0)", whole.data<std::complex<double>>()[0], std::sqrt(4 * pi));
  expect("a(1, 1)", whole.data<std::complex<double>>()[6], {0, std::sqrt(2 * pi / 3)});

  ts::VectorSHT wind(mesh, grid, spectrum, options);
  ts::Tensor u = wind.make_grid(), v = wind.make_grid(), curl = wind.make_coefficients();
  wind.horizontal_gradient(a, u, v);
  expect("eastward derivative", u.data<double>()[0], std::cos(lon[0] * pi / 180) / 2);
  wind.analysis(u, v, curl, a);
  ts::SpectralOperators operators(wind);
  std::vector<double> by_degree(5);
  operators.kinetic_energy_spectrum(curl, a, {by_degree.data(), {5}});
  expect("energy", by_degree[1], 1.0 / 12);
  operators.inverse_laplacian(a, a);  // The divergence of a gradient is the Laplacian, so only the mean is lost.
  sht.synthesis(a, u);
  expect("synthesis", u.data<double>()[0], with_halo[1] - 1);
  try {
    sht.analysis(x.slice(1, 0, 16 - mesh.coordinate("h")), a);
    expect("a bad shape on one rank fails on both", 0, 1);
  } catch (const ts::Error& error) {
    expect("status", error.status() == ts::Status::shape_mismatch, 1);
  }
}

// The checkpoint has weight[o, i] = sign (o + i / 8 + 1) and bias[o] = sign (o + 1 / 2).
void expect_stored(const ts::ParallelLinear& layer, const ts::Parameters& shard, double sign) {
  const ts::Index outs = layer.out_features(), ins = layer.in_features();
  ts::Parameters whole{ts::Tensor({outs, ins}, layer.dtype()), ts::Tensor({outs}, layer.dtype())};
  layer.gather(shard, whole);
  for (ts::Index o = 0; o < outs; ++o) {
    expect("bias", whole.bias.data<double>()[o], sign * (o + 0.5));
    for (ts::Index i = 0; i < ins; ++i)
      expect("weight", whole.weight.data<double>()[o * ins + i], sign * (o + i / 8.0 + 1));
  }
}

void layers(const ts::Group& group, const std::string& folder) {
  const ts::ColumnParallelLinear up(group, 3, 5);
  const ts::RowParallelLinear down = ts::RowParallelLinear::from_local_width(group, up.output_width(), 2);
  ts::Parameters p = up.make_parameters(ts::Init::kaiming_uniform(1)), q = down.make_parameters();
  ts::load_safetensors(group, folder + "/checkpoint.safetensors", {{"up", up, p}, {"down", down, q}});
  expect_stored(up, p, 1);
  expect_stored(down, q, -1);
  ts::Tensor x({3}, ts::DType::f64), h({up.output_width()}, ts::DType::f64), y({2}, ts::DType::f64);
  up.forward(x, p, h);  // x is 0, so this is the bias.
  down.forward(h, q, y);
  expect("forward", y.data<double>()[0], -0.5 - 12.5 - 35.0 / 8);
  ts::Tensor dx({3}, ts::DType::f64), joined({5}, ts::DType::f64);
  up.backward(x, p, h, {}, dx);
  expect("backward", dx.data<double>()[0], 12.5 + 35);
  ts::gather(group, h, joined, {0, ts::Partition::balanced(5, 2)});
  ts::all_reduce(group, joined, joined);
  for (int o = 0; o < 5; ++o) expect("collectives", joined.data<double>()[o], 2 * o + 1);

  const ts::ParallelLMHead head(group, 3, 7);
  ts::Tensor logits({head.output_width()}, ts::DType::f64), target({}, ts::DType::i64), loss({}, ts::DType::f64);
  head.cross_entropy(logits, target, loss, {.label_smoothing = 0.1});
  expect("loss of equal logits", *loss.data<double>(), std::log(7));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const ts::Group world = ts::from_mpi(MPI_COMM_WORLD, {.timeout = 60, .threads = 1});
  expect("ranks", world.size(), 2);
  expect("arguments", argc, 2);
  const ts::Mesh mesh(world, {{"data", 1}, {"h", ts::Axis::inferred}, {"w", 1}});
  transforms(mesh.submesh({"h", "w"}));
  layers(mesh.group("h"), argv[1]);
  MPI_Finalize();
}
