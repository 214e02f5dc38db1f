#include "cpu/parallel.hpp"

#include <pthread.h>

#include <cctype>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "base/process.hpp"

namespace tesseral::cpu {
namespace {

/// The bytes that OMP_STACKSIZE asks for: a number and B, K, M or G, by default K. Without it, 0.
std::size_t openmp_stack_bytes() noexcept {
  const char* given = std::getenv("OMP_STACKSIZE");
  if (given == nullptr) given = std::getenv("GOMP_STACKSIZE");
  if (given == nullptr) return 0;
  char* unit = nullptr;
  const std::size_t number = std::strtoull(given, &unit, 10);
  while (*unit == ' ') ++unit;
  const std::size_t power = std::string_view("BKMG").find(static_cast<char>(std::toupper(*unit)));
  return number << (power == std::string_view::npos ? 10 : 10 * power);
}

/// Whether `count` more threads like OpenMP's can exist at once. Each is held at `gate` until the last has started.
bool can_start(int count, const pthread_attr_t& attributes, std::unique_lock<std::mutex>& gate) noexcept {
  const auto pass = [](void* mutex) -> void* {
    const std::scoped_lock passing(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  pthread_t thread{};
  if (count == 0 || pthread_create(&thread, &attributes, pass, gate.mutex()) != 0) {
    gate.unlock();
    return count == 0;
  }
  const bool started = can_start(count - 1, attributes, gate);
  pthread_join(thread, nullptr);
  return started;
}

}  // namespace

int usable_threads(int wanted) noexcept {
  // OpenMP would wait for the parent's threads.
  if (is_forked_child()) return 1;
  // OpenMP keeps the threads of each caller's last team, and ends the program if it cannot start a further one.
  thread_local int last_team = 1;
  if (wanted > last_team) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    // A size of 0 is refused, which leaves the default.
    pthread_attr_setstacksize(&attributes, openmp_stack_bytes());
    std::mutex mutex;
    std::unique_lock gate(mutex);
    // One to spare leaves room for what OpenMP allocates besides.
    if (!can_start(wanted - last_team + 1, attributes, gate)) wanted = last_team;
    pthread_attr_destroy(&attributes);
  }
  return last_team = wanted;
}

}  // namespace tesseral::cpu
