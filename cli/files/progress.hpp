#pragma once

#include <chrono>

#include "job.hpp"

namespace tesseral::cli {

/// Shows on a terminal how far a long job has come.
class Progress {
 public:
  Progress(const Job& job, Index total_fields);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(Index fields);

 private:
  using Clock = std::chrono::steady_clock;

  Index total_;
  Index done_ = 0;
  bool is_wanted_;
  bool is_shown_ = false;
  Clock::time_point start_ = Clock::now();
  double next_seconds_;
};

}  // namespace tesseral::cli
