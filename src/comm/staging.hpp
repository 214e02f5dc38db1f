#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/transport.hpp"
#include "tesseral/execution.hpp"

namespace tesseral {

/// A buffer on the device, and an exchange of messages that lie in it. Messages never touch the caller's arrays,
/// because one that times out cannot be cancelled.
class Staging {
 public:
  /// A group of one rank has no transport.
  Staging(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> transport);

  /// Makes room for `bytes`, and for `messages` that carry `traffic` bytes in all. Growing loses the contents.
  void reserve(Index bytes, Index messages, Index traffic);
  std::byte* data() const { return memory_.get(); }
  /// A row-major array at a byte offset.
  View view(Index offset, DType dtype, const Shape& shape) const {
    return {data() + offset, dtype, shape, backend_->device()};
  }

  // An empty message is dropped on both sides.
  void send(int peer, Index offset, Index bytes);
  void receive(int peer, Index offset, Index bytes);
  /// Starts the messages listed since the last start.
  void start(const Execution& execution);
  /// Completes them, if there were any.
  void finish(const Execution& execution);

 private:
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Transport> transport_;
  std::unique_ptr<Exchange> exchange_;
  Memory memory_;
  Index capacity_ = 0;
  Transfers transfers_;
  bool in_flight_ = false;
};

}  // namespace tesseral
