#pragma once

#include <string>
#include <vector>

namespace tesseral {

/// The CPUs that this process may run on: a '1' or '0' for each.
std::string allowed_cpus();

/// This rank's share of its CPUs, each divided among the node's ranks that may use it. At least 1, and at most
/// `limit`.
int fair_thread_count(const std::string& own, const std::vector<std::string>& node, int limit);

/// What OMP_NUM_THREADS, OMP_THREAD_LIMIT or the host allow. A forked child has one thread.
int openmp_thread_limit();

}  // namespace tesseral
