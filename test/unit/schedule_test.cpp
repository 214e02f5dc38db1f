#include "schedule/schedule.hpp"

#include <map>

#include "base/internals.hpp"
#include "cpu/stages.hpp"
#include "schedule/chunks.hpp"
#include "schedule/itinerary.hpp"
#include "support/arrays.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

std::vector<ts::Schedule> all_schedules(const ts::Problem& problem, int height, int width, int teams) {
  std::vector<ts::Schedule> schedules;
  const Index degrees = problem.spectrum.truncation() + 1;
  const ts::Layout grid = block_layout(problem.grid, ts::Partition::padded(problem.grid.rings(), height),
                                       ts::Partition::padded(problem.grid.longest_ring(), width), 0);
  for (int rank = 0; rank < height * width; ++rank) {
    const auto coefficients =
        rectangular_layout(ts::Partition::padded(degrees, height), ts::Partition::padded(degrees, width), rank);
    schedules.push_back(
        make_schedule(problem, state_of(grid).owners(), coefficients, {height, width, teams, rank}, {}));
  }
  return schedules;
}

/// Cuts all chunks, and gives how often each field of each set was in one. `check` sees each chunk and field.
template <class Check>
std::vector<std::vector<int>> count_fields(std::span<const ts::SetSize> sets, int teams, ts::Dealing dealing,
                                           Index capacity, const Check& check) {
  std::vector<std::vector<int>> counts;
  for (const ts::SetSize& set : sets) counts.emplace_back(set.fields);
  ts::ChunkCutter cutter(teams, dealing,
                         {.vector_series = 8, .max_family_series = 32, .max_summed_series = 64, .max_singles = 2});
  cutter.start(sets, capacity);
  for (std::vector<ts::Chunk> chunks(teams); !cutter.is_done();) {
    cutter.cut(chunks);
    for (int team = 0; team < teams; ++team) {
      for (const ts::ChunkPart& part : chunks[team].parts) {
        for (Index own = part.fields.begin; own < part.fields.end; ++own) {
          const Index field = cutter.field_of(part.set, team, own);
          ++counts[part.set].at(field);
          check(chunks[team], team, sets[part.set], field);
        }
      }
    }
  }
  return counts;
}

}  // namespace

TEST_CASE("chunks cover every field once, and the same fields are single on any mesh", "[layout]") {
  for (const int teams : {1, 2, 3}) {
    for (const Index capacity : {1, 5, 8, 32}) {
      for (Index fields = 0; fields < 140; ++fields) {
        const ts::SetSize set{{.scalars = 1}, fields, fields % 2 == 0 ? fields / 2 : fields};
        for (const ts::Dealing dealing : {ts::Dealing::evenly, ts::Dealing::by_level}) {
          bool holds = true;
          const auto counts =
              count_fields({&set, 1}, teams, dealing, capacity, [&](auto& chunk, int, auto&, Index field) {
                holds = holds && chunk.series.on_grid() <= capacity &&
                        chunk.singles == (fields % 8 <= 2 && field >= fields / 8 * 8 ? fields % 8 : 0);
              });
          REQUIRE(holds);
          REQUIRE(counts[0] == std::vector<int>(fields, 1));
        }
      }
    }
  }
}

TEST_CASE("single fields have a chunk each, unless they are enough for a batch", "[layout]") {
  const auto chunk_sizes = [](ts::SeriesCounts per_field, Index fields) {
    const ts::SetSize set{per_field, fields, fields};
    ts::ChunkCutter cutter(1, ts::Dealing::evenly,
                           {.vector_series = 8,
                            .max_family_series = 32,
                            .max_summed_series = 64,
                            .max_singles = 4,
                            .max_singles_apart = 3});
    cutter.start({&set, 1}, 32);
    std::vector<Index> sizes;
    for (std::vector<ts::Chunk> chunks(1); !cutter.is_done();) {
      cutter.cut(chunks);
      sizes.push_back(chunks[0].series.on_grid());
    }
    return sizes;
  };
  CHECK(chunk_sizes({.scalars = 1}, 11) == std::vector<Index>{8, 1, 1, 1});
  CHECK(chunk_sizes({.scalars = 1}, 12) == std::vector<Index>{8, 4});
  CHECK(chunk_sizes({.wind_pairs = 1}, 2) == std::vector<Index>{4});
}

