#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace tesseral::cli {

/// A thread that does jobs in the order in which they come. When it ends, it drops those that have not begun.
class Lane {
 public:
  Lane() = default;
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() = default;

  /// The future passes on what the job throws.
  std::future<void> add(std::function<void()> job);

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::deque<std::packaged_task<void()>> jobs_;
  std::jthread thread_;
};

}  // namespace tesseral::cli
