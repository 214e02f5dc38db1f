#include "nccl/nccl_closing.hpp"

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>

namespace tesseral::cuda {
namespace {

using Clock = std::chrono::steady_clock;
using Ending = void (*)(ncclComm_t);

/// The threads that are ending communicators.
class Closers {
 public:
  // Never destroyed, since a thread may outlive the exit's wait. It is made after CUDA's runtime, so the wait comes
  // before that shuts down.
  static Closers& get() {
    static Closers& closers = *new Closers();
    return closers;
  }

  void start(Ending end, ncclComm_t communicator, int device, double patience) {
    const std::chrono::duration<double> at_exit(std::min(patience, 60.0));
    const std::lock_guard lock(mutex_);
    const auto soon = soon_.insert(Clock::now() + std::chrono::seconds(1));
    const auto late = late_.insert(Clock::now() + std::chrono::duration_cast<Clock::duration>(at_exit));
    std::thread([=, this] {
      cudaSetDevice(device);
      // Otherwise NCCL's freeing of memory would spoil a capture on another thread.
      cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
      cudaThreadExchangeStreamCaptureMode(&mode);
      end(communicator);
      const std::lock_guard done(mutex_);
      soon_.erase(soon);
      late_.erase(late);
      changed_.notify_all();
    }).detach();
  }

  void wait() {
    if (getpid() != process_) return;
    std::unique_lock lock(mutex_);
    wait_for(soon_, lock);
    if (is_exiting_) wait_for(late_, lock);
  }

 private:
  using Deadlines = std::multiset<Clock::time_point>;

  Closers() {
    std::atexit([] {
      get().is_exiting_ = true;
      get().wait();
    });
  }

  void wait_for(const Deadlines& deadlines, std::unique_lock<std::mutex>& lock) {
    while (!deadlines.empty() && Clock::now() < *deadlines.rbegin())
      changed_.wait_until(lock, Clock::time_point(*deadlines.rbegin()));
  }

  pid_t process_ = getpid();  ///< A forked child has none of the threads.
  bool is_exiting_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  // For each thread, until when a caller waits for it, and until when the exit does.
  Deadlines soon_;
  Deadlines late_;
};

void abort_now(ncclComm_t communicator) { NcclLibrary::get().abort(communicator); }

void close_now(ncclComm_t communicator) {
  const NcclLibrary& nccl = NcclLibrary::get();
  ncclResult_t state = nccl.finalize(communicator);
  while (state == ncclInProgress && nccl.get_async_error(communicator, &state) == ncclSuccess)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  (state == ncclSuccess ? nccl.destroy : nccl.abort)(communicator);
}

void start(Ending end, ncclComm_t communicator, int device, double patience) noexcept {
  try {
    Closers::get().start(end, communicator, device, patience);
  } catch (const std::exception&) {
    // No thread could start.
    end(communicator);
  }
}

}  // namespace

void abort_communicator(ncclComm_t communicator, int device) noexcept { start(abort_now, communicator, device, 0); }

void close_communicator(ncclComm_t communicator, int device, double patience) noexcept {
  start(close_now, communicator, device, patience);
}

void await_closings() noexcept { Closers::get().wait(); }

}  // namespace tesseral::cuda
