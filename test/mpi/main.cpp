#include <cstdlib>
#include <iostream>
#include <optional>
#include <sstream>

#include "mpi/world.hpp"
#include "support/runner.hpp"

// Usage: mpirun -n RANKS mpi_tests RANKS [Catch2's arguments]
//    or: mpi_tests --threads RANKS [Catch2's arguments]
int main(int argc, char** argv) {
  if (argc > 2 && std::string_view(argv[1]) == "--threads") {
    test::set_launcher(test::make_thread_launcher(static_cast<int>(std::strtol(argv[2], nullptr, 10))));
    return test::run_catch(argc - 2, argv + 2);
  }
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  test::set_launcher(test::make_mpi_launcher());
  // Under another MPI's launcher each process would be a job of one rank, and pass.
  if (argc < 2 || std::strtol(argv[1], nullptr, 10) != test::world_size()) {
    std::cerr << "the first argument must be the number of ranks, which is " << test::world_size() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  // Objects may be destroyed after MPI_Finalize.
  ts::RealSHT survivor(test::mesh_of(test::mesh_shapes().front()), ts::Grid::gauss(8, 16), ts::Spectrum::triangular(7));
  const ts::Tensor field = survivor.make_grid();
  test::apply(survivor, test::Op::analysis, field);

  std::ostringstream report;
  std::streambuf* console = std::cout.rdbuf(report.rdbuf());
  int failed = test::run_catch(argc - 1, argv + 1);
  std::cout.rdbuf(console);
  if (failed != 0 || test::world_rank() == 0)
    std::cout << "rank " + std::to_string(test::world_rank()) + ":\n" + report.str() << std::flush;
  MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  const bool alone = test::world_size() == 1;
  MPI_Finalize();

  const test::Outcome late = test::outcome_of([&] { test::apply(survivor, test::Op::analysis, field); });
  if (alone || late.is(ts::Status::communication, {"MPI_Finalize"})) return failed;
  std::cerr << "a call after MPI_Finalize was not refused as such: " << late.message << '\n';
  return 1;
}
