#pragma once

#include <memory>
#include <optional>

#include "base/stopwatch.hpp"
#include "nccl_library.hpp"
#include "runtime.hpp"
#include "tesseral/error.hpp"

namespace tesseral::cuda {

/// An event on the current GPU.
class Event {
 public:
  explicit Event(int device);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record(cudaStream_t stream) const;
  void make_wait(cudaStream_t stream) const;
  bool done() const;

 private:
  int device_;
  cudaEvent_t event_ = nullptr;
};

std::string new_nccl_key();

/// One group's NCCL communicator. Exchanges run on a stream of its own, so that the caller's can go on computing.
/// The communicator is non-blocking: every wait for another rank is a poll here, with a deadline.
class NcclTransport final : public Transport, public std::enable_shared_from_this<NcclTransport> {
 public:
  /// Collective, on the current GPU.
  NcclTransport(int device, const NcclSetup& setup);
  NcclTransport(const NcclTransport&) = delete;
  NcclTransport& operator=(const NcclTransport&) = delete;
  ~NcclTransport() override;

  std::unique_ptr<Exchange> make_exchange() override;
  // Aborting the communicator stops its kernels, so none outlives a failed call.
  Borrowing borrowing() const override { return Borrowing::always; }
  bool has_collectives() const override { return true; }
  void check_health() override;
  /// The same, and whether an exchange is overdue. It queries the GPU, which a stream capture forbids.
  void check_progress();
  /// Whether an exchange may still be running.
  bool is_busy() const { return watched_since_.has_value(); }
  /// Retires the communicator, because the host has ended a wait.
  [[noreturn]] void interrupt();

  /// Runs the transfers after `ready`, and records `done` after them.
  void post(const Transfers& transfers, const Event& ready, const Event& done, bool capturing);

 private:
  ncclResult_t post_collective(const NativeCollective& collective) const;
  void check_nccl(ncclResult_t result, const char* call);
  void wait_until_ready(const char* call);
  [[noreturn]] void retire(Status status, const std::string& cause);
  [[noreturn]] void time_out();

  const NcclLibrary& nccl_ = NcclLibrary::get();
  int device_;
  double timeout_;
  std::shared_ptr<CUstream_st> stream_;
  ncclComm_t communicator_ = nullptr;
  std::optional<Error> failure_;
  // The deadline runs on one unfinished exchange at a time, and moves to the latest when that one ends.
  Event watched_;
  std::optional<Stopwatch> watched_since_;
  bool has_unwatched_ = false;
};

}  // namespace tesseral::cuda
