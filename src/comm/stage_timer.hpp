#pragma once

#include "backend/backend.hpp"
#include "base/stopwatch.hpp"
#include "tesseral/execution.hpp"

namespace tesseral {

/// Divides a call's time among the entries of its profile, if it has one.
class StageTimer {
 public:
  StageTimer(Backend& backend, const Execution& execution) : backend_(backend), execution_(execution) {}

  /// Adds the time since the last charge to `stage`.
  void charge(double Profile::* stage) {
    if (execution_.profile == nullptr) return;
    backend_.synchronize(execution_.stream);
    execution_.profile->*stage += clock_.lap();
  }
  /// Leaves out the time since the last charge, which another timer has counted.
  void skip() {
    if (execution_.profile != nullptr) clock_.lap();
  }

 private:
  Backend& backend_;
  const Execution& execution_;
  Stopwatch clock_;
};

}  // namespace tesseral
