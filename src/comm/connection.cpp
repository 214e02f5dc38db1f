#include "comm/connection.hpp"

#include <set>

#include "comm/agreement.hpp"
#include "comm/message_transport.hpp"

namespace tesseral {
namespace {

/// Why the group cannot use NCCL, or nothing. All ranks get the same answer.
std::string obstacle_to_nccl(const char* call, Communicator& communicator, DeviceLinks& links) {
  const std::vector<std::string> devices = communicator.gather_all(links.device_identity(), call);
  if (std::set(devices.begin(), devices.end()).size() < devices.size()) return "some ranks share a GPU";
  for (const std::string& obstacle : communicator.gather_all(links.nccl_obstacle(), call)) {
    if (!obstacle.empty()) return obstacle;
  }
  return {};
}

void open_messages(Group::State& group) {
  group.transport = make_message_transport(group.communicator, group.options.max_message_bytes);
  if (group.backend->links() == nullptr) return;
  const bool staged = group.options.transport != TransportKind::cuda_aware_mpi;
  group.transport = make_gpu_transport(group.backend, group.transport, staged);
}

void open_nccl(const char* call, Group::State& group) {
  Communicator& communicator = *group.communicator;
  DeviceLinks& links = *group.backend->links();
  std::string key;
  agree(&communicator, call, [&](Terms&) {
    if (group.rank == 0) key = links.new_nccl_key();
  });
  key = communicator.gather_all(key, call).front();
  // The group takes it only once every rank has it.
  std::shared_ptr<Transport> opened;
  agree(&communicator, call, [&](Terms&) {
    opened = links.open_nccl({key, group.rank, group.size, group.options.timeout,
                              [host = group.communicator] { host->keep_host_moving(); }});
  });
  group.transport = opened;
}

/// Opens NCCL, or says why the group cannot use it.
std::string try_nccl(const char* call, Group::State& group) {
  std::string obstacle = obstacle_to_nccl(call, *group.communicator, *group.backend->links());
  try {
    if (obstacle.empty()) open_nccl(call, group);
  } catch (const Error& error) {
    // The ranks agreed on this error, so all of them fall back together.
    if (error.status() != Status::unavailable) throw;
    return error.what();
  }
  return obstacle;
}

}  // namespace

void choose_transport(const char* call, Group::State& group) {
  Communicator& communicator = *group.communicator;
  TransportKind& kind = group.options.transport;
  const bool prefers_nccl =
      group.backend->links() != nullptr && (kind == TransportKind::automatic || kind == TransportKind::nccl);
  const std::string obstacle = prefers_nccl ? try_nccl(call, group) : "";
  agree(&communicator, call, [&](Terms&) {
    if (kind == TransportKind::nccl && !obstacle.empty())
      fail(Status::unavailable, "transport is nccl, but ", obstacle, "; use automatic or ", communicator.kind());
    if (kind == TransportKind::cuda_aware_mpi && !communicator.may_carry_gpu_memory())
      fail(Status::unavailable, "transport is cuda_aware_mpi, but this MPI is not CUDA-aware; use automatic or mpi");
    if (kind == TransportKind::automatic)
      kind = prefers_nccl && obstacle.empty() ? TransportKind::nccl : communicator.kind();
    if (kind != TransportKind::nccl) open_messages(group);
  });
}

void inherit_transport(const char* call, Group::State& part) {
  if (part.options.transport == TransportKind::nccl) return;
  agree(part.communicator.get(), call, [&](Terms&) { open_messages(part); });
}

void complete_transport(Group::State& group) {
  if (group.communicator && !group.transport) open_nccl("opening NCCL for a part of a group", group);
}

}  // namespace tesseral
