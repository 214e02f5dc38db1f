#include "files/lane.hpp"

namespace tesseral::cli {

std::future<void> Lane::add(std::function<void()> job) {
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  const std::scoped_lock lock(mutex_);
  has_job_.notify_one();
  return jobs_.emplace_back(std::move(job)).get_future();
}

void Lane::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_job_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    std::packaged_task<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    lock.lock();
  }
}

}  // namespace tesseral::cli
