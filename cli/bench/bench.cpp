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
  ranks::combine_on_node(std::as_writable_bytes(std::span(&cores, 1)), threads);
  return ranks::maximum(alone || threads > CPU_COUNT(&cores) ? 1 : 0) > 0;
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
