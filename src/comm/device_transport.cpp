#include "comm/device_transport.hpp"

#include <set>
#include <utility>

#include "comm/agreement.hpp"
#include "comm/communicator.hpp"
#include "comm/mpi_transport.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace tesseral {
namespace {

/// MPI knows nothing of streams, so the stream is drained first. With `staged`, data passes through pinned memory.
class DeviceMpiExchange final : public Exchange {
 public:
  DeviceMpiExchange(std::shared_ptr<Backend> backend, std::unique_ptr<Exchange> mpi, bool staged)
      : backend_(std::move(backend)), mpi_(std::move(mpi)), staged_(staged) {}

  void reserve(Index messages, Index bytes) override {
    mpi_->reserve(messages, bytes);
    if (!staged_) return;
    on_host_.sends.reserve(messages);
    on_host_.receives.reserve(messages);
    arriving_.reserve(messages);
    if (bytes <= capacity_) return;
    pinned_.reset();
    capacity_ = 0;
    pinned_ = backend_->links()->allocate_pinned(bytes);
    capacity_ = bytes;
  }

  void start(const Transfers& transfers, const std::shared_ptr<void>& memory, Stream stream) override {
    on_host_.clear();
    if (staged_) {
      std::byte* next = pinned_.get();
      const auto place = [&next](const Transfer& transfer) {
        return Transfer{transfer.peer, std::exchange(next, next + transfer.bytes), transfer.bytes};
      };
      for (const Transfer& send : transfers.sends)
        backend_->links()->copy_bytes(send.data, on_host_.sends.emplace_back(place(send)).data, send.bytes, stream);
      for (const Transfer& receive : transfers.receives) on_host_.receives.push_back(place(receive));
      arriving_ = transfers.receives;
    }
    backend_->synchronize(stream);
    mpi_->start(staged_ ? on_host_ : transfers, staged_ ? pinned_ : memory, stream);
  }

  void finish(Stream stream) override {
    mpi_->finish(stream);
    if (on_host_.receives.empty()) return;
    for (std::size_t i = 0; i < arriving_.size(); ++i)
      backend_->links()->copy_bytes(on_host_.receives[i].data, arriving_[i].data, arriving_[i].bytes, stream);
    // The next exchange reuses the pinned memory, perhaps from another stream.
    backend_->synchronize(stream);
  }

 private:
  std::shared_ptr<Backend> backend_;
  std::unique_ptr<Exchange> mpi_;
  bool staged_;
  Memory pinned_;
  Index capacity_ = 0;
  Transfers on_host_;
  std::vector<Transfer> arriving_;
};

class DeviceMpiTransport final : public Transport {
 public:
  DeviceMpiTransport(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> mpi, bool staged)
      : backend_(std::move(backend)), mpi_(std::move(mpi)), staged_(staged) {}

  std::unique_ptr<Exchange> make_exchange() override {
    return std::make_unique<DeviceMpiExchange>(backend_, mpi_->make_exchange(), staged_);
  }
  void check_health() override { mpi_->check_health(); }

 private:
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Transport> mpi_;
  bool staged_;
};

// Only Open MPI can be asked. It defines the macro as 0 when it has no support.
bool mpi_may_know_cuda() {
#ifdef MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() != 0;
#else
  return true;
#endif
}

/// Why the group cannot use NCCL, or nothing. All ranks get the same answer.
std::string obstacle_to_nccl(const char* call, Communicator& communicator, DeviceLinks& links) {
  const std::vector<std::string> devices = communicator.gather_all(links.device_identity(), call);
  if (std::set(devices.begin(), devices.end()).size() < devices.size()) return "some ranks share a GPU";
  for (const std::string& obstacle : communicator.gather_all(links.nccl_obstacle(), call)) {
    if (!obstacle.empty()) return obstacle;
  }
  return {};
}

}  // namespace

void open_transport(const char* call, Group::State& group) {
  Communicator& communicator = *group.communicator;
  DeviceLinks* links = group.backend->links();
  TransportKind& kind = group.options.transport;
  const bool prefers_nccl = links != nullptr && (kind == TransportKind::automatic || kind == TransportKind::nccl);
  const std::string obstacle = prefers_nccl ? obstacle_to_nccl(call, communicator, *links) : "";
  std::string key;
  agree(&communicator, call, [&](Terms&) {
    if (kind == TransportKind::nccl && !obstacle.empty())
      fail(Status::unavailable, "transport is nccl, but ", obstacle, "; use automatic or mpi");
    if (kind == TransportKind::cuda_aware_mpi && !mpi_may_know_cuda()) {
      fail(Status::unavailable, "transport is cuda_aware_mpi, but this MPI is not CUDA-aware; use automatic or mpi");
    }
    if (kind == TransportKind::automatic)
      kind = prefers_nccl && obstacle.empty() ? TransportKind::nccl : TransportKind::mpi;
    if (kind == TransportKind::nccl) {
      if (group.rank == 0) key = links->new_nccl_key();
      return;
    }
    group.transport = make_mpi_transport(group.communicator, group.options.max_message_bytes);
    if (links != nullptr)
      group.transport =
          std::make_shared<DeviceMpiTransport>(group.backend, group.transport, kind == TransportKind::mpi);
  });
  if (kind != TransportKind::nccl) return;
  key = communicator.gather_all(key, call).front();
  agree(&communicator, call,
        [&](Terms&) { group.transport = links->open_nccl({key, group.rank, group.size, group.options.timeout}); });
}

}  // namespace tesseral
