// The back end keeps CUDA's and NCCL's contracts. These run on 4 ranks.

#include <chrono>
#include <optional>
#include <thread>

#include "cuda_emulator/aware_mpi.hpp"
#include "cuda_emulator/helpers.hpp"

using namespace test;

namespace {

/// Without the one that main() keeps for a call after MPI_Finalize.
int own_communicators() { return emulator::open_communicators() - 1; }

/// Whether the open communicators come down to this many. They end on other threads.
bool communicators_become(int count) {
  for (int tries = 0; tries < 5000 && own_communicators() != count; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return own_communicators() == count;
}

}  // namespace

TEST_CASE("a captured call can be replayed after a larger call", "[contracts]") {
  const ts::Group group = unchecked_world();
  const ts::Device device = group.device();
  ts::RealSHT sht = small(group);
  const ts::Tensor x = noise(sht.make_grid({2}).shape(), DType::f64, world_rank(), device);
  const Numbers expected = numbers(apply(sht, Op::analysis, x));
  ts::Tensor a = sht.make_coefficients({2});
  // The sum and the gather of strided arrays are staged in two ways.
  const ts::Sharding along{0, ts::Partition::balanced(24, 4)};
  const auto collectives = [&](const ts::View& term, const ts::View& sum, const ts::View& whole, const auto& how) {
    all_reduce(group, term, sum, how);
    all_gather(group, sum, whole, along, how);
  };
  ts::Tensor term = filled(1, {6, 1}, DType::f64, device);
  ts::Tensor sum({6, 1}, DType::f64, device);
  ts::Tensor whole({24, 1}, DType::f64, device);
  collectives(term, sum, whole, ts::Execution());
  group.synchronize();
  const Graph graph(group, [&](const ts::Execution& how) {
    sht.analysis(x, a, how);
    collectives(term, sum, whole, how);
  });

  apply(sht, Op::analysis, sht.make_grid({40}));
  ts::Tensor large({6, 500}, DType::f64, device);
  ts::Tensor large_whole({24, 500}, DType::f64, device);
  collectives(large, large, large_whole, ts::Execution());
  group.synchronize();
  for (const double value : {2.0, 3.0}) {
    fill(term, value);
    fill(a, test::nan);
    graph.replay();
    CHECK(numbers(a) == expected);
    CHECK(numbers(whole) == Numbers(24, 4 * value));
  }
}

TEST_CASE("a group's last sends are delivered when it ends", "[contracts]") {
  CHECK(communicators_become(0));
  const int dropped = emulator::communicators_that_dropped_sends();
  ts::Tensor whole;
  {
    const ts::Group group = unchecked_world();
    const ts::Tensor part = filled(world_rank(), {1}, DType::f64, group.device());
    whole = ts::Tensor({4}, DType::f64, group.device());
    gather(group, part, whole, {0, ts::Partition::balanced(4, 4)});
  }
  CHECK(numbers(whole) == Numbers{0, 1, 2, 3});
  CHECK(communicators_become(0));
  CHECK(emulator::communicators_that_dropped_sends() == dropped);
}

TEST_CASE("a replay that waits for a lost rank is a timeout, while its graph lives", "[contracts]") {
  {
    const ts::Group group = unchecked_world(2);
    ts::Tensor sum({4}, DType::f64, group.device());
    all_reduce(group, sum, sum);
    group.synchronize();
    const Graph graph(group, [&](const ts::Execution& how) { all_reduce(group, sum, sum, how); });
    if (world_rank() != 2) CHECK(outcome_of([&] { graph.replay(); }).is(ts::Status::timeout, {"NCCL", "retired"}));
    barrier();
  }
  CHECK(communicators_become(0));
}

TEST_CASE("a group can end before a graph that captured it", "[contracts]") {
  std::optional<ts::Group> group = unchecked_world();
  ts::Tensor sum({4}, DType::f64, group->device());
  all_reduce(*group, sum, sum);
  group->synchronize();
  {
    const Graph graph(*group, [&](const ts::Execution& how) { all_reduce(*group, sum, sum, how); });
    group.reset();
    CHECK(own_communicators() == 1);
  }
  CHECK(communicators_become(0));
}

TEST_CASE("the exchanges of two groups run in the order of their calls", "[contracts]") {
  const ts::Group group = unchecked_world();
  const ts::Group pair = group.split(world_rank() / 2);
  const ts::Tensor part = filled(world_rank(), {1}, DType::f64, group.device());
  ts::Tensor whole({4}, DType::f64, group.device());
  ts::Tensor sum({1}, DType::f64, group.device());
  for (int call = 0; call < 2; ++call) {
    ts::Request request = all_gather_async(group, part, whole, {0, ts::Partition::balanced(4, 4)});
    all_reduce(pair, part, sum);
    request.wait();
  }
  CHECK(numbers(whole) == Numbers{0, 1, 2, 3});
  CHECK(numbers(sum) == Numbers{world_rank() < 2 ? 1.0 : 5.0});
}

TEST_CASE("a timeout ends every communicator with work on the GPU, and no idle one", "[contracts]") {
  const ts::Group idle = unchecked_world(2);
  const ts::Group first = idle.split(0);
  const ts::Group second = idle.split(0);
  ts::Tensor sum = filled(1, {4}, DType::i64, idle.device());
  for (const ts::Group& group : {first, second}) all_reduce(group, sum, sum);
  idle.synchronize();
  if (world_rank() != 2) {
    const Outcome outcome = outcome_of([&] {
      all_reduce(second, sum, sum);
      all_reduce(first, sum, sum);
      idle.synchronize();
    });
    CHECK(outcome.is(ts::Status::timeout));
    CHECK(communicators_become(1));
    for (const ts::Group& group : {first, second})
      CHECK(outcome_of([&] { all_reduce(group, sum, sum); }).is(ts::Status::timeout, {"retired"}));
  }
  barrier();
  fill(sum, 1);
  all_reduce(idle, sum, sum);
  CHECK(numbers(sum) == Numbers(4, 4));
}

TEST_CASE("a wait for NCCL lets the host's MPI messages move on", "[contracts]") {
  const ts::Group group = unchecked_world();
  ts::Tensor sum({4}, DType::i64, group.device());
  emulator::wrapped_mpi().probes = 0;
  // Rank 0 calls only when the others have, so their exchange cannot end before they wait.
  if (world_rank() == 0) {
    barrier();
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
  all_reduce(group, sum, sum);
  if (world_rank() != 0) barrier();
  group.synchronize();
  CHECK(std::ranges::max(of_all_ranks(emulator::wrapped_mpi().probes)) > 0);
}

TEST_CASE("a rank makes no context on a GPU that it does not use", "[contracts]") {
  CHECK(communicators_become(0));
  emulator::forget_contexts();
  {
    ts::RealSHT sht = small(world());
    apply(sht, Op::analysis, sht.make_grid({2}));
  }
  CHECK(communicators_become(0));
  CHECK(emulator::contexts() == 1U << world_rank());
}

TEST_CASE("CUDA-aware MPI gets device memory, while its GPU is current", "[contracts]") {
  emulator::wrapped_mpi() = {.is_cuda_aware = true};
  cudaSetDevice(7);
  ts::RealSHT sht = small(world_with([](auto& options) { options.transport = ts::TransportKind::cuda_aware_mpi; }));
  check_serial_bits(sht, {3});
  CHECK(emulator::wrapped_mpi().device_messages > 0);
  emulator::wrapped_mpi() = {};
}

TEST_CASE("if NCCL's set-up fails on any rank, all take MPI or get its cause", "[contracts]") {
  for (const bool everywhere : {true, false}) {
    if (everywhere || world_rank() == 2) emulator::break_next_setup();
    ts::RealSHT sht = small(world());
    CHECK(sht.mesh().group().transport() == ts::TransportKind::mpi);
    check_serial_bits(sht, {1});
    if (everywhere || world_rank() == 2) emulator::break_next_setup();
    CHECK_REFUSED_TOGETHER(world_with([](auto& options) { options.transport = ts::TransportKind::nccl; }), unavailable,
                           "the emulated set-up was broken");
  }
  CHECK(communicators_become(0));
}
