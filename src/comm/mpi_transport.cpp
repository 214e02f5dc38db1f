#include "comm/mpi_transport.hpp"

#include <algorithm>
#include <utility>

#include "comm/communicator.hpp"

namespace tesseral {
namespace {

// MPI keeps the messages between two ranks in order, and all ranks start their exchanges in one order. So one tag
// serves.
constexpr int tag = 0;

class MpiExchange final : public Exchange {
 public:
  MpiExchange(std::shared_ptr<Communicator> communicator, Index max_message_bytes)
      : communicator_(std::move(communicator)), max_message_bytes_(max_message_bytes) {}
  MpiExchange(const MpiExchange&) = delete;
  MpiExchange& operator=(const MpiExchange&) = delete;
  ~MpiExchange() override { abandon(); }

  void reserve(Index messages, Index bytes) override { requests_.reserve(messages + bytes / max_message_bytes_); }

  void start(const Transfers& transfers, const std::shared_ptr<void>& memory, Stream /*stream*/) override {
    abandon();
    MPI_Comm comm = communicator_->handle();
    memory_ = memory;
    post(transfers.receives, "MPI_Irecv", [comm](std::byte* data, int bytes, int peer, MPI_Request* request) {
      return MPI_Irecv(data, bytes, MPI_BYTE, peer, tag, comm, request);
    });
    post(transfers.sends, "MPI_Isend", [comm](std::byte* data, int bytes, int peer, MPI_Request* request) {
      return MPI_Isend(data, bytes, MPI_BYTE, peer, tag, comm, request);
    });
  }

  void finish(Stream /*stream*/) override {
    communicator_->handle();
    communicator_->wait(requests_, memory_);
    requests_.clear();
    memory_.reset();
  }

 private:
  template <class Post>
  void post(const std::vector<Transfer>& transfers, const char* call, const Post& post_part) {
    for (const Transfer& transfer : transfers) {
      for (Index done = 0; done < transfer.bytes; done += max_message_bytes_) {
        const auto bytes = static_cast<int>(std::min(max_message_bytes_, transfer.bytes - done));
        MPI_Request& request = requests_.emplace_back(MPI_REQUEST_NULL);
        communicator_->check(post_part(transfer.data + done, bytes, transfer.peer, &request), call, memory_);
      }
    }
  }

  // An exchange that an exception cut short has left the ranks out of step.
  void abandon() noexcept {
    if (!requests_.empty()) communicator_->retire(Status::communication, memory_);
    requests_.clear();
  }

  std::shared_ptr<Communicator> communicator_;
  Index max_message_bytes_;
  std::vector<MPI_Request> requests_;
  std::shared_ptr<void> memory_;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(std::shared_ptr<Communicator> communicator, Index max_message_bytes)
      : communicator_(std::move(communicator)), max_message_bytes_(max_message_bytes) {}

  std::unique_ptr<Exchange> make_exchange() override {
    return std::make_unique<MpiExchange>(communicator_, max_message_bytes_);
  }
  // A later call must not refill a buffer from which a late rank can still receive.
  void check_health() override { communicator_->check_usable(); }

 private:
  std::shared_ptr<Communicator> communicator_;
  Index max_message_bytes_;
};

}  // namespace

std::shared_ptr<Transport> make_mpi_transport(std::shared_ptr<Communicator> communicator, Index max_message_bytes) {
  return std::make_shared<MpiTransport>(std::move(communicator), max_message_bytes);
}

}  // namespace tesseral
