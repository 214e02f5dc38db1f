#include <mpi.h>

// Preloaded into the program, this damages one number in each long message that rank 1 sends.
extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1 && count >= 1024) static_cast<unsigned char*>(const_cast<void*>(data))[514] ^= 1U;
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}
