#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "backend/stream.hpp"
#include "tesseral/shape.hpp"

namespace tesseral {

struct Transfer {
  int peer = 0;
  std::byte* data = nullptr;
  Index bytes = 0;
};

/// One rank's messages in an all-to-all. None is empty or to the rank itself.
struct Transfers {
  std::vector<Transfer> sends;
  std::vector<Transfer> receives;

  void clear() {
    sends.clear();
    receives.clear();
  }
};

/// Carries one all-to-all at a time. All ranks start their exchanges in the same order.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// After this, start() allocates nothing for so many messages of so many bytes in all.
  virtual void reserve(Index messages, Index bytes) = 0;
  /// All data lies in `memory`, which is kept for good if the messages never complete.
  virtual void start(const Transfers& transfers, const std::shared_ptr<void>& memory, Stream stream) = 0;
  /// Later work on `stream` sees the received data, and may overwrite the sent data.
  virtual void finish(Stream stream) = 0;
};

/// Moves device memory between the ranks of one group.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// The exchange may outlive the transport.
  virtual std::unique_ptr<Exchange> make_exchange() = 0;
  /// Throws if an earlier exchange has failed since it was started.
  virtual void check_health() = 0;
};

}  // namespace tesseral
