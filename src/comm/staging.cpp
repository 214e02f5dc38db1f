#include "comm/staging.hpp"

#include <algorithm>
#include <utility>

namespace tesseral {

Staging::Staging(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> transport, int rank)
    : backend_(std::move(backend)), transport_(std::move(transport)), rank_(rank) {}

void Staging::reserve(Index bytes, Index messages, Index traffic) {
  transfers_.clear();
  borrowed_ = nullptr;
  if (bytes > capacity_) {
    if (is_captured_) kept_for_graphs_.push_back(memory_);
    is_captured_ = false;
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

void Staging::list(std::vector<Transfer>& transfers, int peer, Spot spot, Index bytes) {
  if (bytes == 0) return;
  transfers.push_back({peer, at(spot), bytes});
  if (spot.lent != nullptr || borrowed_ != nullptr) transfers_.are_partly_lent = true;
}

void Staging::start(const Execution& execution) {
  if (transfers_.empty()) return;
  // Each rank sends to its next neighbour first, so that they do not all reach rank 0 at once.
  std::ranges::sort(transfers_.sends, {}, [&](const Transfer& to) { return std::pair(to.peer < rank_, to.peer); });
  std::ranges::sort(transfers_.receives, {},
                    [&](const Transfer& from) { return std::pair(from.peer > rank_, -from.peer); });
  if (Profile* profile = execution.profile) {
    profile->messages_sent += std::ssize(transfers_.sends);
    for (const Transfer& transfer : transfers_.sends) profile->bytes_sent += transfer.bytes;
    if (const auto& collective = transfers_.collective) {
      profile->messages_sent += 1;
      profile->bytes_sent += collective->elements * size_of(collective->dtype);
    }
  }
  exchange_->start(transfers_, memory_, execution.stream);
  transfers_.clear();
  in_flight_ = true;
}

void Staging::finish(const Execution& execution) {
  if (std::exchange(in_flight_, false)) exchange_->finish(execution.stream);
}

}  // namespace tesseral
