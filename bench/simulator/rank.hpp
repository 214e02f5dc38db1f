#pragma once

#include <memory>

#include "cluster.hpp"
#include "tesseral/host_communicator.hpp"

// Each rank is a thread, and SimGrid runs one at a time. A rank's arithmetic is real, and moves its simulated clock on
// by the time that it really takes. std::chrono::steady_clock shows it that clock, and gethostname() its node.

namespace tesseral::simulator {

/// The seconds of this machine's own clock.
double real_seconds();

/// The rank that a thread runs, while this lives.
class Rank {
 public:
  Rank(const Cluster& cluster, int number, int count);
  Rank(const Rank&) = delete;
  Rank& operator=(const Rank&) = delete;
  ~Rank();

  /// Null on SimGrid's own thread.
  static Rank* current();
  double seconds() const { return resumed_at_ + real_seconds() - really_resumed_at_; }

  /// While it lives, the thread works for the simulator, and the rank's clock does not count that.
  class Pause {
   public:
    Pause() = default;
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

    /// The rank goes on from here, or from SimGrid's time if that is later.
    double seconds = current()->seconds();
  };

  const Cluster& cluster;
  const int number;
  const int count;
  Index bytes_between_nodes = 0;

 private:
  double resumed_at_ = 0;
  double really_resumed_at_ = real_seconds();
};

/// The current rank's messages, over the simulated network.
std::shared_ptr<HostCommunicator> make_communicator();

}  // namespace tesseral::simulator
