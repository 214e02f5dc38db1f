#pragma once

#include <utility>

#include "base/stopwatch.hpp"

namespace tesseral {

/// While it lives, the long loops of its thread call run() between their items, at most every few microseconds.
/// MPI moves messages only inside its own calls, and only this thread may make them.
class Progress {
 public:
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// This thread's, or null.
  static Progress* current() noexcept { return of_thread; }

  void poll() noexcept {
    constexpr double interval = 5e-5;
    if (since_last_.seconds() < interval) return;
    run();
    since_last_.lap();
  }

 protected:
  Progress() noexcept : outer_(std::exchange(of_thread, this)) {}
  ~Progress() { of_thread = outer_; }

  virtual void run() noexcept = 0;

 private:
  static inline thread_local Progress* of_thread = nullptr;

  Progress* outer_;
  Stopwatch since_last_;
};

}  // namespace tesseral
