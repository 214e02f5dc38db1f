#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tesseral/error.hpp"
#include "tesseral/shape.hpp"

namespace tesseral {

/// An MPI communicator that the library owns. No rank waits for a missing one past the timeout.
class Communicator {
 public:
  /// Collective over `source`.
  static std::shared_ptr<Communicator> duplicate(MPI_Comm source, double timeout);

  explicit Communicator(double timeout);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Throws if the communicator is retired, belongs to a parent process, or is in a call that a signal has paused.
  void check_usable() const;
  /// Throws likewise, and if MPI has ended.
  MPI_Comm handle() const;

  /// Replaces up to four values by their maxima over the ranks.
  void maximize(std::span<std::uint64_t> values);
  /// Replaces the first `count` words by their maxima or their sums over the ranks.
  void reduce(const std::shared_ptr<std::vector<std::uint64_t>>& words, Index count, bool sums);
  /// Every rank's text. If `call` is given, the ranks first agree that all have the memory for the texts. Reports of
  /// failures leave it out, since a failed agreement would need a report in turn.
  std::vector<std::string> gather_all(std::string_view own, const char* call = nullptr);
  /// Sends a shape to one rank, and returns the one from another.
  Shape pass_on(const Shape& shape, int to, int from);

  // These two block without a deadline, but only after all ranks have arrived.
  std::shared_ptr<Communicator> split(int color, int key);
  std::shared_ptr<Communicator> split_by_node();

  /// Waits for the requests. If they fail, time out or are interrupted, it retires the communicator and keeps
  /// `memory` for good.
  void wait(std::span<MPI_Request> requests, const std::shared_ptr<void>& memory);
  /// Throws unless `code` is MPI_SUCCESS, likewise retiring the communicator.
  void check(int code, const char* call, const std::shared_ptr<void>& memory = {});
  /// Gives up on messages in flight. MPI cannot cancel them, so their memory is never freed.
  void retire(Status cause, const std::shared_ptr<void>& memory) noexcept;

 private:
  /// One without a handle yet, on all ranks or on none.
  std::shared_ptr<Communicator> make_part();
  void adopt(MPI_Comm owned);

  MPI_Comm handle_ = MPI_COMM_NULL;
  double timeout_;
  int fork_generation_;
  bool is_asking_host_ = false;  ///< Whether to end a wait. Python runs its signal handlers then.
  int rank_ = 0;
  int size_ = 1;
  Status retired_by_ = Status::ok;
  std::shared_ptr<std::array<std::uint64_t, 4>> maxima_;
  std::shared_ptr<std::array<Shape, 2>> shapes_ = std::make_shared<std::array<Shape, 2>>();
};

}  // namespace tesseral
