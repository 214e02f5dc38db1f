#include <map>
#include <random>
#include <set>

#include "base/overlap.hpp"
#include "comm/thread_count.hpp"
#include "schedule/chunks.hpp"
#include "schedule/schedule.hpp"
#include "support/arrays.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

std::vector<Index> counts_of(const ts::Partition& partition) {
  std::vector<Index> counts(partition.parts());
  for (int part = 0; part < partition.parts(); ++part) counts[part] = partition.count(part);
  return counts;
}

std::multiset<Index> words_of(const ts::ConstView& view, const float* base) {
  std::multiset<Index> words;
  const Index width = size_of(view.dtype()) / 4;
  for (Index flat = 0; flat < view.shape().elements(); ++flat) {
    Index offset = 0;
    Index rest = flat;
    for (int dim = 0; dim < view.ndim(); rest /= view.shape()[dim++])
      offset += rest % view.shape()[dim] * view.strides()[dim];
    for (Index word = 0; word < width; ++word)
      words.insert(static_cast<const float*>(view.data()) - base + offset * width + word);
  }
  return words;
}

std::vector<ts::Schedule> all_schedules(const ts::Problem& problem, int height, int width, int teams) {
  std::vector<ts::Schedule> schedules;
  const Index degrees = problem.spectrum.truncation() + 1;
  for (int rank = 0; rank < height * width; ++rank) {
    const ts::Layout grid(ts::Layout::Space::grid, ts::Partition::padded(problem.grid.rings(), height),
                          ts::Partition::padded(problem.grid.longest_ring(), width), rank);
    const ts::Layout coefficients(ts::Layout::Space::coefficients, ts::Partition::padded(degrees, height),
                                  ts::Partition::padded(degrees, width), rank);
    schedules.push_back(make_schedule(problem, grid, coefficients, {height, width, teams, rank}));
  }
  return schedules;
}

}  // namespace

TEST_CASE("partitions pad, balance or follow the caller's counts", "[layout]") {
  const ts::Partition padded = ts::Partition::padded(5, 4);
  CHECK(counts_of(padded) == std::vector<Index>{2, 2, 1, 0});
  CHECK(padded.stored(3) == 2);
  CHECK(padded.offset(3) == 5);
  CHECK(counts_of(ts::Partition::balanced(5, 4)) == std::vector<Index>{2, 1, 1, 1});
  CHECK(ts::Partition::balanced(5, 4).stored(3) == 1);
  const ts::Partition given = ts::Partition::from_counts({0, 3, 0, 2});
  CHECK(given.extent() == 5);
  CHECK(given.owner(0) == 1);
  CHECK(given.owner(3) == 3);
  CHECK_REFUSED(ts::Partition::from_counts({2, -1}), invalid_argument, "count is -1");
  CHECK_REFUSED(ts::Partition::padded(5, 0), invalid_argument, "parts is 0");
  CHECK_REFUSED(padded.count(4), invalid_argument, "part is 4");
}

TEST_CASE("the overlap test agrees with listing every element", "[layout]") {
  std::vector<float> memory(4000);
  std::mt19937 engine(3);
  const auto draw = [&](int low, int high) { return std::uniform_int_distribution<Index>(low, high)(engine); };
  const auto random_view = [&] {
    return ts::ConstView(&memory[2000 + draw(-30, 30)], draw(0, 1) == 0 ? DType::f32 : DType::c64,
                         {draw(1, 3), draw(0, 4), draw(1, 4)}, {draw(-40, 40), draw(-12, 12), draw(-3, 3)});
  };
  std::array<int, 2> overlapping{};
  for (int trial = 0; trial < 5000; ++trial) {
    const ts::ConstView a = random_view();
    const ts::ConstView b = random_view();
    const std::multiset<Index> first = words_of(a, memory.data());
    const bool shared =
        std::ranges::any_of(words_of(b, memory.data()), [&](Index word) { return first.contains(word); });
    REQUIRE(may_overlap(a, b) == shared);
    REQUIRE(may_repeat_elements(a) == (std::set(first.begin(), first.end()).size() < first.size()));
    ++overlapping.at(shared ? 1 : 0);
  }
  CHECK(std::ranges::min(overlapping) > 500);
}

TEST_CASE("large interleaved views do not count as overlapping", "[layout]") {
  const double origin = 0;
  const ts::ConstView all(&origin, {137, 2, 1280, 2560});
  CHECK_FALSE(may_overlap(all.select(1, 0), all.select(1, 1)));
  CHECK_FALSE(may_overlap(all.slice(3, 0, 1280), all.slice(3, 1280, 1280)));
  CHECK(may_overlap(all.slice(3, 0, 1281), all.slice(3, 1280, 1280)));
}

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

TEST_CASE("ranks on a node share its CPUs", "[layout]") {
  CHECK(ts::fair_thread_count("11111111", {"11111111"}, 64) == 8);
  CHECK(ts::fair_thread_count("11111111", {"11111111"}, 3) == 3);
  CHECK(ts::fair_thread_count("111111", {"111111", "111111", "111111"}, 64) == 2);
  CHECK(ts::fair_thread_count("00001111", {"1111", "00001111"}, 64) == 4);
  CHECK(ts::fair_thread_count("11", {"11", "11", "11", "11"}, 64) == 1);
}
