#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/transport.hpp"
#include "tesseral/execution.hpp"

namespace tesseral {

/// A buffer on the device, and an exchange of messages. They lie in the buffer unless they are lent, because one that
/// times out cannot be cancelled.
class Staging {
 public:
  /// A group of one rank has no transport.
  Staging(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> transport, int rank);

  /// Makes room for `bytes`, and for `messages` that carry `traffic` bytes in all. Growing loses the contents.
  void reserve(Index bytes, Index messages, Index traffic);
  /// Every call that uses the buffer says so. If a graph captures the call, the buffer outlives any later growth.
  void use_on(Stream stream) { is_captured_ = is_captured_ || (memory_ && backend_->is_capturing(stream)); }
  /// Makes the caller's memory the buffer, until the next reserve().
  void borrow(std::byte* memory) { borrowed_ = memory; }
  std::byte* data() const { return borrowed_ != nullptr ? borrowed_ : memory_.get(); }
  /// A row-major array at a byte offset.
  View view(Index offset, DType dtype, const Shape& shape) const {
    return {data() + offset, dtype, shape, backend_->device()};
  }

  /// Where a message lies: at an offset of the buffer, or in memory that the caller lends.
  struct Spot {
    Index offset = 0;
    std::byte* lent = nullptr;
  };
  std::byte* at(Spot spot) const { return spot.lent != nullptr ? spot.lent : data() + spot.offset; }

  // An exchange has at most one message each way for a peer. An empty message is dropped on both sides.
  void send(int peer, Spot spot, Index bytes) { list(transfers_.sends, peer, spot, bytes); }
  void receive(int peer, Spot spot, Index bytes) { list(transfers_.receives, peer, spot, bytes); }
  /// In place of messages.
  void collect(const NativeCollective& collective) { transfers_.collective = collective; }
  /// Starts the messages listed since the last start.
  void start(const Execution& execution);
  /// Lets them move on, without waiting.
  void progress() noexcept {
    if (in_flight_) exchange_->progress();
  }
  /// Completes them, if there were any.
  void finish(const Execution& execution);

 private:
  void list(std::vector<Transfer>& transfers, int peer, Spot spot, Index bytes);

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Transport> transport_;
  int rank_;
  std::unique_ptr<Exchange> exchange_;
  Memory memory_;
  std::byte* borrowed_ = nullptr;
  Index capacity_ = 0;
  bool is_captured_ = false;
  std::vector<Memory> kept_for_graphs_;
  Transfers transfers_;
  bool in_flight_ = false;
};

}  // namespace tesseral
