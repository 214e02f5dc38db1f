// The emulator of thread blocks catches planted faults, and counts planted waste.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "cuda_emulator/helpers.hpp"
#include "kernel/instructions.cuh"

using namespace test;
namespace gpu = tesseral::cuda;

namespace {

float* device_floats(std::size_t count) {
  void* data = nullptr;
  cudaMalloc(&data, count * sizeof(float));
  return static_cast<float*>(data);
}

void run_blocks(const emulator::Launch& shape, const std::function<void(int thread)>& kernel) {
  emulator::launch(nullptr, shape, [&] { kernel(gpu::thread_index()); });
  cudaStreamSynchronize(nullptr);
}

/// What the emulator says of a block of two warps, which runs in a child process.
std::string complaint_about(const std::function<void(int thread)>& kernel, unsigned blocks = 1) {
  const int log = memfd_create("complaint", 0);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    dup2(log, STDERR_FILENO);
    run_blocks({blocks, 64, 1024}, kernel);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  std::string text(1000, '\0');
  text.resize(pread(log, text.data(), text.size(), 0));
  close(log);
  return status == 0 ? "none" : text;
}

}  // namespace

#define CHECK_FAULT(text, ...)                                                       \
  do {                                                                               \
    const std::string complaint = complaint_about([&](int thread) { __VA_ARGS__; }); \
    INFO(complaint);                                                                 \
    CHECK(complaint.find(text) != std::string::npos);                                \
  } while (false)

TEST_CASE("the emulator catches faults of shared memory", "[blocks]") {
  const float* given = device_floats(64);
  const auto put = [](int thread) { gpu::store_shared(4 * thread, 1.0F); };
  const auto get = [](int thread) { gpu::load_shared<float>(4 * thread); };
  const auto copy = [&](int thread) { gpu::start_copy<4>(4 * thread, given + thread, true); };
  CHECK_FAULT("none", put(thread), gpu::sync_block(), get(63 - thread), gpu::sync_block(), put(thread));
  CHECK_FAULT("none", copy(thread), gpu::finish_copies(), get(thread), gpu::sync_block(), get(63 - thread));
  CHECK_FAULT("unwritten", put(thread), gpu::sync_block(), get(thread + 1));
  CHECK_FAULT("missing wait", copy(thread), gpu::sync_block(), get(thread));
  CHECK_FAULT("missing wait", copy(thread));
  CHECK_FAULT("missing barrier", gpu::store_shared(0, thread));
  CHECK_FAULT("misaligned", gpu::store_shared(16 * (thread % 8) + 8, gpu::Pack<float>()));
  CHECK_FAULT("outside shared", put(4 * thread + 4));
  // Another block's numbers are gone.
  const auto leaves = [&](int thread) { gpu::block_index().x == 1 ? put(thread) : get(thread); };
  CHECK(complaint_about(leaves, 2).find("unwritten") != std::string::npos);
  // Each launch reverses the order of the threads.
  for (int order = 0; order < 2; ++order) {
    run_blocks({}, [](int) {});
    CHECK_FAULT("missing barrier", put(thread), gpu::sync_block(), get(thread / 2), put(thread));
    CHECK_FAULT("missing barrier", put(thread), gpu::sync_block(), put(thread), get(thread / 2));
    CHECK_FAULT("missing", put(thread), gpu::sync_block(), copy(thread), gpu::finish_copies(), get(63 - thread));
  }
}

TEST_CASE("the emulator runs both orders of threads", "[blocks]") {
  std::vector<int> order;
  run_blocks({2, 2, 4}, [&](int thread) { order.push_back(thread); });
  CHECK(order[0] != order[2]);
}

TEST_CASE("the emulator catches threads that do not meet", "[blocks]") {
  CHECK_FAULT("divergent barrier", if (thread < 32) gpu::sync_block());
  CHECK_FAULT("divergent barrier", gpu::sync_block(1 + thread / 32));
  CHECK_FAULT("none", if (thread < 32) gpu::from_lane_xor(thread, 1));
  CHECK_FAULT("needs all its lanes", if (thread < 31) gpu::from_lane_xor(thread, 1));
  CHECK_FAULT("different instructions", gpu::from_lane_xor(thread, 1, 1 + thread % 2));
}

TEST_CASE("the emulator catches faults of global memory, and too much shared memory", "[blocks]") {
  float* data = device_floats(63);
  CHECK_FAULT("none", gpu::store(data + thread % 63, 1.0F));
  CHECK_FAULT("outside the device", gpu::store(data + thread, 1.0F));
  CHECK_FAULT("outside the device", gpu::load(&thread));
  CHECK_FAULT("misaligned", gpu::load(reinterpret_cast<gpu::Pack<float>*>(data + thread % 2)));
  const auto status_of = [](int bytes, int allowed) {
    run_blocks({1, 32, bytes, 32, allowed}, [](int) {});
    return cudaGetLastError();
  };
  CHECK(status_of(49 << 10, 48 << 10) == cudaErrorInvalidValue);
  CHECK(status_of(227 << 10, 227 << 10) == cudaSuccess);
  CHECK(status_of(228 << 10, 228 << 10) == cudaErrorInvalidValue);
}

TEST_CASE("the emulator counts sectors and bank conflicts", "[blocks]") {
  float* data = device_floats(1024);
  // Of two blocks.
  const auto counts_of = [](const std::function<void(int)>& kernel) {
    return emulator::count_kernels([&] { run_blocks({2, 32, 4096}, kernel); }).at(0);
  };
  CHECK(counts_of([&](int lane) { gpu::load(data + lane), gpu::load(data + 1); }).loaded_bytes == 256);
  CHECK(counts_of([&](int lane) { gpu::load(data + lane + 1); }).loaded_bytes == 320);
  CHECK(counts_of([&](int lane) { gpu::look_up(data + lane); }).loaded_bytes == 128);
  const auto by_parts = [&](int lane) {
    for (int part = 0; part < 2; ++part) gpu::store(data + Index{2} * lane + part, 0.0F);
  };
  CHECK(counts_of(by_parts).stored_bytes == 1024);
  for (const auto& [stride, conflicts] : {std::pair(4, 0), {8, 1}, {12, 0}, {128, 31}})
    CHECK(counts_of([&, stride = stride](int lane) { gpu::store_shared(stride * lane, 0); }).bank_conflicts ==
          Index{2} * conflicts);
  CHECK(counts_of([](int lane) { gpu::store_shared(16 * lane, gpu::Pack<float>()); }).bank_conflicts == 0);
  CHECK(counts_of([](int lane) { gpu::store_shared(32 * lane, gpu::Pack<float>()); }).bank_conflicts == 8);
}

TEST_CASE("a GPU whose matrix instructions give a wrong answer is unavailable", "[blocks]") {
  const ts::GroupOptions unopened{.device = ts::Device::cuda(6)};
  emulator::swap_matrix_lanes(true);
  CHECK_REFUSED(ts::Group::self(unopened), unavailable, "cuda:6", "matrix instructions");
  emulator::swap_matrix_lanes(false);
  CHECK(emulator::count_kernels([&] { ts::Group::self(unopened); }).size() == 1);
  CHECK(emulator::count_kernels([&] { ts::Group::self(unopened); }).empty());
}
