#pragma once

#include <omp.h>

#include <atomic>

#include "base/float_mode.hpp"
#include "tesseral/shape.hpp"

namespace tesseral::cpu {

/// Calls `body(index, thread)` for each index below `count`, in runs of `grain`. The body must not throw.
template <class Body>
void parallel_for(int threads, Index count, Index grain, const Body& body) {
  if (threads == 1 || count <= grain) {
    for (Index index = 0; index < count; ++index) body(index, 0);
    return;
  }
#pragma omp parallel num_threads(threads)
  {
    const DefaultFloatMode mode;
    const int thread = omp_get_thread_num();
#pragma omp for schedule(dynamic, grain) nowait
    for (Index index = 0; index < count; ++index) body(index, thread);
  }
}

/// Calls `body(index, next, thread)` for each index below `count`. A thread claims its `next` index early, so that it
/// can fetch that one's data while it works. After its last, `next` is count - 1.
template <class Body>
void parallel_for_ahead(int threads, Index count, const Body& body) {
  std::atomic<Index> claimed = 0;
  parallel_for(threads, std::min<Index>(threads, count), 1, [&](Index, int thread) {
    for (Index index = claimed++; index < count;) {
      const Index next = claimed++;
      body(index, std::min(next, count - 1), thread);
      index = next;
    }
  });
}

}  // namespace tesseral::cpu
