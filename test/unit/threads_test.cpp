#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "cpu/parallel.hpp"
#include "support/catch.hpp"

using tesseral::Index;

TEST_CASE("as many items as threads all run at once", "[contracts]") {
  constexpr int threads = 8;
  std::atomic<int> started = 0;
  std::atomic<int> saw_all = 0;
  tesseral::cpu::parallel_for_ahead(threads, threads, [&](Index, Index, int) {
    ++started;
    // Only a failure waits this long.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (started < threads && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    saw_all += started == threads ? 1 : 0;
  });
  CHECK(saw_all == threads);
}

TEST_CASE("a loop that looks ahead visits each item once", "[contracts]") {
  for (const int threads : {1, 2, 3, 8}) {
    for (const Index count : {0, 1, 7, 8, 9, 16, 101}) {
      std::vector<std::atomic<int>> visits(count);
      tesseral::cpu::parallel_for_ahead(
          threads, count, [&](Index index, Index next, int) { visits[index] += next >= 0 && next < count ? 1 : 100; });
      CHECK(std::count(visits.begin(), visits.end(), 1) == count);
    }
  }
}
