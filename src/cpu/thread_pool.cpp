#include "cpu/thread_pool.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/process.hpp"
#include "base/stopwatch.hpp"

namespace tesseral::cpu {
namespace {

/// Whether this thread must do its work alone: it is a helper, is inside a loop already, or is ending.
thread_local bool works_alone = false;

/// A call's loops follow each other closely, and waking a thread takes longer than the shortest of them.
void wait_while(const std::atomic<bool>& flag, bool value) {
  constexpr double spin_seconds = 1e-3;
  for (const Stopwatch clock; flag == value && clock.seconds() < spin_seconds;) std::this_thread::yield();
  flag.wait(value);
}

/// OpenMP may have pinned the caller, and a new thread would inherit that one place.
void move_to_place(int place) {
  std::array<int, CPU_SETSIZE> members{};
  const int count = omp_get_place_num_procs(place);
  if (count > CPU_SETSIZE) return;
  omp_get_place_proc_ids(place, members.data());
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  for (int i = 0; i < count; ++i) CPU_SET(members[i], &cpus);
  sched_setaffinity(0, sizeof(cpus), &cpus);
}

class alignas(64) Helper {
 public:
  /// Throws if its thread cannot start. Without OpenMP's places, `place` is negative.
  Helper(int number, int place) : thread_([this, number, place] { serve(number, place); }) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() {
    start(nullptr);
    thread_.join();
  }

  /// No work ends the thread.
  void start(const ThreadWork* work) {
    work_ = work;
    is_busy_ = true;
    is_busy_.notify_one();
  }
  void finish() const { wait_while(is_busy_, true); }

 private:
  void serve(int number, int place) {
    works_alone = true;
    if (place >= 0) move_to_place(place);
    while (true) {
      wait_while(is_busy_, false);
      if (work_ == nullptr) return;
      (*work_)(number);
      is_busy_ = false;
      is_busy_.notify_one();
    }
  }

  const ThreadWork* work_ = nullptr;
  std::atomic<bool> is_busy_ = false;
  std::thread thread_;
};

class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    works_alone = true;
    // A forked child has no threads to join.
    if (is_forked_child()) std::ranges::for_each(helpers_, [](auto& helper) { std::ignore = helper.release(); });
  }

  void run(int threads, const ThreadWork& work) {
    const int helpers = grow_to(threads - 1);
    for (int i = 0; i < helpers; ++i) helpers_[i]->start(&work);
    work(0);
    for (int i = 0; i < helpers; ++i) helpers_[i]->finish();
  }

 private:
  /// Returns how many of them there are.
  int grow_to(int wanted) {
    try {
      helpers_.reserve(wanted);
      for (auto number = static_cast<int>(helpers_.size()) + 1; number <= wanted; ++number) {
        const int own_place = omp_get_place_num();
        const int place = own_place < 0 ? -1 : (own_place + number) % omp_get_num_places();
        helpers_.push_back(std::make_unique<Helper>(number, place));
      }
    } catch (const std::exception&) {
      return std::min(wanted, static_cast<int>(helpers_.size()));
    }
    return wanted;
  }

  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace

void run_on_pool(int threads, const ThreadWork& work) noexcept {
  if (std::exchange(works_alone, true)) return work(0);
  thread_local Pool pool;
  pool.run(threads, work);
  works_alone = false;
}

}  // namespace tesseral::cpu
