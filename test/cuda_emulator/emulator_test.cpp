// The emulator catches the faults that it is there for. These call it directly, on two ranks.

#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "cuda_emulator/block.hpp"
#include "cuda_emulator/controls.hpp"
#include "mpi/world.hpp"

using namespace test;

namespace {

double* device_numbers(std::size_t count) {
  void* data = nullptr;
  cudaMalloc(&data, count * sizeof(double));
  return static_cast<double*>(data);
}

double read_on(cudaStream_t stream, const double* data) {
  double value = 0;
  cudaMemcpyAsync(&value, data, sizeof(value), cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  return value;
}

/// The signal that ends `work` in a child process, or 0.
int signal_from(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, SIG_DFL);
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

ncclResult_t connect(ncclComm_t* communicator, int device) {
  cudaSetDevice(device);
  ncclUniqueId id{};
  if (world_rank() == 0) ncclGetUniqueId(&id);
  MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, MPI_COMM_WORLD);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  return ncclCommInitRankConfig(communicator, 2, id, world_rank(), &config);
}

}  // namespace

TEST_CASE("the emulator catches a missing synchronization", "[emulator]") {
  std::array<cudaStream_t, 2> streams{};
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaEvent_t written = nullptr;
  cudaEventCreateWithFlags(&written, cudaEventDisableTiming);
  double* data = device_numbers(1);
  emulator::launch(streams[0], {}, [data] { *data = 5; });
  cudaEventRecord(written, streams[0]);
  CHECK(std::isnan(read_on(streams[1], data)));
  cudaStreamWaitEvent(streams[1], written, 0);
  double early = 0;
  cudaMemcpyAsync(&early, data, sizeof(early), cudaMemcpyDeviceToHost, streams[1]);
  CHECK(early == 0);
  CHECK(read_on(streams[1], data) == 5);
}

TEST_CASE("the emulator catches a host read of device memory, and a kernel that overruns it", "[emulator]") {
  volatile double* data = device_numbers(32);
  const auto write_at = [data](Index at) {
    emulator::launch(nullptr, {}, [=] { data[at] = 1; });
    cudaStreamSynchronize(nullptr);
  };
  CHECK(signal_from([&] { write_at(31); }) == 0);
  CHECK(signal_from([&] { write_at(32); }) == SIGSEGV);
  CHECK(signal_from([&] { _exit(data[0] > 0 ? 1 : 0); }) == SIGSEGV);
}

TEST_CASE("the emulator catches a mismatched NCCL exchange, and ranks on one GPU", "[emulator]") {
  ncclComm_t communicator = nullptr;
  CHECK(connect(&communicator, 0) == ncclInvalidUsage);
  for (const std::size_t expected : {16, 8, 24}) {
    connect(&communicator, world_rank());
    double* data = device_numbers(3);
    ncclGroupStart();
    world_rank() == 0 ? ncclSend(data, 16, ncclInt8, 1, communicator, nullptr)
                      : ncclRecv(data, expected, ncclInt8, 0, communicator, nullptr);
    ncclGroupEnd();
    ncclResult_t state = ncclSuccess;
    while (state != ncclInvalidUsage && cudaStreamQuery(nullptr) == cudaErrorNotReady)
      ncclCommGetAsyncError(communicator, &state);
    CHECK((state == ncclInvalidUsage) == (world_rank() == 1 && expected != 16));
    ncclCommAbort(communicator);
  }
  cudaSetDevice(0);
}
