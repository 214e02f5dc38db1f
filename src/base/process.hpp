#pragma once

namespace tesseral {

/// A number that differs between a process and each child that it forks.
int fork_generation() noexcept;

/// Whether this process was forked and has not started another program since. It then lacks its parent's threads.
bool is_forked_child() noexcept;

/// Whether the system may refuse to map memory that is never touched, as under `ulimit -v` or `ulimit -d`. OpenMP then
/// ends the program for want of a thread's stack, and OpenBLAS waits for ever for its buffers.
bool may_refuse_mappings() noexcept;

/// This process's number among those that its launcher started on the node, or -1 if no known launcher says so.
int launcher_node_rank() noexcept;

}  // namespace tesseral
