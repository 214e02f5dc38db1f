#pragma once

#include <vector>

#include "tesseral/detail/stream_mark.hpp"
#include "tesseral/error.hpp"
#include "tesseral/execution.hpp"
#include "tesseral/host_communicator.hpp"
#include "tesseral/view.hpp"

// What the C and Python bindings need beyond the public API. It is not installed, and may change.

namespace tesseral::detail {

/// When a call compares its arguments across ranks.
enum class CallKind {
  local = 0,  ///< Never, since it is not collective.
  step = 1,   ///< Unless GroupOptions::check_calls is off: transforms, collectives and the layers' passes.
  setup = 2,  ///< Always: constructors, checkpoints and the gathering of parameters.
};

/// For a binding that finds a fault before it can make a call. It stands in for that call, so that the ranks which do
/// make it throw the same Error as this one.
[[noreturn]] TESSERAL_API void fail_call(const Group& group, const char* call, const Error& error, CallKind kind);
/// The same for from_host().
[[noreturn]] TESSERAL_API void fail_from_host(std::shared_ptr<HostCommunicator> communicator, const Error& error);

// from_mpi() and its stand-in, on a communicator's Fortran handle. A build without MPI throws Error(unavailable).
TESSERAL_API Group from_mpi_handle(int handle, const GroupOptions& options);
[[noreturn]] TESSERAL_API void fail_from_mpi_handle(int handle, const Error& error);

/// Every rank's shape, by rank, for a binding that allocates a call's output. Collective.
TESSERAL_API std::vector<Shape> gather_shapes(const Group& group, const Shape& own);

/// Each rank sends each other one some entries along the first dimension. `counts` has a row for each sender, with an
/// entry for each receiver, and is the same on all ranks. The arrays hold the pieces in rank order. Collective.
TESSERAL_API void exchange_entries(const Group& group, const ConstView& sent, const View& received,
                                   const std::vector<Index>& counts, const Execution& execution);

/// Says that the host program runs OpenMP's threads, so that the library computes on those.
TESSERAL_API void share_openmp_threads() noexcept;

/// Marks the work that a stream has so far. Null on the CPU, and while a graph captures the stream.
TESSERAL_API std::shared_ptr<StreamMark> mark_stream(const Group& group, const Execution& execution);

/// A thread that waits for other ranks calls `check` a few times a second. If it returns true, the group is retired and
/// the call throws Error(communication).
TESSERAL_API void set_interrupt_check(bool (*check)());

}  // namespace tesseral::detail
