// Times the collectives beside MPI's own, in turns and on the same arrays, and checks that both give the same.
// The arguments are sizes in bytes, perhaps after --lend-arrays. Rank 0 prints a line of JSON for each collective and
// size.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "collective_cases.hpp"
#include "tesseral/mpi.hpp"

namespace tesseral::bench {
namespace {

/// In the order of CollectiveCases::all().
void run_in_mpi(std::size_t index, CollectiveCases& cases) {
  const float* input = cases.input.data<float>();
  auto* output = cases.output.data<float>();
  const auto part = static_cast<int>(cases.part_elements);
  const auto whole = static_cast<int>(cases.input.shape().elements());
  if (index == 0) MPI_Bcast(output, whole, MPI_FLOAT, 0, MPI_COMM_WORLD);
  if (index == 1) MPI_Allreduce(input, output, whole, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  if (index == 2) MPI_Allgather(input, part, MPI_FLOAT, output, part, MPI_FLOAT, MPI_COMM_WORLD);
  if (index == 3) MPI_Reduce_scatter_block(input, output, part, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  if (index == 4) MPI_Alltoall(input, part, MPI_FLOAT, output, part, MPI_FLOAT, MPI_COMM_WORLD);
}

/// Of the slowest rank.
double milliseconds(const std::function<void()>& call) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  call();
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return 1e3 * seconds;
}

void compare(const Group& group, Index bytes) {
  CollectiveCases cases(group, bytes);
  const Index elements = cases.input.shape().elements();
  // Whole numbers, whose sums are the same in any order.
  for (Index i = 0; i < elements; ++i) cases.input.data<float>()[i] = static_cast<float>(i % 1021 + group.rank());
  const auto result_of = [&](const std::function<void()>& call) {
    copy(cases.input, cases.output);
    call();
    return std::vector(cases.output.data<float>(), cases.output.data<float>() + elements);
  };
  const auto all = cases.all();
  for (std::size_t index = 0; index < all.size(); ++index) {
    const std::array<std::function<void()>, 2> calls{[&] { all[index].run({}); }, [&] { run_in_mpi(index, cases); }};
    if (result_of(calls[0]) != result_of(calls[1])) {
      std::fprintf(stderr, "%s differs from MPI's\n", all[index].name);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    std::array<std::vector<double>, 2> times;
    for (Index turn = 0; turn < 2 * std::clamp<Index>(400'000'000 / bytes, 9, 41); ++turn)
      times[turn % 2].push_back(milliseconds(calls[turn % 2]));
    const nlohmann::json line{{"name", all[index].name}, {"bytes", bytes}, {"ms", times[0]}, {"mpi_ms", times[1]}};
    if (group.rank() == 0) std::puts(line.dump().c_str());
  }
}

}  // namespace
}  // namespace tesseral::bench

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const bool lends = argc > 1 && std::string_view(argv[1]) == "--lend-arrays";
  const tesseral::Group world = tesseral::from_mpi(MPI_COMM_WORLD, {.threads = 1, .lend_arrays = lends});
  for (int i = lends ? 2 : 1; i < argc; ++i)
    tesseral::bench::compare(world, std::max(4LL, std::strtoll(argv[i], nullptr, 10)));
  MPI_Finalize();
}
