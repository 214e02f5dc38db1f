#include "cuda_emulator/aware_mpi.hpp"

#include <mpi.h>

#include <list>

#include "cuda_emulator/machine.hpp"

using namespace emulator;

WrappedMpi& emulator::wrapped_mpi() {
  static WrappedMpi state;
  return state;
}

namespace {

/// A message of device memory, on its way through the host's.
struct Relay {
  MPI_Request* request;
  void* target;  ///< Null for a send.
  std::vector<char> bytes;
};

std::list<Relay>& relays() {
  static std::list<Relay> pending;
  return pending;
}

bool is_device_memory(const void* data) {
  if (!wrapped_mpi().is_cuda_aware) return false;
  const Allocation* allocation = find_allocation(data, 1);
  if (allocation == nullptr || allocation->pinned) return false;
  require(allocation->device == this_thread().device, "CUDA-aware MPI is called while its data's GPU is current");
  ++wrapped_mpi().device_messages;
  return true;
}

/// On a stream of its own, since MPI waits for none of the program's.
void copy_now(void* target, const void* source, std::size_t bytes) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream);
  cudaStreamDestroy(stream);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are MPI's.
extern "C" {

[[gnu::visibility("default")]] int MPIX_Query_cuda_support() { return wrapped_mpi().is_cuda_aware ? 1 : 0; }

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  if (!is_device_memory(data)) return PMPI_Isend(data, count, type, peer, tag, comm, request);
  Relay& relay = relays().emplace_back(Relay{request, nullptr, std::vector<char>(count)});
  copy_now(relay.bytes.data(), data, count);
  return PMPI_Isend(relay.bytes.data(), count, type, peer, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  if (!is_device_memory(data)) return PMPI_Irecv(data, count, type, peer, tag, comm, request);
  Relay& relay = relays().emplace_back(Relay{request, data, std::vector<char>(count)});
  return PMPI_Irecv(relay.bytes.data(), count, type, peer, tag, comm, request);
}

int MPI_Testall(int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
  const int result = PMPI_Testall(count, requests, done, statuses);
  if (*done == 0) return result;
  relays().remove_if([&](const Relay& relay) {
    if (relay.request < requests || relay.request >= requests + count) return false;
    if (relay.target != nullptr && is_device_memory(relay.target))
      copy_now(relay.target, relay.bytes.data(), relay.bytes.size());
    return true;
  });
  return result;
}

int MPI_Iprobe(int peer, int tag, MPI_Comm comm, int* found, MPI_Status* status) {
  ++wrapped_mpi().probes;
  return PMPI_Iprobe(peer, tag, comm, found, status);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
