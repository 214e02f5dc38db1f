#include "rank.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <ctime>
#include <simgrid/s4u.hpp>

namespace tesseral::simulator {
namespace {

thread_local Rank* rank_of_thread = nullptr;

}  // namespace

double real_seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

Rank::Rank(const Cluster& cluster, int number, int count) : cluster(cluster), number(number), count(count) {
  rank_of_thread = this;
}
Rank::~Rank() { rank_of_thread = nullptr; }
Rank* Rank::current() { return rank_of_thread; }

Rank::Pause::~Pause() {
  current()->resumed_at_ = std::max(seconds, simgrid::s4u::Engine::get_clock());
  current()->really_resumed_at_ = real_seconds();
}

}  // namespace tesseral::simulator

// A program's own definitions take the place of those in the system's libraries, for Tesseral's calls too.

auto std::chrono::steady_clock::now() noexcept -> time_point {
  const auto* const rank = tesseral::simulator::Rank::current();
  const std::chrono::duration<double> seconds(rank != nullptr ? rank->seconds() : tesseral::simulator::real_seconds());
  return time_point(duration_cast<duration>(seconds));
}

extern "C" int gethostname(char* name, std::size_t len) noexcept {
  const auto* const rank = tesseral::simulator::Rank::current();
  std::snprintf(name, len, "node%d", rank != nullptr ? rank->cluster.node_of(rank->number) : 0);
  return 0;
}
