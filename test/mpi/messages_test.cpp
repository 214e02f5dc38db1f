// What MPI is handed, seen through its profiling interface.

#include <thread>
#include <utility>

#include "mpi/world.hpp"

using namespace test;

namespace {

struct Sent {
  const void* data;
  int peer;
};

std::vector<Sent>* sent_log = nullptr;
std::chrono::seconds next_stall = std::chrono::seconds::zero();

std::vector<Sent> sent_by(const std::function<void()>& call) {
  std::vector<Sent> log;
  sent_log = &log;
  call();
  sent_log = nullptr;
  return log;
}

}  // namespace

extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  if (sent_log != nullptr) sent_log->push_back({data, peer});
  std::this_thread::sleep_for(std::exchange(next_stall, {}));
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

RANKS_CASE("a long message leaves from the caller's array, but only where the host asks for that", "[four][mpi]") {
  for (const bool lends : {true, false}) {
    const ts::Group group = world({.lend_arrays = lends});
    const ts::Tensor part = filled(world_rank(), {10'000});
    ts::Tensor whole({40'000}, DType::f64);
    const ts::Sharding along{0, ts::Partition::balanced(40'000, 4)};
    const auto from_part = [&](const std::vector<Sent>& sent) {
      return std::ranges::count(sent, static_cast<const void*>(part.view().data()), &Sent::data);
    };
    CHECK(from_part(sent_by([&] { all_gather(group, part, whole, along); })) == (lends ? 3 : 0));
    CHECK(from_part(sent_by([&] { all_gather_async(group, part, whole, along).wait(); })) == 0);
  }
}

RANKS_CASE("each rank sends to its next neighbour first", "[four][mpi]") {
  ts::RealSHT sht(mesh_of({4, 1}, world({})), ts::Grid::gauss(16, 32), ts::Spectrum::triangular(15),
                  {.layout = ts::SpectralLayout::packed});
  std::vector<int> peers;
  for (const Sent& sent : sent_by([&] { apply(sht, Op::analysis, sht.make_grid()); })) peers.push_back(sent.peer);
  CHECK(peers == std::vector{(world_rank() + 1) % 4, (world_rank() + 2) % 4, (world_rank() + 3) % 4});
}

RANKS_CASE("a rank that pauses inside a large sum gives the other a timeout", "[two][mpi]") {
  const ts::Group group = world({.timeout = 1});
  ts::Tensor tensor({100'000}, DType::f64);
  if (world_rank() == 0) next_stall = std::chrono::seconds(2);
  CHECK_REFUSED(all_reduce(group, tensor, tensor), timeout, "timeout of 1 s");
  barrier();
}

// It never returns. test_stall.py runs it, and reads the message.
RANKS_CASE("a rank that stalls while MPI holds the callers' arrays ends the program", "[.stall][mpi]") {
  const ts::Group group = world({.timeout = 1, .lend_arrays = true});
  ts::Tensor tensor({100'000}, DType::f64);
  if (world_rank() == 0) next_stall = std::chrono::minutes(1);
  broadcast(group, tensor, tensor);
}
