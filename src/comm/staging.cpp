#include "comm/staging.hpp"

#include <utility>

namespace tesseral {

Staging::Staging(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> transport)
    : backend_(std::move(backend)), transport_(std::move(transport)) {}

void Staging::reserve(Index bytes, Index messages, Index traffic) {
  transfers_.clear();
  if (bytes > capacity_) {
    // Freed first, so that the old and the new buffer never count together.
    memory_.reset();
    capacity_ = 0;
    memory_ = backend_->allocate(bytes);
    capacity_ = bytes;
  }
  if (!transport_) return;
  if (!exchange_) exchange_ = transport_->make_exchange();
  exchange_->reserve(messages, traffic);
  transfers_.sends.reserve(messages);
  transfers_.receives.reserve(messages);
}

void Staging::send(int peer, Index offset, Index bytes) {
  if (bytes > 0) transfers_.sends.push_back({peer, data() + offset, bytes});
}

void Staging::receive(int peer, Index offset, Index bytes) {
  if (bytes > 0) transfers_.receives.push_back({peer, data() + offset, bytes});
}

void Staging::start(const Execution& execution) {
  if (transfers_.sends.empty() && transfers_.receives.empty()) return;
  if (execution.profile != nullptr) {
    execution.profile->messages_sent += std::ssize(transfers_.sends);
    for (const Transfer& transfer : transfers_.sends) execution.profile->bytes_sent += transfer.bytes;
  }
  exchange_->start(transfers_, memory_, execution.stream);
  transfers_.clear();
  in_flight_ = true;
}

void Staging::finish(const Execution& execution) {
  if (std::exchange(in_flight_, false)) exchange_->finish(execution.stream);
}

}  // namespace tesseral
