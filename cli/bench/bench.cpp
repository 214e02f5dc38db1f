#include <sched.h>

#include <cstring>
#include <utility>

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
  const char* gap = "";
  for (const auto& [name, suite] : {std::pair("sht", job.options().step ? &bench_step : &bench_transform),
                                    {"convolution", &bench_convolution},
                                    {"linear", &bench_layers}}) {
    if (!job.options().runs(name)) continue;
    lines += std::exchange(gap, "\n");
    passed = suite(job, report, lines) && passed;
  }
  report["passed"] = passed;
  job.print(report, lines);
  return passed;
}

}  // namespace tesseral::cli
