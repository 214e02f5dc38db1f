#pragma once

#include <memory>
#include <span>

#include "tesseral/group.hpp"

namespace tesseral {

/// One message that a HostCommunicator sends or receives.
struct HostMessage {
  int peer = 0;          ///< The other rank, and never the rank itself.
  void* data = nullptr;  ///< In the library's own memory, on the CPU.
  Index bytes = 0;       ///< At least 1, and the same at both ends.
};

/// A host program's own way to move bytes between its ranks, in place of MPI. The library builds all else on it.
///
/// It carries the messages of one from_host() call, and nothing else. Only the thread that is inside a call of the
/// library uses it. To report a failure, throw a std::exception: the group is then retired.
class TESSERAL_API HostCommunicator {
 public:
  /// For derived classes.
  HostCommunicator() = default;
  HostCommunicator(const HostCommunicator&) = delete;
  HostCommunicator& operator=(const HostCommunicator&) = delete;
  virtual ~HostCommunicator();

  /// This process's number, from 0.
  virtual int rank() const = 0;
  /// The number of ranks.
  virtual int size() const = 0;

  /// Starts some messages without waiting for another rank, and returns a ticket for them. The messages of one tag
  /// from one rank to another match in the order in which they were started. The two lists end with the call.
  virtual Index start(int tag, std::span<const HostMessage> sends, std::span<const HostMessage> receives) = 0;
  /// Whether the library may have all of a ticket's data back. After one true, it never asks about that ticket again.
  /// The call may block for `patience` seconds, and meanwhile the messages of other tickets must move on too.
  /// With a patience of 0 it only gives messages a chance to move, and may always return false.
  virtual bool test(Index ticket, double patience) = 0;
};

/// A group of the ranks of `communicator`. Collective.
/// The library keeps the communicator while the group or anything made from it lives, and for good if one is retired.
TESSERAL_API Group from_host(std::shared_ptr<HostCommunicator> communicator, const GroupOptions& options = {});

}  // namespace tesseral
