#include "comm/message_transport.hpp"

#include <algorithm>
#include <exception>
#include <utility>

namespace tesseral {
namespace {

class MessageExchange final : public Exchange {
 public:
  MessageExchange(std::shared_ptr<Communicator> communicator, Index max_message_bytes)
      : communicator_(std::move(communicator)),
        batch_(communicator_->make_batch()),
        max_message_bytes_(max_message_bytes) {}
  MessageExchange(const MessageExchange&) = delete;
  MessageExchange& operator=(const MessageExchange&) = delete;
  ~MessageExchange() override { abandon(); }

  void reserve(Index messages, Index bytes) override {
    parts_.reserve(messages + bytes / max_message_bytes_);
    batch_->reserve(messages + bytes / max_message_bytes_);
  }

  void start(const Transfers& transfers, const std::shared_ptr<void>& memory, Stream /*stream*/) override {
    abandon();
    parts_.clear();
    cut(transfers.sends);
    const std::size_t sends = parts_.size();
    cut(transfers.receives);
    memory_ = {memory, transfers.are_partly_lent};
    const std::span<const Transfer> parts(parts_);
    communicator_->start(*batch_, Channel::data, parts.first(sends), parts.subspan(sends), memory_);
    is_pending_ = true;
  }

  void progress() noexcept override {
    try {
      if (is_pending_ && !failure_) is_pending_ = !batch_->test(0);
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
  }

  void finish(Stream /*stream*/) override {
    communicator_->check_usable();
    try {
      if (failure_) std::rethrow_exception(failure_);
    } catch (const std::exception& fault) {
      communicator_->give_up(Status::communication, fault.what(), memory_);
    }
    if (is_pending_) communicator_->wait(*batch_, memory_);
    is_pending_ = false;
    memory_ = {};
  }

 private:
  void cut(const std::vector<Transfer>& transfers) {
    for (const auto& [peer, data, bytes] : transfers) {
      for (Index done = 0; done < bytes; done += max_message_bytes_)
        parts_.push_back({peer, data + done, std::min(max_message_bytes_, bytes - done)});
    }
  }

  // An exchange that an exception cut short has left the ranks out of step.
  void abandon() noexcept {
    if (std::exchange(is_pending_, false)) communicator_->retire(Status::communication, memory_.owned);
  }

  std::shared_ptr<Communicator> communicator_;
  std::unique_ptr<Batch> batch_;
  Index max_message_bytes_;
  std::vector<Transfer> parts_;  ///< The sends and then the receives, cut to the longest message.
  MessageMemory memory_;
  bool is_pending_ = false;
  std::exception_ptr failure_;
};

class MessageTransport final : public Transport {
 public:
  MessageTransport(std::shared_ptr<Communicator> communicator, Index max_message_bytes)
      : communicator_(std::move(communicator)), max_message_bytes_(max_message_bytes) {}

  std::unique_ptr<Exchange> make_exchange() override {
    return std::make_unique<MessageExchange>(communicator_, max_message_bytes_);
  }
  // A later call must not refill a buffer from which a late rank can still receive.
  void check_health() override { communicator_->check_usable(); }
  Borrowing borrowing() const override {
    return communicator_->may_borrow() ? Borrowing::after_agreement : Borrowing::never;
  }

 private:
  std::shared_ptr<Communicator> communicator_;
  Index max_message_bytes_;
};

/// A communicator knows nothing of streams, so the stream is drained first.
class GpuExchange final : public Exchange {
 public:
  GpuExchange(std::shared_ptr<Backend> backend, std::unique_ptr<Exchange> messages, bool staged)
      : backend_(std::move(backend)), messages_(std::move(messages)), staged_(staged) {}

  void reserve(Index messages, Index bytes) override {
    messages_->reserve(messages, bytes);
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
    on_device([&] { messages_->start(staged_ ? on_host_ : transfers, staged_ ? pinned_ : memory, stream); });
  }

  void finish(Stream stream) override {
    on_device([&] { messages_->finish(stream); });
    if (on_host_.receives.empty()) return;
    for (std::size_t i = 0; i < arriving_.size(); ++i)
      backend_->links()->copy_bytes(on_host_.receives[i].data, arriving_[i].data, arriving_[i].bytes, stream);
    // The next exchange reuses the pinned memory, perhaps from another stream.
    backend_->synchronize(stream);
  }

 private:
  // A CUDA-aware MPI works in the context of the thread's current GPU. By reference, nothing is allocated.
  template <class Work>
  void on_device(const Work& work) {
    backend_->links()->on_device(std::cref(work));
  }

  std::shared_ptr<Backend> backend_;
  std::unique_ptr<Exchange> messages_;
  bool staged_;
  Memory pinned_;
  Index capacity_ = 0;
  Transfers on_host_;
  std::vector<Transfer> arriving_;
};

class GpuTransport final : public Transport {
 public:
  GpuTransport(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> messages, bool staged)
      : backend_(std::move(backend)), messages_(std::move(messages)), staged_(staged) {}

  std::unique_ptr<Exchange> make_exchange() override {
    return std::make_unique<GpuExchange>(backend_, messages_->make_exchange(), staged_);
  }
  void check_health() override { messages_->check_health(); }

 private:
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Transport> messages_;
  bool staged_;
};

}  // namespace

std::shared_ptr<Transport> make_message_transport(std::shared_ptr<Communicator> communicator, Index max_message_bytes) {
  return std::make_shared<MessageTransport>(std::move(communicator), max_message_bytes);
}

std::shared_ptr<Transport> make_gpu_transport(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> messages,
                                              bool staged) {
  return std::make_shared<GpuTransport>(std::move(backend), std::move(messages), staged);
}

}  // namespace tesseral
