#include <atomic>

#include "base/waiting.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral::detail {
namespace {

std::atomic<bool (*)()> interrupt_check = nullptr;

}  // namespace

void set_interrupt_check(bool (*check)()) { interrupt_check = check; }

bool host_interrupts() {
  bool (*const check)() = interrupt_check;
  return check != nullptr && check();
}

}  // namespace tesseral::detail
