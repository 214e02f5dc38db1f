#pragma once

#include <mpi.h>
#include <nccl.h>

#include "machine.hpp"

namespace emulator {

/// One NCCL communicator. Another thread may end it, and then reads only the atomics.
struct Link {
  MPI_Comm mpi = MPI_COMM_NULL;
  int device = 0;
  int rank = 0;
  int size = 0;
  bool is_blocking = false;
  std::atomic<ncclResult_t> failure = ncclSuccess;
  std::atomic<bool> aborted = false;
  std::atomic<bool> is_finalized = false;
  std::atomic<bool> is_running = false;  ///< Whether one of its kernels is on the GPU.
  std::atomic<bool> has_finished_sends = false;
  std::atomic<int> graph_steps = 0;  ///< Its exchanges in graphs that exist.
  // The step that posts the latest group. A non-blocking communicator is in progress until it has run.
  Queue queue;
  std::int64_t posted_at = 0;
};

}  // namespace emulator

struct ncclComm {  // NOLINT(readability-identifier-naming): the name is NCCL's.
  std::shared_ptr<emulator::Link> link;
};
