#pragma once

// This program's MPI is wrapped, through its profiling interface. It can then take the emulator's device memory.

namespace emulator {

struct WrappedMpi {
  bool is_cuda_aware = false;
  int device_messages = 0;
  int probes = 0;
};

WrappedMpi& wrapped_mpi();

}  // namespace emulator
