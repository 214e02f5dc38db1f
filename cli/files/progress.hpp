#pragma once

#include <chrono>
#include <functional>

#include "job.hpp"

namespace tesseral::cli {

/// Walks over the slices, and shows on a terminal how far a long job has come.
class Progress {
 public:
  Progress(const Job& job, Index slice, Index total_fields);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// The most fields in a slice.
  Index slice() const { return slice_; }
  /// `work` takes that many `variables` at once, each of which has `fields` fields.
  void for_each_slice(Index fields, Index variables, const std::function<void(Index first, Index count)>& work);

 private:
  using Clock = std::chrono::steady_clock;

  Index slice_;
  Index total_;
  Index done_ = 0;
  bool is_wanted_;
  bool is_shown_ = false;
  Clock::time_point start_ = Clock::now();
  double next_seconds_;
};

}  // namespace tesseral::cli
