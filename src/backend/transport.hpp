#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "backend/stream.hpp"
#include "tesseral/dtype.hpp"
#include "tesseral/shape.hpp"

namespace tesseral {

struct Transfer {
  int peer = 0;
  std::byte* data = nullptr;
  Index bytes = 0;
};

/// A collective of all ranks that a transport carries out by itself, as NCCL defines it.
struct NativeCollective {
  enum class Kind { broadcast, all_gather, all_reduce, reduce_scatter };

  Kind kind;
  int root = 0;
  DType dtype = DType::f32;
  Index elements = 0;  ///< Of one rank's part. The input of a reduce-scatter and an all-gather's output have all parts.
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
};

/// One rank's messages in an all-to-all, or a collective in their place. None is empty or to the rank itself.
struct Transfers {
  std::vector<Transfer> sends;
  std::vector<Transfer> receives;
  std::optional<NativeCollective> collective;
  bool are_partly_lent = false;  ///< Whether some lie in the caller's arrays.

  bool empty() const { return sends.empty() && receives.empty() && !collective; }
  void clear() {
    sends.clear();
    receives.clear();
    collective.reset();
    are_partly_lent = false;
  }
};

/// When a transport's messages may lie in the caller's arrays.
enum class Borrowing {
  never,
  after_agreement,  ///< They cannot be cancelled, so all ranks must be known to be in the call.
  always,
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
  /// All data that is not lent lies in `memory`, which is kept for good if the messages never complete.
  virtual void start(const Transfers& transfers, const std::shared_ptr<void>& memory, Stream stream) = 0;
  /// Lets messages that need this thread move on. A failure waits for finish().
  virtual void progress() noexcept {}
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
  virtual Borrowing borrowing() const { return Borrowing::never; }
  virtual bool has_collectives() const { return false; }
};

}  // namespace tesseral
