// NCCL's point-to-point calls and four of its collectives, carried by synchronous MPI sends.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "nccl_link.hpp"

using namespace emulator;

namespace {

struct Operation {
  bool sends = false;
  void* data = nullptr;
  int peer = 0;
  std::vector<char> bytes;
  std::optional<ncclDataType_t> adds;  ///< If what arrives is added to the data, as this type.
  MPI_Request request = MPI_REQUEST_NULL;
};

struct OpenGroup {
  bool open = false;
  std::shared_ptr<Link> link;
  cudaStream_t stream = nullptr;
  std::vector<Operation> operations;
};

OpenGroup& open_group() {
  static OpenGroup group;
  return group;
}

void post(Link& link, std::vector<Operation>& operations) {
  open_device_memory();
  for (Operation& operation : operations) {
    const auto count = static_cast<int>(operation.bytes.size());
    if (operation.sends) {
      std::memcpy(operation.bytes.data(), operation.data, count);
      MPI_Issend(operation.bytes.data(), count, MPI_BYTE, operation.peer, 0, link.mpi, &operation.request);
    } else {
      MPI_Irecv(operation.bytes.data(), count, MPI_BYTE, operation.peer, 0, link.mpi, &operation.request);
    }
  }
}

template <class T>
void add_arrived(const Operation& operation) {
  const auto* terms = reinterpret_cast<const T*>(operation.bytes.data());
  T* sums = static_cast<T*>(operation.data);
  for (std::size_t i = 0; i < operation.bytes.size() / sizeof(T); ++i) sums[i] = sums[i] + terms[i];
}

/// A failed exchange hangs, as a real one does, until the communicator is aborted.
bool complete(Link& link, std::vector<Operation>& operations) {
  for (Operation& operation : operations) {
    if (operation.request == MPI_REQUEST_NULL) continue;
    int done = 0;
    int count = 0;
    MPI_Status status;
    const bool failed = MPI_Test(&operation.request, &done, &status) != MPI_SUCCESS;
    if (!failed && done == 0) return false;
    if (!failed && !operation.sends) MPI_Get_count(&status, MPI_BYTE, &count);
    if (failed || (!operation.sends && count != std::ssize(operation.bytes))) link.failure = ncclInvalidUsage;
  }
  if (link.failure != ncclSuccess) return false;
  open_device_memory();
  for (const Operation& operation : operations) {
    require(!operation.sends || std::memcmp(operation.data, operation.bytes.data(), operation.bytes.size()) == 0,
            "data is not changed while NCCL sends it");
  }
  for (const Operation& operation : operations) {
    if (!operation.sends && !operation.adds)
      std::memcpy(operation.data, operation.bytes.data(), operation.bytes.size());
    if (operation.adds == ncclFloat32) add_arrived<float>(operation);
    if (operation.adds == ncclFloat64) add_arrived<double>(operation);
    if (operation.adds == ncclFloat16) add_arrived<__half>(operation);
    if (operation.adds == ncclBfloat16) add_arrived<__nv_bfloat16>(operation);
    if (operation.adds == ncclInt64) add_arrived<std::uint64_t>(operation);
  }
  return true;
}

/// One group of calls, as two steps of a stream. A graph runs them again and again.
void enqueue_exchange(const std::shared_ptr<Link>& link, const Queue& queue, std::vector<Operation> listed) {
  // Freed only when at rest, since MPI may still write to those of an aborted exchange.
  const std::shared_ptr<std::vector<Operation>> operations(new std::vector(std::move(listed)), [link](auto* owned) {
    if (!link->aborted) delete owned;
  });
  std::shared_ptr<void> in_graph;
  if (queue->capture) {
    ++link->graph_steps;
    in_graph = {nullptr, [link](void*) { --link->graph_steps; }};
  }
  enqueue_waiting(queue, [link, operations, in_graph] {
    link->is_running = !link->aborted;
    if (!link->aborted) post(*link, *operations);
    return true;
  });
  if (!queue->capture && !link->is_blocking) {
    link->queue = queue;
    link->posted_at = queue->queued;
  }
  enqueue_waiting(queue, [link, operations, breaks = std::exchange(machine().break_exchange, false)] {
    if (breaks) link->failure = ncclRemoteError;
    if (link->aborted || !complete(*link, *operations)) return link->aborted.load();
    link->is_running = false;
    link->has_finished_sends = link->has_finished_sends || std::ranges::any_of(*operations, &Operation::sends);
    return true;
  });
}

ncclResult_t add_operation(bool sends, const void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                           cudaStream_t stream) {
  OpenGroup& group = open_group();
  const Link& link = *comm->link;
  if (peer < 0 || peer >= link.size) return ncclInvalidArgument;
  require(group.open, "sends and receives that progress together are in one group");
  require(type == ncclInt8 && (!group.link || (group.link == comm->link && group.stream == stream)),
          "only bytes on one stream are emulated");
  require(link.device == this_thread().device && is_on_device(data, count),
          "NCCL's data lies on its communicator's device");
  require(!link.queue || link.queue->completed >= link.posted_at, "a communicator is not used while it is in progress");
  group.link = comm->link;
  group.stream = stream;
  group.operations.push_back({sends, const_cast<void*>(data), peer, std::vector<char>(count), {}});
  return ncclSuccess;
}

/// The last rank's term comes first, since NCCL promises no order.
ncclResult_t add_sum(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                     bool scatters, ncclComm_t comm, cudaStream_t stream) {
  const bool is_narrow = type == ncclFloat16 || type == ncclBfloat16;
  require(operation == ncclSum && (is_narrow || type == ncclFloat32 || type == ncclFloat64 || type == ncclInt64),
          "only sums of five types are emulated");
  const size_t wide_size = type == ncclFloat32 ? 4 : 8;
  const size_t bytes = count * (is_narrow ? 2 : wide_size);
  for (int peer = comm->link->size - 1; peer >= 0; --peer) {
    add_operation(true, static_cast<const char*>(input) + (scatters ? peer * bytes : 0), bytes, ncclInt8, peer, comm,
                  stream);
    add_operation(false, output, bytes, ncclInt8, peer, comm, stream);
    if (peer < comm->link->size - 1) open_group().operations.back().adds = type;
  }
  ++machine().counts.nccl_collectives;
  return ncclSuccess;
}

}  // namespace

