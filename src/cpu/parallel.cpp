#include "cpu/parallel.hpp"

#include <omp.h>

#include <cstdlib>

#include "base/process.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral {
namespace {

bool is_openmp_set_up() noexcept { return std::getenv("OMP_NUM_THREADS") != nullptr || omp_get_num_places() > 0; }

std::atomic<bool> host_runs_openmp = is_openmp_set_up();

}  // namespace

void detail::share_openmp_threads() noexcept { host_runs_openmp = true; }

void cpu::run_on_threads(int threads, const ThreadWork& work) noexcept {
  const bool is_nested = omp_get_active_level() >= omp_get_max_active_levels();
  if (is_forked_child() || is_nested) return work(0);
  // A host's OpenMP threads spin between its loops, and would take the cores from any others. But OpenMP ends the
  // program if it cannot start a thread, so it is only asked for those that the host would start too.
  if (host_runs_openmp && threads <= omp_get_max_threads() && !may_refuse_mappings()) {
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
  } else {
    run_on_pool(threads, work);
  }
}

}  // namespace tesseral
