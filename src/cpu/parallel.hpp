#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>

#include "base/float_mode.hpp"
#include "base/progress.hpp"
#include "tesseral/shape.hpp"

namespace tesseral::cpu {

/// How many threads the calling thread can use, if it wants this many. No result depends on the answer.
int usable_threads(int wanted) noexcept;

/// Calls `body(index, thread)` for each index below `count`, in runs of `grain`. The body must not throw.
template <class Body>
void parallel_for(int wanted_threads, Index count, Index grain, const Body& body) {
  const int threads = wanted_threads == 1 || count <= grain ? 1 : usable_threads(wanted_threads);
  if (threads == 1) {
    Progress* const progress = Progress::current();
    for (Index index = 0; index < count; ++index) {
      body(index, 0);
      if (progress != nullptr && index % grain == 0) progress->poll();
    }
    return;
  }
#pragma omp parallel num_threads(threads)
  {
    const DefaultFloatMode mode;
    const int thread = omp_get_thread_num();
    Progress* const progress = Progress::current();
#pragma omp for schedule(dynamic, grain) nowait
    for (Index index = 0; index < count; ++index) {
      body(index, thread);
      if (progress != nullptr && index % grain == 0) progress->poll();
    }
  }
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
