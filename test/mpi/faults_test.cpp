#include <optional>

#include "mpi/world.hpp"
#include "support/allocations.hpp"
#include "support/hurried_clock.hpp"

// These run on four ranks, of which rank 2 is at fault.

using namespace test;

namespace {

template <class T>
T unless_faulty(T usual, T faulty) {
  return world_rank() == 2 ? faulty : usual;
}

ts::RealSHT plan(const ts::Mesh& mesh, Index truncation = 15, const ts::TransformOptions& options = {}) {
  return {mesh, ts::Grid::gauss(32, 64), ts::Spectrum::triangular(truncation), options};
}

void check_still_works(ts::RealSHT& sht) {
  const ts::Tensor input = whole_noise(sht, Op::analysis, {2});
  const ts::Tensor whole = tensor(direct(sht, Op::analysis, input),
                                  ts::Shape{2}.concat(sht.coefficient_layout().global_shape()), DType::c128);
  const ts::Tensor output = apply(sht, Op::analysis, block_of(input, sht.grid_layout(), 0, {}));
  CHECK(largest_difference(numbers(output), numbers(block_of(whole, sht.coefficient_layout(), 0, {}))) <= 1e-13);
}

}  // namespace

RANKS_CASE("ranks that disagree on a transform all get one error", "[faults]") {
  const ts::Mesh mesh = mesh_of({2, 2});
  CHECK_REFUSED_TOGETHER(plan(mesh, unless_faulty(15, 14)), ranks_disagree, "truncation", "rank 0 has 15",
                         "rank 2 has 14");
  CHECK_REFUSED_TOGETHER(plan(mesh, 15, {.dtype = unless_faulty(DType::f64, DType::f32)}), ranks_disagree, "dtype",
                         "rank 2 has f32");
  CHECK_REFUSED_TOGETHER(
      plan(mesh, 15, {.latitudes = ts::Partition::from_counts({unless_faulty(16, 15), unless_faulty(16, 17)})}),
      ranks_disagree, "latitudes", "15, 17");
  CHECK_REFUSED_TOGETHER(plan(mesh, unless_faulty(15, 32)), limit_exceeded, "rank 2", "truncation is 32");
  CHECK_REFUSED_TOGETHER(plan(ts::Mesh(mesh.group(), {{"w", 4}, {"h", 1}})), invalid_argument, "h before w");
  CHECK_REFUSED_TOGETHER(mesh_of({unless_faulty(2, 4), unless_faulty(2, 1)}, mesh.group()), ranks_disagree,
                         "h=4 x w=1");
  CHECK_REFUSED_TOGETHER(world({.transport = ts::TransportKind::nccl}), invalid_argument, "transport is nccl", "cpu");
  CHECK_REFUSED_TOGETHER(world({.timeout = unless_faulty(60.0, -1.0)}), invalid_argument, "rank 2", "timeout");
  CHECK_REFUSED_TOGETHER(world({.check_calls = unless_faulty(true, false)}), ranks_disagree, "check_calls");
  ts::RealSHT sht = plan(mesh);
  check_still_works(sht);
}

