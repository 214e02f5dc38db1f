#include "ranks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "options.hpp"
#include "tesseral/mpi.hpp"

namespace tesseral::cli::ranks {
namespace {

bool has_mpi = false;

bool is_launched() {
  // Those of Open MPI, of the two process managers' interfaces, and of Slurm, MVAPICH and Cray.
  constexpr std::array variables{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK",   "PMI_RANK",    "PMI_FD",     "PMI_PORT",
                                 "SLURM_STEP_ID",        "MPIRUN_RANK", "PALS_RANKID", "ALPS_APP_PE"};
  return std::ranges::any_of(variables, [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace

void start(int& argc, char**& argv) {
  has_mpi = is_launched();
  if (!has_mpi) return;
  // Under another MPI's launcher, Open MPI would otherwise start a daemon, which needs a remote shell.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
}

void finish() {
  if (has_mpi) MPI_Finalize();
}

void abort(int exit_status) {
  if (has_mpi) MPI_Abort(MPI_COMM_WORLD, exit_status);
  std::_Exit(exit_status);
}

int own() {
  int rank = 0;
  if (has_mpi) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int count() {
  int size = 1;
  if (has_mpi) MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

// Every process would be a job of one rank, and each would report success.
void check_launcher() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const char* launched = std::getenv(variable);
    if (count() == 1 && launched != nullptr && std::strtol(launched, nullptr, 10) > 1) {
      throw InputError(std::string(variable) + " is " + launched +
                       ", but MPI sees one rank; use the mpirun of the MPI that built this program");
    }
  }
}

std::optional<Index> bytes_between_nodes() { return std::nullopt; }

Group open_world(const GroupOptions& options) {
  return has_mpi ? from_mpi(MPI_COMM_WORLD, options) : Group::self(options);
}

void broadcast(std::string& text, int root) {
  if (!has_mpi) return;
  auto size = static_cast<int>(text.size());
  MPI_Bcast(&size, 1, MPI_INT, root, MPI_COMM_WORLD);
  text.resize(size);
  MPI_Bcast(text.data(), size, MPI_CHAR, root, MPI_COMM_WORLD);
}

double maximum(double value) {
  if (has_mpi) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

std::vector<Index> of_each(Index value) {
  std::vector<Index> all(count(), value);
  if (has_mpi) MPI_Allgather(&value, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, MPI_COMM_WORLD);
  return all;
}

void combine_on_node(std::span<std::byte> bits, int& total) {
  if (!has_mpi) return;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Allreduce(MPI_IN_PLACE, bits.data(), static_cast<int>(bits.size()), MPI_BYTE, MPI_BOR, node);
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, node);
  MPI_Comm_free(&node);
}

}  // namespace tesseral::cli::ranks
