#pragma once

#include <algorithm>
#include <atomic>

#include "base/arithmetic.hpp"
#include "base/float_mode.hpp"
#include "base/progress.hpp"
#include "cpu/thread_pool.hpp"
#include "tesseral/shape.hpp"

namespace tesseral::cpu {

/// Runs the work on the calling thread, as number 0, and on up to `threads` - 1 others.
void run_on_threads(int threads, const ThreadWork& work) noexcept;

/// Calls `body(index, thread)` for each index below `count`, in runs of `grain`. The body must not throw, and no result
/// may depend on how many threads take part.
template <class Body>
void parallel_for(int threads, Index count, Index grain, const Body& body) {
  const auto run = [&](Index first, Index end, int thread) {
    Progress* const progress = Progress::current();
    for (Index index = first; index < end; ++index) {
      body(index, thread);
      if (progress != nullptr && index % grain == 0) progress->poll();
    }
  };
  if (threads == 1 || count <= grain) return run(0, count, 0);
  alignas(64) std::atomic<Index> claimed = 0;
  const auto share = [&](int thread) {
    const DefaultFloatMode mode;
    for (Index first = claimed.fetch_add(grain); first < count; first = claimed.fetch_add(grain))
      run(first, std::min(count, first + grain), thread);
  };
  run_on_threads(threads, ThreadWork(share));
}

/// Calls `kernel(x, y, z)` for each of three indices, with x the fastest.
template <class Kernel>
void for_each_index(int threads, Index columns, Index rows, Index layers, const Kernel& shared) {
  constexpr Index piece = 4096;
  const Index pieces = ceil_div(columns, piece);
  parallel_for(threads, pieces * rows * layers, ceil_div(piece, columns + 1), [&](Index index, int) {
    const Kernel kernel = shared;
    const Index row = index / pieces % rows;
    const Index layer = index / pieces / rows;
    for (Index x = index % pieces * piece, end = std::min(columns, x + piece); x < end; ++x) kernel(x, row, layer);
  });
}

/// Calls `body(index, next, thread)` for each index below `count`. A thread claims its `next` index early, so that it
/// can fetch that one's data while it works. Where that could leave another thread idle, `next` is only a guess.
template <class Body>
void parallel_for_ahead(int threads, Index count, const Body& body) {
  const Index workers = std::min<Index>(threads, count);
  std::atomic<Index> claimed = workers;
  parallel_for(threads, workers, 1, [&](Index first, int thread) {
    Progress* const progress = Progress::current();
    for (Index index = first; index < count;) {
      const bool claims_early = count - claimed >= workers;
      const Index next = claims_early ? claimed++ : claimed.load();
      body(index, std::min(next, count - 1), thread);
      if (progress != nullptr) progress->poll();
      index = claims_early ? next : claimed++;
    }
  });
}

}  // namespace tesseral::cpu
