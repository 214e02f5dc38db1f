#include "schedule/schedule.hpp"

#include <map>

#include "base/internals.hpp"
#include "schedule/chunks.hpp"
#include "support/arrays.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

std::vector<ts::Schedule> all_schedules(const ts::Problem& problem, int height, int width, int teams) {
  std::vector<ts::Schedule> schedules;
  const Index degrees = problem.spectrum.truncation() + 1;
  for (int rank = 0; rank < height * width; ++rank) {
    const auto grid =
        ts::Internals::make<ts::Layout>(ts::Layout::Space::grid, ts::Partition::padded(problem.grid.rings(), height),
                                        ts::Partition::padded(problem.grid.longest_ring(), width), rank);
    const auto coefficients =
        ts::Internals::make<ts::Layout>(ts::Layout::Space::coefficients, ts::Partition::padded(degrees, height),
                                        ts::Partition::padded(degrees, width), rank);
    schedules.push_back(make_schedule(problem, grid, coefficients, {height, width, teams, rank}));
  }
  return schedules;
}

}  // namespace

TEST_CASE("chunks cover every field once, within the capacity", "[layout]") {
  for (const int teams : {1, 2, 3}) {
    for (const Index capacity : {1, 5, 8, 32}) {
      for (Index fields = 0; fields < 140; ++fields) {
        const ts::ChunkPlan plan(fields, capacity, teams, {32, 2});
        Index next = 0;
        for (Index index = 0; index < plan.size() * teams; ++index) {
          const auto [share, singles] = plan.at(index / teams, static_cast<int>(index % teams));
          if (share.empty()) continue;
          REQUIRE(share.begin == next);
          REQUIRE(share.size() <= ts::Chunking{capacity}.share_for(fields, teams));
          REQUIRE(singles == (fields % 8 <= 2 && share.begin >= fields / 8 * 8));
          next = share.end;
        }
        REQUIRE(next == fields);
      }
    }
  }
}

TEST_CASE("every message has a receiver of its size, and the Legendre work is even", "[layout]") {
  const ts::Problem problem(ts::Grid::gauss(181, 360), ts::Spectrum::triangular(179), DType::f32);
  for (const int teams : {1, 2, 4}) {
    const std::vector<ts::Schedule> schedules = all_schedules(problem, 3, 4, teams);
    std::map<std::array<int, 4>, Index> balance;
    std::vector<Index> work;
    for (int rank = 0; rank < 12; ++rank) {
      const ts::Schedule& schedule = schedules[rank];
      const auto add = [&](int exchange, int team, const ts::Route& route) {
        for (const ts::Message& message : route.grid_side)
          balance[{exchange, team, rank, message.peer}] += message.count;
        for (const ts::Message& message : route.spectral_side)
          balance[{exchange, team, message.peer, rank}] -= message.count;
      };
      add(1, schedule.team, schedule.fourier_route);
      for (int team = 0; team < teams; ++team) {
        add(0, team, schedule.links[team].grid_route);
        add(2, team, schedule.links[team].spectral_route);
      }
      work.push_back(0);
      for (const ts::OwnOrder& order : schedule.orders) work.back() += problem.work_of(order.order);
    }
    CHECK(balance.size() > 100);
    CHECK(std::ranges::all_of(balance,
                              [](const auto& entry) { return entry.second == 0 && entry.first[2] != entry.first[3]; }));
    CHECK(std::ranges::max(work) * 100 <= std::ranges::min(work) * 102);
  }
}

TEST_CASE("the sizes of 2,069 fields of 721 x 1440 are exact past 32 bits", "[layout]") {
  const ts::Problem problem(ts::Grid::lobatto(721, 1440), ts::Spectrum::triangular(719), DType::f32);
  CHECK(ts::Shape{2069, 721, 1440}.elements() == 2'148'118'560);
  // With no limit on the chunk, two ranks trade half of the grid's points at once.
  const ts::ChunkPlan chunks(2069, 4096, 1, {4096, 0});
  REQUIRE(chunks.size() == 1);
  Index bytes = 0;
  for (const ts::Schedule& schedule : all_schedules(problem, 1, 2, 1)) {
    for (const ts::Message& message : schedule.links[0].grid_route.grid_side)
      bytes += message.count * chunks.at(0, 0).fields.size() * 4;
  }
  CHECK(bytes == 4'296'237'120);
}
