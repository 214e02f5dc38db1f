#pragma once

#include <mpi.h>

#include "comm/communicator.hpp"

namespace tesseral {

/// Throws unless this is between MPI_Init and MPI_Finalize.
void require_running_mpi();

/// A communicator that owns a duplicate of `source`. Collective.
std::shared_ptr<Communicator> duplicate_communicator(MPI_Comm source, double timeout);

}  // namespace tesseral
