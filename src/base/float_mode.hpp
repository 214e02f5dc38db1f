#pragma once

#include <cfenv>

namespace tesseral {

/// Puts this thread in the default floating-point mode for a scope. The host's rounding, flushing and traps then
/// cannot change a result, and the host never sees the library's exception flags.
class DefaultFloatMode {
 public:
  DefaultFloatMode() noexcept {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace tesseral