TEST_CASE("a step's chunks stay within every limit, and each level goes to its owner", "[layout]") {
  const std::vector<int> owners{2, 0, 2, 2, 1, 0, 2};
  const std::vector<ts::SetSize> sets{{{.scalars = 2, .wind_pairs = 1, .eastward = 2}, 70, 7, owners},
                                      {{.scalars = 1, .northward = 1, .eastward = 1}, 140, 7, owners},
                                      {{.scalars = 1}, 1, 1, std::span(owners).first(1)}};
  for (const Index capacity : {6, 11, 40, 96}) {
    const auto counts =
        count_fields(sets, 3, ts::Dealing::by_level, capacity, [&](auto& chunk, int team, auto& set, Index field) {
          REQUIRE(set.owners[field % set.levels] == team);
          REQUIRE(chunk.series.on_grid() <= capacity);
          REQUIRE(std::max(chunk.series.scalars, chunk.series.wind_family()) <= 32);
        });
    for (std::size_t set = 0; set < sets.size(); ++set) CHECK(counts[set] == std::vector<int>(sets[set].fields, 1));
  }
}

TEST_CASE("between nodes, a step's chunks are several and fill the vectors of both Fourier buffers", "[layout]") {
  const ts::ChunkPolicy policy{
      .vector_series = 8, .max_family_series = 32, .max_summed_series = 64, .overlapped_series = 16};
  const auto fitting = [](int) { return Index{96}; };
  CHECK(choose_chunking(2, false, policy, fitting).slots == 2);
  const ts::Chunking chunking = choose_chunking(2, true, policy, fitting);
  CHECK(chunking.slots == 3);
  const std::vector<ts::SetSize> sets{{{.scalars = 2, .wind_pairs = 1, .eastward = 2}, 17, 17},
                                      {{.scalars = 1, .northward = 1, .eastward = 1}, 34, 17}};
  ts::ChunkCutter cutter(1, ts::Dealing::by_level, policy);
  cutter.start(sets, chunking.chunk_series(Index{17} * 12, 1, true));
  std::vector<std::pair<Index, Index>> sizes;
  for (std::vector<ts::Chunk> chunks(1); !cutter.is_done();) {
    cutter.cut(chunks);
    sizes.emplace_back(chunks[0].series.summed(), chunks[0].series.eastward);
  }
  CHECK(sizes == decltype(sizes){{32, 16}, {32, 16}, {32, 16}, {32, 16}, {8, 4}});
}

TEST_CASE("the members of a team have as much work on a reduced grid", "[layout]") {
  const ts::Problem problem(ts::Grid::octahedral(320), ts::Spectrum::triangular(319), {.dtype = DType::f32});
  constexpr int members = 16;
  const ts::Layout grid = run_layout(problem.grid, ts::Partition::balanced(problem.grid.points(), members), 0);
  const ts::BufferPolicy policy = ts::cpu::buffer_policy();
  std::vector<double> work(members);
  for (int rank = 0; rank < members; ++rank) {
    const ts::Schedule schedule =
        make_schedule(problem, state_of(grid).owners(), ts::Layout::packed(problem.spectrum, members, rank),
                      {members, 1, 1, rank}, policy);
    for (const ts::OwnOrder& order : schedule.orders) work[rank] += static_cast<double>(problem.work_of(order.order));
    for (Index ring = schedule.rings.begin; ring < schedule.rings.end; ++ring)
      work[rank] += policy.ring_cost(problem.rings[ring].length, problem.orders_on(ring));
  }
  CHECK(std::ranges::max(work) <= 1.06 * std::ranges::min(work));
}

TEST_CASE("every message has a receiver of its size, and the Legendre work is even", "[layout]") {
  const ts::Problem problem(ts::Grid::gauss(181, 360), ts::Spectrum::triangular(179), {.dtype = DType::f32});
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
  const ts::Problem problem(ts::Grid::lobatto(721, 1440), ts::Spectrum::triangular(719), {.dtype = DType::f32});
  CHECK(ts::Shape{2069, 721, 1440}.elements() == 2'148'118'560);
  // Two ranks trade half of the grid's points.
  Index bytes = 0;
  for (const ts::Schedule& schedule : all_schedules(problem, 1, 2, 1)) {
    for (const ts::Message& message : schedule.links[0].grid_route.grid_side) bytes += message.count * 2069 * 4;
  }
  CHECK(bytes == 4'296'237'120);
}

TEST_CASE("an iterated analysis takes its FFTs once, and only exchanges that some rank has", "[layout]") {
  for (const ts::Operation operation : {ts::Operation::analysis, ts::Operation::adjoint_analysis}) {
    std::vector<ts::Leg> legs = itinerary_of(operation, 4);
    skip_absent({false, true, true}, legs);
    const auto count = [&](ts::Stage stage) { return std::ranges::count(legs, stage, &ts::Leg::stage); };
    CHECK(count(ts::Stage::transform_rings) == 1);
    CHECK(count(ts::Stage::transform_orders) == 7);
    CHECK(count(ts::Stage::exchange_segments) == 0);
    CHECK(count(ts::Stage::exchange_orders) == 7);
    CHECK(count(ts::Stage::exchange_coefficients) == 1);
  }
}
