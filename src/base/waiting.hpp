#pragma once

#include "base/stopwatch.hpp"
#include "tesseral/export.h"

namespace tesseral {
namespace detail {

/// Asks the function given to set_interrupt_check(), if there is one.
TESSERAL_API bool host_interrupts();

}  // namespace detail

/// The clock of a loop that waits for other ranks.
class Waiting {
 public:
  double seconds() const { return clock_.seconds(); }

  /// Whether the host wants the wait to end. It is asked a few times a second, so never in a short wait.
  bool is_interrupted() {
    if (seconds() < next_question_) return false;
    next_question_ = seconds() + interval;
    return detail::host_interrupts();
  }

 private:
  static constexpr double interval = 0.1;

  Stopwatch clock_;
  double next_question_ = interval;
};

}  // namespace tesseral
