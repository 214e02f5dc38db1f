#pragma once

#include <nccl.h>

#include <string>

namespace tesseral::cuda {

/// NCCL is a separate, large install, so it is loaded when a group first asks for it.
struct NcclLibrary {
  /// Loads it on the first call.
  static const NcclLibrary& get();

  /// A result's name, and NCCL's own last message, which has the cause.
  std::string describe(ncclResult_t result) const;
  /// Before 2.26.2, a non-blocking communicator can report work that is not yet on its stream, or crash.
  bool needs_blocking() const { return version < NCCL_VERSION(2, 26, 2); }

  std::string obstacle;  ///< Why it cannot be used, or nothing.
  int version = 0;
  decltype(&ncclGetVersion) get_version = nullptr;
  decltype(&ncclGetErrorString) error_string = nullptr;
  decltype(&ncclGetLastError) last_error = nullptr;
  decltype(&ncclGetUniqueId) get_unique_id = nullptr;
  decltype(&ncclCommInitRankConfig) init_rank = nullptr;
  decltype(&ncclCommGetAsyncError) get_async_error = nullptr;
  decltype(&ncclCommFinalize) finalize = nullptr;
  decltype(&ncclCommDestroy) destroy = nullptr;
  decltype(&ncclCommAbort) abort = nullptr;
  decltype(&ncclGroupStart) group_start = nullptr;
  decltype(&ncclGroupEnd) group_end = nullptr;
  decltype(&ncclSend) send = nullptr;
  decltype(&ncclRecv) receive = nullptr;
  decltype(&ncclBroadcast) broadcast = nullptr;
  decltype(&ncclAllGather) all_gather = nullptr;
  decltype(&ncclAllReduce) all_reduce = nullptr;
  decltype(&ncclReduceScatter) reduce_scatter = nullptr;
};

}  // namespace tesseral::cuda
