#include "nccl/nccl_library.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/fail.hpp"

namespace tesseral::cuda {
namespace {

NcclLibrary load() {
  NcclLibrary nccl;
  const char* given = secure_getenv("TESSERAL_NCCL_LIBRARY");
  void* library = dlopen(given != nullptr ? given : "libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {.obstacle = text("NCCL is not installed (", dlerror(), ")")};
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) nccl.obstacle = text("this NCCL lacks ", name);
  };
  find(nccl.get_version, "ncclGetVersion");
  find(nccl.error_string, "ncclGetErrorString");
  find(nccl.last_error, "ncclGetLastError");
  find(nccl.get_unique_id, "ncclGetUniqueId");
  find(nccl.init_rank, "ncclCommInitRankConfig");
  find(nccl.get_async_error, "ncclCommGetAsyncError");
  find(nccl.finalize, "ncclCommFinalize");
  find(nccl.destroy, "ncclCommDestroy");
  find(nccl.abort, "ncclCommAbort");
  find(nccl.group_start, "ncclGroupStart");
  find(nccl.group_end, "ncclGroupEnd");
  find(nccl.send, "ncclSend");
  find(nccl.receive, "ncclRecv");
  find(nccl.broadcast, "ncclBroadcast");
  find(nccl.all_gather, "ncclAllGather");
  find(nccl.all_reduce, "ncclAllReduce");
  find(nccl.reduce_scatter, "ncclReduceScatter");
  int& version = nccl.version;
  if (nccl.obstacle.empty() && (nccl.get_version(&version) != ncclSuccess || version < NCCL_VERSION(2, 18, 0))) {
    nccl.obstacle = text("NCCL has version code ", version, ", and 2.18 or later is needed");
  }
  return nccl;
}

}  // namespace

std::string NcclLibrary::describe(ncclResult_t result) const {
  const char* cause = last_error(nullptr);
  if (cause == nullptr || *cause == '\0') return error_string(result);
  return text(error_string(result), " (", cause, ")");
}

const NcclLibrary& NcclLibrary::get() {
  static const NcclLibrary library = load();
  return library;
}

}  // namespace tesseral::cuda