extern "C" {

ncclResult_t ncclGroupStart() {
  open_group().open = true;
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add_operation(true, data, count, type, peer, comm, stream);
}

ncclResult_t ncclRecv(void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
  return add_operation(false, data, count, type, peer, comm, stream);
}

ncclResult_t ncclBroadcast(const void* input, void* output, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  for (int peer = 0; comm->link->rank == root && peer < comm->link->size; ++peer)
    add_operation(true, input, count, type, peer, comm, stream);
  ++machine().counts.nccl_collectives;
  return add_operation(false, output, count, type, root, comm, stream);
}

ncclResult_t ncclAllGather(const void* input, void* output, size_t count, ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream) {
  for (int peer = 0; peer < comm->link->size; ++peer) {
    add_operation(true, input, count, type, peer, comm, stream);
    add_operation(false, static_cast<char*>(output) + peer * count, count, type, peer, comm, stream);
  }
  ++machine().counts.nccl_collectives;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t comm, cudaStream_t stream) {
  return add_sum(input, output, count, type, operation, false, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* input, void* output, size_t count, ncclDataType_t type,
                               ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
  return add_sum(input, output, count, type, operation, true, comm, stream);
}

ncclResult_t ncclGroupEnd() {
  OpenGroup group = std::exchange(open_group(), {});
  if (!group.open) return ncclInvalidUsage;
  if (!group.link) return ncclSuccess;
  ++machine().counts.launches;
  ++machine().counts.nccl_groups;
  const Queue queue = queue_of(group.stream);
  // The latest exchange on this GPU, which the host may not have waited for.
  static struct {
    std::weak_ptr<Link> link;
    Queue queue;
    std::int64_t ends_at = 0;
  } latest;
  const std::shared_ptr<Link> other = latest.link.lock();
  require(!other || other == group.link || other->aborted || latest.queue == queue ||
              latest.queue->completed >= latest.ends_at,
          "two communicators are in flight only on one stream");
  enqueue_exchange(group.link, queue, std::move(group.operations));
  latest = {group.link, queue, queue->queued};
  return group.link->is_blocking ? ncclSuccess : ncclInProgress;
}

}  // extern "C"
