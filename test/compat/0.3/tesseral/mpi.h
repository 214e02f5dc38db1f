/* The one part of the C interface that needs MPI's header. */
#ifndef TESSERAL_MPI_H
#define TESSERAL_MPI_H

#include <mpi.h>

#include "tesseral/tesseral.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A group of the ranks of `communicator`, which is duplicated. Collective. The caller initializes and finalizes
 * MPI. The options are the keys of tesseral::GroupOptions. */
TESSERAL_API tesseral_status tesseral_group_from_mpi(MPI_Comm communicator, const tesseral_options* options,
                                                     tesseral_group** group);

#ifdef __cplusplus
}
#endif

#endif
