#include <mpi.h>

#include <cstdlib>
#include <iostream>

#include "commands.hpp"

namespace tesseral::cli {
namespace {

// Under another MPI's launcher every process becomes a job of one rank, and each would report success.
void check_launcher(int ranks) {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const char* launched = std::getenv(variable);
    if (ranks == 1 && launched != nullptr && std::strtol(launched, nullptr, 10) > 1) {
      throw InputError(std::string(variable) + " is " + launched +
                       ", but MPI sees one rank; use the mpirun of the MPI that built this program");
    }
  }
}

bool run(const Job& job) {
  const std::string& command = job.options().command;
  if (command == "validate") return validate(job);
  if (command == "bench") return bench(job);
  if (command == "analyze") analyze(job);
  if (command == "synthesize") synthesize(job);
  if (command == "regrid") regrid(job);
  if (command == "wind") wind(job);
  if (command == "spectrum") spectrum(job);
  if (command == "info") info(job);
  return true;
}

/// Whether the other ranks have met the same exception. If not, they would wait for this one for ever.
bool is_shared(const std::exception& error) {
  if (const auto* library = dynamic_cast<const Error*>(&error)) {
    return library->status() != Status::timeout && library->status() != Status::communication &&
           library->status() != Status::device_failure && library->status() != Status::out_of_memory;
  }
  return dynamic_cast<const SharedFailure*>(&error) != nullptr || dynamic_cast<const InputError*>(&error) != nullptr;
}

int run_program(int argc, char** argv) {
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    check_launcher(ranks);
    const std::optional<Options> options = parse_command_line(argc, argv, rank == 0);
    return !options || run(Job(*options)) ? EXIT_SUCCESS : exit_failed;
  } catch (const std::exception& error) {
    const bool alone = ranks > 1 && !is_shared(error);
    if (rank == 0 || alone) std::cerr << "tesseral: " + printable(error.what()) + '\n';
    if (alone) MPI_Abort(MPI_COMM_WORLD, exit_status_of(error));
    return exit_status_of(error);
  }
}

}  // namespace
}  // namespace tesseral::cli

int main(int argc, char** argv) {
  // Run alone, Open MPI would otherwise start a daemon, which costs time and needs a remote shell to be installed.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int status = tesseral::cli::run_program(argc, argv);
  MPI_Finalize();
  // On the way out, HDF5 would close a file that it has failed to write, and can crash there.
  if (status != 0) std::_Exit(status);
}
