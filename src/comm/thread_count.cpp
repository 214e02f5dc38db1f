#include "comm/thread_count.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <vector>

#include "base/process.hpp"

namespace tesseral {

std::string allowed_cpus() {
  std::string cpus;
  const auto allow = [&cpus](std::size_t cpu) {
    cpus.resize(std::max(cpus.size(), cpu + 1), '0');
    cpus[cpu] = '1';
  };
  // With OMP_PLACES or OMP_PROC_BIND the calling thread is already pinned, and only the places show the whole mask.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    for (const int cpu : members) allow(cpu);
  }
  cpu_set_t mask;
  if (cpus.empty() && sched_getaffinity(0, sizeof(mask), &mask) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) allow(cpu);
    }
  }
  return cpus.empty() ? std::string(omp_get_num_procs(), '1') : cpus;
}

int fair_thread_count(const std::string& own, const std::vector<std::string>& node, int limit) {
  double share = 0;
  for (std::size_t cpu = 0; cpu < own.size(); ++cpu) {
    if (own[cpu] != '1') continue;
    const auto users =
        std::ranges::count_if(node, [cpu](const std::string& cpus) { return cpu < cpus.size() && cpus[cpu] == '1'; });
    share += 1 / static_cast<double>(std::max<std::ptrdiff_t>(users, 1));
  }
  constexpr double rounding = 1e-9;
  return std::clamp(static_cast<int>(share + rounding), 1, limit);
}

int openmp_thread_limit() { return is_forked_child() ? 1 : std::min(omp_get_max_threads(), omp_get_thread_limit()); }

}  // namespace tesseral
