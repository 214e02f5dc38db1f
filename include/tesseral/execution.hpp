#pragma once

#include "tesseral/shape.hpp"

namespace tesseral {

/// What one rank spent in the calls that were given this profile. Times are seconds, and calls add to them.
/// Transforms and the layers' passes fill all that applies. Other calls count their packing and exchanges.
struct Profile {
  double check = 0;         ///< Checking the arguments with the other ranks.
  double pack = 0;          ///< Moving data between the caller's arrays and the library's buffers.
  double fft = 0;           ///< Ring FFTs.
  double legendre = 0;      ///< Legendre sums.
  double gemm = 0;          ///< A layer's matrix products.
  double exchange = 0;      ///< Sending, receiving and waiting for other ranks.
  Index bytes_sent = 0;     ///< To other ranks.
  Index messages_sent = 0;  ///< To other ranks.
};

/// How one call runs.
struct Execution {
  /// The cudaStream_t that orders the work. The CPU ignores it.
  void* stream = nullptr;
  /// Where to add the call's times. On a GPU, a profiled call waits after each stage.
  Profile* profile = nullptr;
  /// What GroupOptions::allow_tf32 allows for all calls, for this one.
  bool allow_tf32 = false;
  /// Memory on the group's device that a transform uses in place of its own workspace, so that many can share one.
  /// It has memory_use().workspace bytes, starts on a multiple of 64 bytes, or 256 on a GPU, and is the call's until
  /// its work on the stream is done. Messages lie in it only over NCCL, or over MPI with lend_arrays, and otherwise the
  /// transform still keeps their buffers itself.
  void* workspace = nullptr;
  /// The size of `workspace`. Too few bytes give Error(invalid_argument).
  Index workspace_bytes = 0;
};

}  // namespace tesseral
