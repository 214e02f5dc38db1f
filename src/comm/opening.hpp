#pragma once

#include "comm/communicator.hpp"

// What each kind of communicator needs to become a group.

namespace tesseral {

/// A bad timeout is refused on all ranks together, which takes a communicator with some timeout first.
inline double opening_timeout(const GroupOptions& options) {
  return options.timeout > 0 ? options.timeout : GroupOptions().timeout;
}

/// Collective. Without a communicator, the group is this process alone.
Group open_group(const char* call, const std::shared_ptr<Communicator>& communicator, const GroupOptions& options);

/// Stands in for a call's first agreement, so that all ranks throw `error`.
[[noreturn]] void fail_together(Communicator* communicator, const char* call, const Error& error);

}  // namespace tesseral
