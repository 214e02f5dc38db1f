#include <mpi.h>
#include <sched.h>

#include <cstring>

#include "bench/timing.hpp"
#include "commands.hpp"

namespace tesseral::cli {
namespace {

/// Whether a rank has more threads than cores, or a node's ranks have, together. Collective.
bool is_oversubscribed(int threads) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) std::memset(&cores, 0xff, sizeof(cores));
  const bool alone = threads > CPU_COUNT(&cores);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof(cores), MPI_BYTE, MPI_BOR, node);
  MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, node);
  MPI_Comm_free(&node);
  return Job::maximum(alone || threads > CPU_COUNT(&cores) ? 1 : 0) > 0;
}

}  // namespace

bool bench(const Job& job) {
  const bool oversubscribed = is_oversubscribed(job.world().threads());
  Json report{{"ranks", job.world().size()}, {"threads", job.world().threads()}, {"oversubscribed", oversubscribed}};
  std::string lines =
      oversubscribed ? "Oversubscribed: there are more threads than cores, so these times do not show scaling.\n" : "";
  bool passed = true;
  if (job.options().suite != "linear") passed = (job.options().step ? bench_step : bench_transform)(job, report, lines);
  if (job.options().suite == "all") lines += '\n';
  if (job.options().suite != "sht") passed = bench_layers(job, report, lines) && passed;
  report["passed"] = passed;
  job.print(report, lines);
  return passed;
}

}  // namespace tesseral::cli
