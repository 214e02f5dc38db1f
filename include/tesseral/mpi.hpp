#pragma once

#include <mpi.h>

#include "tesseral/group.hpp"

namespace tesseral {

/// A group of the ranks of `communicator`, which is duplicated. Collective.
/// The caller initializes and finalizes MPI. The group may outlive both the communicator and MPI_Finalize.
TESSERAL_API Group from_mpi(MPI_Comm communicator, const GroupOptions& options = {});

/// For wrappers: stands in for from_mpi(), as Group::fail_call() does for other calls.
[[noreturn]] TESSERAL_API void fail_from_mpi(MPI_Comm communicator, const Error& error);

/// MPI_Comm_f2c, with an Error where that would abort.
TESSERAL_API MPI_Comm communicator_from_fortran(int handle);

}  // namespace tesseral
