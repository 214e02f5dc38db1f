#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backend/transport.hpp"
#include "comm/words.hpp"
#include "tesseral/error.hpp"
#include "tesseral/group.hpp"

namespace tesseral {

/// Messages of different channels never match each other.
enum class Channel { data = 0, control = 1 };

/// Some messages in host memory that start and complete together. It is used again and again.
class Batch {
 public:
  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  virtual ~Batch() = default;

  /// After this, start() allocates nothing for so many messages.
  virtual void reserve(Index messages) = 0;
  /// No message is longer than an int counts.
  virtual void start(Channel channel, std::span<const Transfer> sends, std::span<const Transfer> receives) = 0;
  /// Whether all have completed. It may block for `patience` seconds.
  virtual bool test(double patience) = 0;
};

/// Where messages lie. They cannot be cancelled, so it must stay valid if they never complete.
struct MessageMemory {
  std::shared_ptr<void> owned;  ///< The library's, which is then never freed.
  bool is_partly_lent = false;  ///< Whether some is the caller's. The program must then end.
};

/// The ranks of a group, and the small exchanges that keep them in step. No rank waits for a missing one past the
/// timeout. MPI is one implementation, and a host's communicator another.
class Communicator {
 public:
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// The name of the transport that sends data through this communicator.
  virtual TransportKind kind() const = 0;
  virtual bool may_carry_gpu_memory() const { return false; }
  /// Whether messages may lie in a caller's arrays, which takes a way to end the program.
  virtual bool may_borrow() const { return false; }
  /// Lets the host program's own pending messages move on, while this rank waits for something else.
  virtual void keep_host_moving() noexcept {}
  /// Throws if the communicator is retired, belongs to a parent process, or is in a call that a signal has paused.
  void check_usable() const;

  /// Replaces up to four values by their maxima over the ranks.
  void maximize(std::span<std::uint64_t> values);
  /// Replaces the first `count` words by their maxima or their sums over the ranks.
  void reduce(const std::shared_ptr<Words>& words, Index count, Combine how);
  /// Every rank's text. The ranks first agree, as `call`, that all have the memory for them.
  std::vector<std::string> gather_all(std::string_view own, const char* call);
  /// One rank's text. It serves the reports of failures, and so makes no agreement, which could fail in turn.
  std::string text_of(int rank, std::string_view own);
  /// Sends a shape to one rank, and returns the one from another.
  Shape pass_on(const Shape& shape, int to, int from);

  /// The ranks that give the same `color`, ordered by `key`.
  std::shared_ptr<Communicator> split(int color, int key) { return split_by(color, key); }
  /// The ranks that share this one's memory.
  std::shared_ptr<Communicator> split_by_node() { return split_by(std::nullopt, 0); }

  /// Makes the next agreement end in a second round, which shows that no rank has given up waiting for the first.
  void request_confirmation() { wants_confirmation_ = true; }
  bool take_confirmation_request() { return std::exchange(wants_confirmation_, false); }

  /// The batch must not outlive the communicator.
  virtual std::unique_ptr<Batch> make_batch() = 0;
  // If these two fail, time out or are interrupted, they call give_up().
  void start(Batch& batch, Channel channel, std::span<const Transfer> sends, std::span<const Transfer> receives,
             const MessageMemory& memory);
  void wait(Batch& batch, const MessageMemory& memory);
  /// Retires the communicator and throws, or ends the program if messages lie in a caller's arrays.
  [[noreturn]] void give_up(Status status, const std::string& cause, const MessageMemory& memory);
  /// Makes every later call fail, and keeps `memory` for good.
  void retire(Status cause, const std::shared_ptr<void>& memory) noexcept;

 protected:
  explicit Communicator(double timeout);

  double timeout() const { return timeout_; }
  void set_place(int rank, int size);
  /// Whether a destructor may release what the implementation holds: no message is pending, and it is this process's.
  bool is_at_rest() const;
  static void keep_for_good(const std::shared_ptr<void>& object) noexcept;

  /// Throws if what carries the messages has been shut down.
  virtual void check_running() const {}
  /// A batch with room for two messages, for the small exchanges.
  virtual Batch& control_batch() = 0;
  virtual void reduce_words(std::span<std::uint64_t> words, Combine how, const MessageMemory& memory) = 0;
  /// A communicator without ranks, and all the memory that join() needs. It does not communicate.
  virtual std::shared_ptr<Communicator> make_part() = 0;
  /// Gives a part the ranks of this one's `color`, or without one those of its node. All ranks have just arrived, so it
  /// may block without a deadline.
  virtual void join(Communicator& part, std::optional<int> color, int key) = 0;
  /// Ends all ranks if it can. It may return.
  virtual void abort_job(Status /*status*/) {}

 private:
  struct SmallMessages {
    std::array<std::uint64_t, 4> maxima{};
    Shape sent;
    Shape received;
  };

  std::shared_ptr<Communicator> split_by(std::optional<int> color, int key);

  double timeout_;
  int fork_generation_;
  int rank_ = 0;
  int size_ = 1;
  /// Set while a wait asks the host program if it should end, which is when Python runs its signal handlers.
  bool is_asking_host_ = false;
  bool wants_confirmation_ = false;
  Status retired_by_ = Status::ok;
  std::shared_ptr<SmallMessages> small_ = std::make_shared<SmallMessages>();
};

}  // namespace tesseral
