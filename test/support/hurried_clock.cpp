#include "support/hurried_clock.hpp"

#include <chrono>
#include <ctime>
#include <optional>

namespace {

using std::chrono::nanoseconds;

thread_local std::optional<nanoseconds> hurried_since;
thread_local nanoseconds gained_before{};

nanoseconds real_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return std::chrono::seconds(now.tv_sec) + nanoseconds(now.tv_nsec);
}

nanoseconds gained() { return gained_before + (hurried_since ? 999 * (real_time() - *hurried_since) : nanoseconds()); }

}  // namespace

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return time_point(real_time() + gained());
}

test::HurriedClock::HurriedClock() { hurried_since = real_time(); }
test::HurriedClock::~HurriedClock() {
  gained_before = gained();
  hurried_since.reset();
}
