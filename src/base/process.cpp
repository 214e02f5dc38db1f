#include "base/process.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace tesseral {
namespace {

/// For a child that loads the library after the fork. The ninth field of proc_pid_stat(5) has the kernel's flags.
bool forked_before_loading() noexcept {
  constexpr unsigned long forked_without_exec = 0x40;
  std::array<char, 512> line{};
  std::FILE* file = std::fopen("/proc/self/stat", "re");
  if (file == nullptr) return false;
  const std::size_t length = std::fread(line.data(), 1, line.size() - 1, file);
  std::fclose(file);
  // The second field is the program's name in brackets, and may hold spaces.
  const char* field = length > 0 ? std::strrchr(line.data(), ')') : nullptr;
  for (int number = 2; number < 9 && field != nullptr; ++number) field = std::strchr(field + 1, ' ');
  return field != nullptr && (std::strtoul(field, nullptr, 10) & forked_without_exec) != 0;
}

/// Mode 2 of proc_sys_vm(5), in which every mapping counts against the machine's memory.
bool never_overcommits() noexcept {
  std::FILE* file = std::fopen("/proc/sys/vm/overcommit_memory", "re");
  if (file == nullptr) return false;
  const int mode = std::fgetc(file);
  std::fclose(file);
  return mode == '2';
}

bool is_limited(int resource) noexcept {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

int generation = forked_before_loading() ? 1 : 0;
[[maybe_unused]] const int watches_forks = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

int fork_generation() noexcept { return generation; }
bool is_forked_child() noexcept { return generation > 0; }

bool may_refuse_mappings() noexcept {
  static const bool counts_all = never_overcommits();
  return counts_all || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
}

int launcher_node_rank() noexcept {
  // Launchers nest, and the inner one knows best: torchrun starts under mpirun or srun, and mpirun in a Slurm job.
  for (const char* variable : {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                               "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    const char* given = std::getenv(variable);
    int rank = -1;
    if (given != nullptr) std::from_chars(given, given + std::strlen(given), rank);
    if (rank >= 0) return rank;
  }
  return -1;
}

}  // namespace tesseral
