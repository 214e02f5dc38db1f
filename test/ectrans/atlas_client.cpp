// Uses ecTrans through Atlas, and prints lines "same NAME VALUE" that must be the same on both libraries.
#include <atlas/array.h>
#include <atlas/field.h>
#include <atlas/functionspace/Spectral.h>
#include <atlas/functionspace/StructuredColumns.h>
#include <atlas/grid.h>
#include <atlas/library.h>
#include <atlas/option.h>
#include <atlas/parallel/mpi/mpi.h>
#include <atlas/trans/Trans.h>

#include <cmath>
#include <cstdio>

namespace {

void print_sum(const char* name, atlas::Field& field) {
  const double* numbers = field.array().data<double>();
  double sum = 0;
  for (std::size_t i = 0; i < field.size(); ++i) sum += numbers[i] * numbers[i] * (2 + std::sin(i));
  atlas::mpi::comm().allReduceInPlace(sum, eckit::mpi::sum());
  if (atlas::mpi::rank() == 0) std::printf("same %s %.17g\n", name, sum);
}

void fill(atlas::Field& field) {
  double* numbers = field.array().data<double>();
  for (std::size_t i = 0; i < field.size(); ++i)
    numbers[i] = std::sin(0.37 * static_cast<double>(i * i + atlas::mpi::rank()));
}

void run(const char* grid_name, int truncation) {
  namespace option = atlas::option;
  const atlas::Grid grid(grid_name);
  const atlas::functionspace::StructuredColumns columns(grid, atlas::grid::Partitioner("ectrans"));
  const atlas::functionspace::Spectral spectral(truncation);
  const atlas::trans::Trans trans(columns, spectral, option::type("ectrans"));
  atlas::Field values = columns.createField<double>(option::levels(3));
  atlas::Field spectra = spectral.createField<double>(option::levels(3));
  fill(values);
  trans.dirtrans(values, spectra);
  print_sum("dirtrans", spectra);
  trans.invtrans(spectra, values);
  print_sum("invtrans", values);
  atlas::Field whole = spectral.createField<double>(option::levels(3) | option::global());
  spectral.gather(spectra, whole);
  print_sum("gather", whole);
  std::vector<double> norms(3);
  spectral.norm(spectra, norms);
  if (atlas::mpi::rank() == 0) std::printf("same norm %.17g\n", norms[2]);
  atlas::Field wind = columns.createField<double>(option::levels(3) | option::variables(2));
  atlas::Field divergence = spectral.createField<double>(option::levels(3));
  fill(wind);
  trans.dirtrans_wind2vordiv(wind, spectra, divergence);
  print_sum("wind2vordiv", divergence);
  trans.invtrans_vordiv2wind(spectra, divergence, wind);
  print_sum("vordiv2wind", wind);
}

}  // namespace

int main(int argc, char** argv) {
  atlas::initialize(argc, argv);
  run("O24", 23);
  run("N32", 63);
  run("F16", 21);
  atlas::finalize();
}
