#pragma once

#include <omp.h>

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

}  // namespace tesseral::cpu
