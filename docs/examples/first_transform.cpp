#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>
namespace ts = tesseral;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const ts::Mesh mesh(ts::from_mpi(MPI_COMM_WORLD), {{"h", 2}, {"w", 2}});
  ts::RealSHT sht(mesh, ts::Grid::gauss(64, 128), ts::Spectrum::triangular(42));
  ts::Tensor x = sht.make_grid({8});          // this rank's block of 8 fields: [8, lat, lon]
  ts::Tensor a = sht.make_coefficients({8});  // complex [8, l, m]
  std::fill_n(x.data<double>(), x.shape().elements(), 1.0);
  sht.analysis(x, a);  // also synthesis, adjoint_analysis and adjoint_synthesis
  if (mesh.group().rank() == 0) std::printf("a(0,0) = %f\n", a.data<std::complex<double>>()->real());  // sqrt(4 pi)
  MPI_Finalize();
}
