#pragma once

// The test programs replace std::chrono::steady_clock::now(), which the library takes its deadlines from.

namespace test {

/// While it lives, this thread's steady clock runs 1,000 times as fast.
class HurriedClock {
 public:
  HurriedClock();
  HurriedClock(const HurriedClock&) = delete;
  HurriedClock& operator=(const HurriedClock&) = delete;
  ~HurriedClock();
};

}  // namespace test
