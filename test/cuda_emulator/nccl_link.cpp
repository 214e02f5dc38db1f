// How NCCL's communicators start and end.

#include "nccl_link.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

using namespace emulator;

namespace {

/// What an ncclUniqueId holds here.
struct Meeting {
  int host;
  int tag;
};

int world(int (*query)(MPI_Comm, int*)) {
  int value = 0;
  query(MPI_COMM_WORLD, &value);
  return value;
}

struct OpenLinks {
  std::mutex mutex;
  std::set<std::shared_ptr<Link>> links;
  int dropped_sends = 0;
  const char* last_error = "";
};

OpenLinks& open_links() {
  static OpenLinks& open = *new OpenLinks();
  return open;
}

/// Ending a communicator frees device memory, which waits for every kernel on the GPU. It also waits for its graphs.
bool can_end(const Link& link) {
  const std::lock_guard lock(open_links().mutex);
  return link.graph_steps == 0 && std::ranges::none_of(open_links().links, [&](const auto& other) {
           return other->device == link.device && other->is_running && !other->aborted;
         });
}

ncclResult_t end(ncclComm_t comm) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(100);
  while (!can_end(*comm->link)) {
    require(std::chrono::steady_clock::now() < deadline, "the end of a communicator does not wait for ever");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const std::lock_guard lock(open_links().mutex);
  open_links().links.erase(comm->link);
  delete comm;
  return ncclSuccess;
}

/// Each rank's process, and then each rank's device. The maker of the id, which is rank 0, learns and tells them.
std::vector<int> meet(const Meeting& meeting, int rank, int size) {
  std::vector<int> members(std::size_t{2} * size);
  std::array own{rank, world(MPI_Comm_rank), this_thread().device};
  if (rank != 0) {
    MPI_Sendrecv(own.data(), 3, MPI_INT, meeting.host, meeting.tag, members.data(), 2 * size, MPI_INT, meeting.host,
                 meeting.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (int arrived = 0; rank == 0 && arrived < size; ++arrived) {
    if (arrived > 0) MPI_Recv(own.data(), 3, MPI_INT, MPI_ANY_SOURCE, meeting.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    members[own[0]] = own[1];
    members[size + own[0]] = own[2];
  }
  for (int other = 1; rank == 0 && other < size; ++other)
    MPI_Send(members.data(), 2 * size, MPI_INT, members[other], meeting.tag, MPI_COMM_WORLD);
  return members;
}

}  // namespace

int emulator::open_communicators() {
  const std::lock_guard lock(open_links().mutex);
  return static_cast<int>(open_links().links.size());
}

int emulator::communicators_that_dropped_sends() {
  const std::lock_guard lock(open_links().mutex);
  return open_links().dropped_sends;
}

extern "C" {

ncclResult_t ncclGetVersion(int* version) {
  const char* given = std::getenv("TESSERAL_EMULATED_NCCL");
  *version = given != nullptr ? static_cast<int>(std::strtol(given, nullptr, 10)) : NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclInvalidUsage ? "invalid usage" : "an error of the emulated NCCL";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return open_links().last_error; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  static int made = 0;
  const int rank = world(MPI_Comm_rank);
  const Meeting meeting{rank, ++made * world(MPI_Comm_size) + rank};
  std::memcpy(id->internal, &meeting, sizeof(meeting));
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank, ncclConfig_t* config) {
  int version = 0;
  ncclGetVersion(&version);
  const bool is_blocking = config == nullptr || config->blocking != 0;
  require(is_blocking || version >= NCCL_VERSION(2, 26, 2), "a communicator is blocking before NCCL 2.26.2");
  ++machine().counts.allocations;
  ++machine().counts.nccl_communicators;
  Meeting meeting{};
  std::memcpy(&meeting, id.internal, sizeof(meeting));
  const std::vector<int> members = meet(meeting, rank, size);
  if (std::ssize(std::set(members.begin() + size, members.end())) < size) return ncclInvalidUsage;

  auto link = std::make_shared<Link>();
  link->device = this_thread().device;
  link->rank = rank;
  link->size = size;
  link->is_blocking = is_blocking;
  std::array<MPI_Group, 2> groups{};
  MPI_Comm_group(MPI_COMM_WORLD, groups.data());
  MPI_Group_incl(groups[0], size, members.data(), &groups[1]);
  MPI_Comm_create_group(MPI_COMM_WORLD, groups[1], meeting.tag, &link->mpi);
  MPI_Comm_set_errhandler(link->mpi, MPI_ERRORS_RETURN);
  for (MPI_Group& group : groups) MPI_Group_free(&group);
  const bool breaks = std::exchange(machine().break_setup, false);
  const std::lock_guard lock(open_links().mutex);
  open_links().last_error = breaks ? "the emulated set-up was broken" : "";
  if (breaks) link->failure = ncclInvalidUsage;
  if (breaks && is_blocking) return link->failure;
  open_links().links.insert(link);
  *comm = new ncclComm{link};
  return is_blocking ? ncclSuccess : ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  const Link& link = *comm->link;
  const bool is_ready =
      link.is_finalized ? link.graph_steps == 0 : !link.queue || run_until(link.queue, link.posted_at);
  *state = link.failure == ncclSuccess && !is_ready ? ncclInProgress : link.failure.load();
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  comm->link->is_finalized = true;
  return comm->link->is_blocking ? ncclSuccess : ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  require(!comm->link->is_running, "a communicator is destroyed after its exchanges have ended");
  return end(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->link->aborted = true;
  if (comm->link->has_finished_sends) {
    const std::lock_guard lock(open_links().mutex);
    ++open_links().dropped_sends;
  }
  return end(comm);
}

}  // extern "C"
