#include "base/process.hpp"

#include <pthread.h>

#include <array>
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

int generation = forked_before_loading() ? 1 : 0;
[[maybe_unused]] const int watches_forks = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

int fork_generation() noexcept { return generation; }
bool is_forked_child() noexcept { return generation > 0; }

}  // namespace tesseral
