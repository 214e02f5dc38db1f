#pragma once

#include <memory>
#include <optional>

#include "base/stopwatch.hpp"
#include "nccl/nccl_library.hpp"
#include "nccl/nccl_stream.hpp"
#include "runtime/event.hpp"
#include "tesseral/error.hpp"

namespace tesseral::cuda {

std::string new_nccl_key();

/// One group's NCCL communicator. It is non-blocking where NCCL allows, so that every wait for another rank is a poll
/// here, with a deadline.
class NcclTransport final : public Transport, public std::enable_shared_from_this<NcclTransport> {
 public:
  /// Collective, on the current GPU. Throws Error(unavailable) if NCCL refuses.
  NcclTransport(std::shared_ptr<NcclStream> shared, const NcclSetup& setup);
  NcclTransport(const NcclTransport&) = delete;
  NcclTransport& operator=(const NcclTransport&) = delete;
  ~NcclTransport() override;

  std::unique_ptr<Exchange> make_exchange() override;
  // Aborting the communicator stops its kernels, so none outlives a failed call.
  Borrowing borrowing() const override { return Borrowing::always; }
  bool has_collectives() const override { return true; }
  void check_health() override;
  /// The same, and whether an exchange is overdue, in a wait that has lasted `waited` seconds. It queries the GPU,
  /// which a stream capture forbids.
  void check_progress(double waited = 0);
  /// Whether one of its kernels may be running or queued.
  bool may_be_busy() const;
  void keep_host_moving() const {
    if (keep_host_moving_) keep_host_moving_();
  }
  /// Starts to abort the communicator, and makes every later call fail.
  void abandon(Status status, const std::string& cause);
  /// Retires the communicator, because the host has ended a wait.
  [[noreturn]] void interrupt();

  /// Runs the transfers after `ready`, and records `done` after them.
  void post(const Transfers& transfers, const Event& ready, const Event& done, bool capturing);

 private:
  ncclResult_t post_collective(const NativeCollective& collective) const;
  void close() noexcept;
  void check_nccl(ncclResult_t result, const char* call);
  void wait_until_ready(const char* call);
  [[noreturn]] void retire(Status status, const std::string& cause);
  [[noreturn]] void time_out();

  const NcclLibrary& nccl_ = NcclLibrary::get();
  std::shared_ptr<NcclStream> shared_;
  double timeout_;
  std::function<void()> keep_host_moving_;
  ncclComm_t communicator_ = nullptr;
  bool is_open_ = false;  ///< Not while it is set up or closed. Its failures then leave the other transports alone.
  bool was_captured_ = false;
  std::optional<Error> failure_;
  Event latest_;  ///< After the last exchange that was not captured.
  // The deadline runs on one unfinished exchange at a time, and moves to the latest when that one ends.
  Event watched_;
  std::optional<Stopwatch> watched_since_;
  bool has_unwatched_ = false;
};

}  // namespace tesseral::cuda
