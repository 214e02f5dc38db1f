#pragma once

#include <memory>
#include <string>

#include "tesseral/device.hpp"
#include "tesseral/execution.hpp"

namespace tesseral {

/// How data moves between ranks.
enum class TransportKind {
  automatic = 0,       ///< NCCL if every rank has a GPU of its own and NCCL starts, and otherwise mpi or host.
  mpi = 1,             ///< A GPU's data passes through pinned host memory.
  nccl = 2,            ///< NCCL, from GPU to GPU.
  cuda_aware_mpi = 3,  ///< MPI is handed the GPU's memory.
  host = 4,            ///< The same as mpi, for a group on a HostCommunicator.
};

/// The enumerator's name.
TESSERAL_API const char* name(TransportKind kind) noexcept;

/// How a group computes and communicates.
struct GroupOptions {
  /// Where the objects made on this group keep their data and compute.
  Device device{};
  /// Seconds to wait for another rank before Error(timeout).
  double timeout = 600;
  /// Whether each call compares its arguments across ranks. When false, a bad argument fails on its own rank only,
  /// and arguments that differ between ranks go unnoticed. Constructors always compare.
  bool check_calls = true;
  /// CPU threads on this rank. 0 takes this rank's share of the CPUs that it may run on, at most OMP_NUM_THREADS.
  int threads = 0;
  /// One of instruction_sets(). Empty takes the best.
  std::string instruction_set{};
  /// Messages of more bytes are sent in parts.
  Index max_message_bytes = Index{1} << 30;
  /// The bytes that a collective stages at once. A larger tensor goes in several rounds.
  Index workspace_limit = Index{256} << 20;
  /// How data moves between ranks.
  TransportKind transport = TransportKind::automatic;
  /// Lets a GPU round the factors of float32 products to TF32. Errors grow to about 1e-3.
  bool allow_tf32 = false;
  /// Lets MPI carry large messages from and into the caller's own arrays, which saves two copies. It needs check_calls.
  /// MPI cannot give an array back, so a rank that stalls inside such a call ends the program, in place of a timeout.
  bool lend_arrays = false;
};

/// A set of ranks that compute together, each on one device. Copies refer to the same group.
///
/// Make one with from_mpi() in tesseral/mpi.hpp, from_host() or self(). All ranks make their collective calls in the
/// same order. One thread at a time uses a group and all that is made from it: parts, meshes, transforms and layers.
///
/// Making one throws Error(unavailable) if its device, transport or instruction set is missing.
class TESSERAL_API Group {
 public:
  /// This process alone. It needs no MPI_Init.
  static Group self(const GroupOptions& options = {});

  // Without move operations, no group is ever left empty.
  Group(const Group&) = default;
  Group& operator=(const Group&) = default;
  ~Group() = default;

  /// This process's number in the group, from 0.
  int rank() const noexcept;
  /// The number of ranks.
  int size() const noexcept;
  /// Where this rank computes.
  Device device() const noexcept;
  /// The CPU threads of this rank.
  int threads() const noexcept;
  /// The instruction set of the CPU kernels.
  const std::string& instruction_set() const noexcept;

  /// What `automatic` became. A group of one rank moves nothing, and keeps the option as it was.
  TransportKind transport() const noexcept;

  /// Returns when this rank's work on the stream is done, and throws if any of it failed. Unlike
  /// cudaStreamSynchronize, it gives Error(timeout) when an exchange waits for a lost rank.
  void synchronize(const Execution& execution = {}) const;
  /// Returns when every rank has called it. Collective.
  void barrier() const;
  /// One new group for each `color`, which is at least 0. Its ranks are ordered by `key`, and then by their rank here.
  /// Collective.
  Group split(int color, int key = 0) const;

  struct State;

 private:
  friend struct Internals;

  explicit Group(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace tesseral
