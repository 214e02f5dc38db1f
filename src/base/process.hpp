#pragma once

namespace tesseral {

/// A number that differs between a process and each child that it forks.
int fork_generation() noexcept;

/// Whether this process was forked and has not started another program since. It then lacks its parent's threads.
bool is_forked_child() noexcept;

}  // namespace tesseral