RANKS_CASE("a bad call on one rank fails on all, and the next one works", "[faults]") {
  const ts::Mesh mesh = mesh_of({2, 2});
  ts::RealSHT sht = plan(mesh);
  ts::RealSHT other = plan(mesh, 15, {.mode = ts::AnalysisMode::quadrature});
  ts::Tensor x = sht.make_grid({3});
  ts::Tensor a = sht.make_coefficients({3});
  const Index fields = unless_faulty(3, 2);
  CHECK_REFUSED_TOGETHER(sht.analysis(x.view().slice(0, 0, fields), a.view().slice(0, 0, fields)), ranks_disagree,
                         "leading dimensions", "rank 2 has [2]");
  CHECK_REFUSED_TOGETHER(sht.synthesis(a, x.view().slice(1, 0, unless_faulty(16, 15))), shape_mismatch,
                         "synthesis: rank 2: grid");
  CHECK_REFUSED_TOGETHER(
      sht.adjoint_synthesis(ts::Tensor(x.shape(), unless_faulty(DType::f64, DType::f32), x.device()), a),
      dtype_mismatch, "rank 2");
  CHECK_REFUSED_TOGETHER(world_rank() == 2 ? sht.synthesis(a, x) : sht.analysis(x, a), ranks_disagree,
                         "rank 2 has synthesis");
  CHECK_REFUSED_TOGETHER((world_rank() == 2 ? other : sht).analysis(x, a), ranks_disagree, "which transform");
  ts::Tensor whole({3, 32, 64}, DType::f64, x.device());
  CHECK_REFUSED_TOGETHER(gather(mesh, sht.grid_layout(), x, whole, unless_faulty(0, 1)), ranks_disagree, "root");
  CHECK_REFUSED_TOGETHER(scatter(mesh, sht.grid_layout(), whole.view().slice(0, 0, 2), x, 2), shape_mismatch,
                         "rank 2: whole");
  check_still_works(sht);
}

RANKS_CASE("a failed allocation on one rank fails on all", "[host-faults]") {
  const ts::Mesh mesh = mesh_of({2, 2});
  ts::RealSHT sht = plan(mesh);
  ts::Tensor x = sht.make_grid({32});
  ts::Tensor a = sht.make_coefficients({32});
  {
    const AllocationLimit limit(unless_faulty<std::size_t>(SIZE_MAX, 30'000));
    CHECK_REFUSED_TOGETHER(sht.analysis(x, a), out_of_memory, "rank 2");
    CHECK_REFUSED_TOGETHER(plan(mesh), out_of_memory, "rank 2");
  }
  check_still_works(sht);
}

RANKS_CASE("a rank that never arrives gives a timeout, and retires the group", "[timeout]") {
  for (const bool check_calls : {true, false}) {
    ts::GroupOptions options = group_options();
    options.timeout = 20;
    options.check_calls = check_calls;
    ts::RealSHT sht = plan(mesh_of({2, 2}, world(options)));
    ts::Tensor x = sht.make_grid({3});
    ts::Tensor a = sht.make_coefficients({3});
    if (world_rank() != 2) {
      const HurriedClock hurried;
      CHECK_REFUSED(sht.analysis(x, a), timeout, "timeout of 20 s");
      CHECK_REFUSED(sht.analysis(x, a), timeout, "retired");
    }
    barrier();
  }
}

RANKS_CASE("a rank that comes after the others gave up gets a timeout, and lends MPI no array", "[late-rank]") {
  const ts::Group group = world({.timeout = 20, .threads = 1, .lend_arrays = true}).split(world_rank() / 2);
  ts::Tensor tensor({100'000}, DType::f64);
  for (const int turn : {0, 1}) {
    barrier();
    if (turn != world_rank() % 2) continue;
    const HurriedClock hurried;
    CHECK_REFUSED(broadcast(group, tensor, tensor), timeout, "timeout of 20 s");
  }
  barrier();
}

RANKS_CASE("a late rank never gets the data of a later call", "[late-rank]") {
  const ts::Group group = world({.timeout = 20, .check_calls = false, .threads = 1});
  // Long enough that MPI reads the sender's buffer only when the receiver arrives.
  const auto shift = [&](double value) {
    ts::Tensor output({1 << 16}, DType::f64);
    ring_shift(group, filled(value, output.shape(), DType::f64), output, 1);
    return output.data<double>()[output.shape()[0] - 1];
  };
  if (world_rank() == 1) {
    const HurriedClock hurried;
    CHECK_REFUSED(shift(1), timeout, "timeout of 20 s");
    CHECK_REFUSED(shift(2), timeout, "retired");
  }
  barrier();
  if (world_rank() != 1) CHECK(shift(1) == 1);
  barrier();
}
