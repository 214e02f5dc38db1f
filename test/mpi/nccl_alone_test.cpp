// A group of one rank has no transport. This opens NCCL's all the same, so that one GPU is enough to run the real one.

#include "comm/group_state.hpp"
#include "mpi/world.hpp"

using namespace test;

TEST_CASE("NCCL carries a rank's sends to itself, and its collectives", "[.][nccl-alone]") {
  const ts::Group group = ts::Group::self(group_options());
  ts::DeviceLinks& links = *ts::state_of(group).backend->links();
  REQUIRE(links.nccl_obstacle().empty());
  // One after another, so that a communicator has to end too.
  for (const Index count : {1, 1 << 20}) {
    const auto transport = links.open_nccl({.key = links.new_nccl_key(), .rank = 0, .size = 1, .timeout = 60});
    const auto exchange = transport->make_exchange();
    ts::Tensor sent = noise({count}, DType::f32, count, group.device());
    ts::Tensor received({count}, DType::f32, group.device());
    auto* const from = static_cast<std::byte*>(sent.view().data());
    auto* const to = static_cast<std::byte*>(received.view().data());
    const auto check_arrival = [&](const ts::Transfers& transfers) {
      fill(received, test::nan);
      exchange->start(transfers, nullptr, nullptr);
      exchange->finish(nullptr);
      group.synchronize();
      CHECK(same_bits(received, sent));
    };
    check_arrival({{{0, from, 4 * count}}, {{0, to, 4 * count}}, {}});
    using Kind = ts::NativeCollective::Kind;
    for (const Kind kind : {Kind::broadcast, Kind::all_gather, Kind::all_reduce, Kind::reduce_scatter})
      check_arrival({{}, {}, ts::NativeCollective{kind, 0, DType::f32, count, from, to}});
  }
}
