#pragma once

#include <mpi.h>

#include "tesseral/group.hpp"

namespace tesseral {

/// A group of the ranks of `communicator`, which is duplicated. Collective.
/// The caller initializes and finalizes MPI. The group may outlive both the communicator and MPI_Finalize.
TESSERAL_API Group from_mpi(MPI_Comm communicator, const GroupOptions& options = {});

}  // namespace tesseral
