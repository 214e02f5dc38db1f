#pragma once

#include "nccl/nccl_library.hpp"

// Every way to end an NCCL communicator can block: for other ranks, which may destroy their groups in any order, for
// the kernels of other communicators, and for as long as a graph that captured it lives. So each ends on a thread of
// its own.

namespace tesseral::cuda {

/// Starts to stop its kernels. Sends that are still in NCCL's queue are dropped.
void abort_communicator(ncclComm_t communicator, int device) noexcept;

/// Starts to deliver those sends, and then to free it. The process's exit waits for that, up to `patience` seconds from
/// now and at most a minute.
void close_communicator(ncclComm_t communicator, int device, double patience) noexcept;

/// Gives what has been started a second to end. Aborted kernels take far less.
void await_closings() noexcept;

}  // namespace tesseral::cuda
