#include <malloc.h>

#include <optional>

#include "mpi/world.hpp"
#include "support/allocations.hpp"
#include "support/hurried_clock.hpp"
#include "tesseral/detail/bindings.hpp"
#include "tesseral/mpi.h"

// Every collective call, on four ranks, with each kind of fault on rank 2.

using namespace test;

namespace {

enum class Fault { none, shape, dtype, device, option };

/// Fresh objects, which have not allocated their workspace yet, and arrays that fit them.
struct Scene {
  explicit Scene(const ts::Group& all) : group(all), mesh(mesh_of({2, 2}, all)) {}

  /// The view, or a spoilt one.
  ts::View bad(const ts::View& view) {
    if (fault == Fault::none || fault == Fault::option) return view;
    was_used = true;
    if (world_rank() != 2) return view;
    if (fault == Fault::shape) return view.slice(-1, 1, view.shape()[-1] - 1);
    return {view.data(), fault == Fault::dtype ? DType::f32 : view.dtype(), view.shape(), view.strides(),
            fault == Fault::device ? ts::Device::cuda() : view.device()};
  }

  template <class T>
  const T& option(const T& usual, const T& other) {
    was_used = was_used || fault == Fault::option;
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a copy would allocate while allocations are failing.
    return fault == Fault::option && world_rank() == 2 ? other : usual;
  }

  const ts::Sharding& along() { return option(rows, columns); }
  ts::ParameterViews shard_of(ts::Parameters& parameters) { return {bad(parameters.weight), parameters.bias}; }
  const std::vector<ts::FieldSet>& step() {
    std::get<ts::Winds>(sets[0]).v = bad(grid(1));
    return sets;
  }
  /// Blocked scalars with derivatives, whose levels have owners of the caller's choice.
  const std::vector<ts::FieldSet>& blocked_step() {
    std::get<ts::Scalars>(blocked_sets[0]).values = bad(blocks.view().select(0, 0));
    return blocked_sets;
  }
  ts::View grid(int index) { return grids.view().select(0, index); }
  ts::View modes(int index) { return spectra.view().select(0, index); }

  Fault fault = Fault::none;
  bool was_used = false;
  ts::Group group;
  ts::Mesh mesh;
  ts::Grid sphere = ts::Grid::gauss(8, 16);
  ts::Spectrum spectrum = ts::Spectrum::triangular(7);
  ts::RealSHT sht{mesh, sphere, spectrum, {.threads = 1}};
  ts::RealSHT packed{mesh, sphere, spectrum, {.layout = ts::SpectralLayout::packed, .threads = 1}};
  ts::VectorSHT wind{mesh, sphere, spectrum, {.threads = 1}};
  ts::SpectralOperators operators{sht};
  ts::SpectralOperators target{wind};
  ts::Tensor grids = sht.make_grid({2, 3});
  ts::Tensor spectra = sht.make_coefficients({2, 3});
  ts::ModelSHT model{mesh, sphere, spectrum, {.threads = 1}};
  std::vector<ts::FieldSet> sets{ts::Winds{modes(0), modes(1), grid(0), grid(1)}};
  ts::TransformOptions listed{.threads = 1, .segments = equal_regions(sphere, 4)[world_rank()]};
  ts::TransformOptions misplaced{.threads = 1, .segments = {{{8, 0, 1}}}};
  ts::RealSHT regional{mesh, sphere, spectrum, {.threads = 1, .ownership = ts::Ownership::equal_regions}};
  ts::ModelSHT by_level{
      mesh,
      sphere,
      spectrum,
      {.layout = ts::SpectralLayout::packed_by_level, .threads = 1, .ownership = ts::Ownership::equal_regions}};
  ts::Layout on_first_column = by_level.coefficient_layout().with_levels_on(0);
  ts::Tensor levels{{mesh.coordinate("w") == 0 ? 3 : 0, on_first_column.block().stored[0]}, DType::c128};
  ts::Tensor blocks{{3, 4, 3, 8}, DType::f64};
  std::vector<ts::FieldSet> blocked_sets{
      ts::Scalars{levels, {}, blocks.view().select(0, 1), blocks.view().select(0, 2), true, {0, 0, 0}}};
  ts::Tensor region = regional.make_grid({3});
  ts::Tensor orders = packed.make_coefficients({3});
  ts::Tensor all_orders{{3, 36}, DType::c128};
  ts::Tensor field{{3, 8, 16}, DType::f64};
  ts::Tensor power{{3, 8}, DType::f64};
  ts::Tensor norms{{3}, DType::f64};
  Numbers degree_weights = Numbers(spectrum.truncation() + 1, 2);

  ts::SpectralConvolution convolution{sht, sht, 3, 3};
  ts::Tensor kernel = convolution.make_weight();
  ts::Tensor kernel_gradient = convolution.make_weight();
  ts::Tensor triangle = convolution.make_saved();
  ts::Mesh with_channels{group, {{"h", 1}, {"w", 2}, {"channels", 2}}};
  ts::RealSHT half{with_channels.submesh({"h", "w"}), sphere, spectrum, {.threads = 1}};
  ts::SpectralConvolution divided{with_channels, "channels", half, half, 4, 4};
  ts::Tensor divided_kernel = divided.make_weight();
  ts::Tensor divided_gradient = divided.make_weight();
  ts::Tensor divided_triangle = divided.make_saved();
  ts::Tensor channels = half.make_grid({2});

  ts::Sharding rows{0, ts::Partition::balanced(8, 4)};
  ts::Sharding columns{1, ts::Partition::balanced(8, 4)};
  ts::Tensor whole{{8, 8}, DType::f64};
  ts::Tensor other{{8, 8}, DType::f64};
  ts::Tensor part{{2, 8}, DType::f64};
  ts::Tensor strip{{8, 2}, DType::f64};

  ts::ColumnParallelLinear column{group, 8, 8, {.gather_output = true}};
  ts::RowParallelLinear row{group, 8, 8};
  ts::ParallelLMHead head{group, 8, 8};
  ts::Parameters weights = column.make_parameters();
  ts::Parameters gradients = column.make_parameters();
  ts::Parameters row_weights = row.make_parameters();
  ts::Tensor gradient{{8, 2}, DType::f64};
  ts::Tensor bias{{8}, DType::f64};
  ts::Tensor targets{{8}, DType::i64};
  ts::Tensor loss{{}, DType::f64};
  /// In the build folder.
  std::string path = launcher().is_mpi() ? "entry-points.safetensors" : "entry-points-on-threads.safetensors";
  std::string other_path = "absent/entry-points.safetensors";
  std::vector<ts::Axis> axes{{"a", 4}};
  std::vector<ts::Axis> other_axes{{"b", 4}};
  std::vector<ts::AxisRanks> lines{{"h", {world_rank() % 2, world_rank() % 2 + 2}},
                                   {"w", {world_rank() / 2 * 2, world_rank() / 2 * 2 + 1}}};
  std::vector<ts::AxisRanks> other_lines{lines[0], {"w", {0, 1}}};
  std::vector<std::string> names{"h"};
  std::vector<std::string> other_names{"w"};
  std::vector<ts::CheckpointEntry<ts::ParameterViews>> entries{{"up", column, weights}};
  std::vector<ts::CheckpointEntry<ts::ConstParameterViews>> saved{{"up", column, weights}};
};

struct EntryPoint {
  const char* name;
  void (*call)(Scene& s);
};

#define ENTRY(...)                              \
  EntryPoint {                                  \
    #__VA_ARGS__, [](Scene& s) { __VA_ARGS__; } \
  }

const std::vector<EntryPoint>& entry_points() {
  using ts::GatherGradient;
  using ts::ReduceGradient;
  static const std::vector all {
    ENTRY(world({.timeout = s.option(20.0, -1.0)})), ENTRY(s.group.split(s.option(0, -1))), ENTRY(s.group.barrier()),
        ENTRY(ts::detail::gather_shapes(s.group, s.whole.shape())),
        ENTRY(ts::Mesh(s.group, s.option(s.axes, s.other_axes))),
        ENTRY(ts::Mesh::from_ranks(s.group, s.option(s.lines, s.other_lines))),
        ENTRY(s.mesh.joint_group(s.option(s.names, s.other_names))),
        ENTRY(s.mesh.submesh(s.option(s.names, s.other_names))),
        ENTRY(ts::RealSHT(s.mesh, s.sphere, s.spectrum, {.dtype = s.option(DType::f64, DType::c64), .threads = 1})),
        ENTRY(ts::VectorSHT(s.mesh, s.sphere, s.spectrum, {.radius = s.option(1.0, 2.0), .threads = 1})),
        ENTRY((void)ts::SpectralOperators(s.option(s.sht, s.packed))),
        ENTRY(s.sht.analysis(s.bad(s.grid(0)), s.modes(0))), ENTRY(s.sht.synthesis(s.modes(0), s.bad(s.grid(0)))),
        ENTRY(s.sht.adjoint_analysis(s.bad(s.modes(0)), s.grid(0))),
        ENTRY(s.sht.adjoint_synthesis(s.grid(0), s.bad(s.modes(0)))),
        ENTRY(s.wind.analysis(s.grid(0), s.bad(s.grid(1)), s.modes(0), s.modes(1))),
        ENTRY(s.wind.synthesis(s.modes(0), s.bad(s.modes(1)), s.grid(0), s.grid(1))),
        ENTRY(s.wind.adjoint_analysis(s.modes(0), s.modes(1), s.grid(0), s.bad(s.grid(1)))),
        ENTRY(s.wind.adjoint_synthesis(s.grid(0), s.grid(1), s.modes(0), s.bad(s.modes(1)))),
        ENTRY(s.wind.horizontal_gradient(s.bad(s.modes(0)), s.grid(0), s.grid(1))),
        ENTRY(s.wind.adjoint_horizontal_gradient(s.grid(0), s.grid(1), s.bad(s.modes(0)))),
        ENTRY(ts::ModelSHT(s.mesh, s.sphere, s.spectrum, s.option(s.listed, s.misplaced))),
        ENTRY(s.model.analysis(s.step())), ENTRY(s.model.synthesis(s.step())),
        ENTRY(s.model.adjoint_analysis(s.step())), ENTRY(s.model.adjoint_synthesis(s.step())),
        ENTRY(s.by_level.synthesis(s.blocked_step())), ENTRY(s.by_level.adjoint_synthesis(s.blocked_step())),
        ENTRY(ts::RealSHT(s.mesh, s.sphere, s.spectrum,
                          {.threads = 1,
                           .ownership = ts::Ownership::equal_regions,
                           .legendre = s.option(ts::LegendreMethod::butterfly, ts::LegendreMethod::direct)})),
        ENTRY(scatter(s.mesh, s.on_first_column, s.all_orders, s.bad(s.levels))),
        ENTRY(gather(s.mesh, s.on_first_column, s.bad(s.levels), s.all_orders)),
        ENTRY(scatter(s.mesh, s.regional.grid_layout(), s.field, s.bad(s.region))),
        ENTRY(gather(s.mesh, s.regional.grid_layout(), s.bad(s.region), s.field)),
        ENTRY(scatter(s.mesh, s.sht.grid_layout(), s.bad(s.field), s.grid(0), s.option(2, 0))),
        ENTRY(gather(s.mesh, s.sht.grid_layout(), s.bad(s.grid(0)), s.field, s.option(0, 9))),
        ENTRY(scatter(s.mesh, s.packed.coefficient_layout(), s.all_orders, s.bad(s.orders))),
        ENTRY(s.operators.change_truncation(s.modes(0), s.target, s.bad(s.modes(1)))),
        ENTRY(s.operators.power_spectrum(s.bad(s.modes(0)), s.power)),
        ENTRY(s.operators.kinetic_energy_spectrum(s.modes(0), s.modes(1), s.bad(s.power))),
        ENTRY(s.operators.weighted_norm(s.degree_weights, s.modes(0), s.bad(s.norms))),
        ENTRY(s.operators.norm(s.modes(0), s.bad(s.norms))), ENTRY(shard(s.group, s.bad(s.whole), s.part, s.along())),
        ENTRY(shard_backward(s.group, s.bad(s.part), s.whole, s.along())),
        ENTRY(gather(s.group, s.part, s.bad(s.whole), s.along())),
        ENTRY(gather_backward(s.group, s.bad(s.whole), s.part, s.rows,
                              s.option(GatherGradient::reduce_scatter, GatherGradient::slice))),
        ENTRY(all_gather(s.group, s.bad(s.part), s.whole, s.along())),
        ENTRY(all_gather_async(s.group, s.bad(s.part), s.whole, s.along()).wait()),
        ENTRY(all_gather_backward(s.group, s.bad(s.whole), s.part, s.along())),
        ENTRY(all_reduce(s.group, s.bad(s.whole), s.other)),
        ENTRY(all_reduce_backward(s.group, s.whole, s.bad(s.other),
                                  s.option(ReduceGradient::sum, ReduceGradient::identity))),
        ENTRY(reduce_scatter(s.group, s.bad(s.whole), s.part, s.along())),
        ENTRY(reduce_scatter_backward(s.group, s.bad(s.part), s.whole, s.along())),
        ENTRY(broadcast(s.group, s.whole, s.bad(s.other), s.option(0, 1))),
        ENTRY(broadcast_backward(s.group, s.bad(s.whole), s.other, s.option(0, -1))),
        ENTRY(all_to_all(s.group, s.bad(s.part), s.strip, s.along(), s.columns)),
        ENTRY(all_to_all_backward(s.group, s.strip, s.bad(s.part), s.along(), s.columns)),
        ENTRY(ring_shift(s.group, s.whole, s.bad(s.other), s.option(1, 2))),
        ENTRY(ring_shift_backward(s.group, s.whole, s.bad(s.other), s.option(1, 2))),
        ENTRY(ts::ColumnParallelLinear(s.group, 8, 8, {.bias = s.option(true, false)})),
        ENTRY(ts::RowParallelLinear(s.group, s.option(8, 9), 8)),
        ENTRY(ts::RowParallelLinear::from_local_width(s.group, s.option(2, -2), 8)),
        ENTRY(ts::ParallelLMHead(s.group, 8, 8, {.dtype = s.option(DType::f64, DType::f32)})),
        ENTRY(s.column.forward(s.bad(s.whole), s.weights, s.other)),
        ENTRY(s.row.forward(s.strip, s.shard_of(s.row_weights), s.whole)),
        ENTRY(
            s.column.backward(s.whole, s.weights, s.whole, s.shard_of(s.gradients), s.other, {s.option(false, true)})),
        ENTRY(s.column.gather(s.shard_of(s.weights), {s.whole, s.bias},
                              s.option(ts::WeightOrder::out_in, ts::WeightOrder{7}))),
        ENTRY(s.head.cross_entropy(s.bad(s.strip), s.targets, s.loss, {.label_smoothing = s.option(0.0, 0.1)})),
        ENTRY(s.head.cross_entropy_backward(s.strip, s.bad(s.targets), {}, s.gradient, {s.option(-100, -1)})),
        ENTRY(ts::SpectralConvolution(s.sht, s.sht, 3, s.option(3, 4))),
        ENTRY(ts::SpectralConvolution(s.with_channels, "channels", s.half, s.half, 4, 4, {.groups = s.option(1, 3)})),
        ENTRY(s.convolution.forward(s.grid(0), s.bad(s.kernel), s.grid(1), s.triangle)),
        ENTRY(s.convolution.backward(s.triangle, s.kernel, s.grid(0), s.kernel_gradient, s.bad(s.grid(1)),
                                     {s.option(false, true)})),
        ENTRY(s.divided.forward(s.bad(s.channels), s.divided_kernel, s.channels)),
        ENTRY(s.divided.backward(s.bad(s.divided_triangle), s.divided_kernel, s.channels, s.divided_gradient, {})),
        ENTRY(s.head.argmax(s.strip, s.bad(s.targets))),
        ENTRY(s.saved[0].parameters = s.shard_of(s.weights);
              save_safetensors(s.group, s.path, s.saved, {s.option(ts::StoredType::f64, ts::StoredType{7})})),
        ENTRY(s.entries[0].parameters = s.shard_of(s.weights);
              load_safetensors(s.group, s.option(s.path, s.other_path), s.entries)),
  };
  return all;
}

ts::Group impatient_world() { return world({.timeout = 20, .threads = 1}); }

void check_shared(const Outcome& outcome, const char* naming) {
  INFO(outcome.message);
  CHECK(outcome.status != ts::Status::ok);
  CHECK(outcome.message.find(naming) != std::string::npos);
  CHECK(same_on_all_ranks(name(outcome.status) + outcome.message));
}

void check_works(const EntryPoint& entry, Scene& scene) {
  scene.fault = Fault::none;
  CHECK(outcome_of([&] { entry.call(scene); }).message.empty());
}

}  // namespace

RANKS_CASE("a wrong shape, dtype, device or option on one rank fails every call on all", "[entry-points]") {
  Scene scene(impatient_world());
  for (const EntryPoint& entry : entry_points()) {
    for (const Fault fault : {Fault::shape, Fault::dtype, Fault::device, Fault::option}) {
      CAPTURE(entry.name, fault);
      scene.fault = fault;
      scene.was_used = false;
      const Outcome outcome = outcome_of([&] { entry.call(scene); });
      if (scene.was_used) check_shared(outcome, "rank 2");
      check_works(entry, scene);
    }
  }
}

RANKS_CASE("each allocation of every call can fail on one rank, and then fails on all", "[allocations]") {
  int refusals = 0;
  for (const EntryPoint& entry : entry_points()) {
    // Until a new group has its communicator, there is no way to tell the other ranks.
    const std::size_t unshared = &entry == entry_points().data() ? launcher().unshared_allocations() : 0;
    int happened = 1;
    for (std::size_t skipped = unshared; happened != 0; ++skipped) {
      CAPTURE(entry.name, skipped);
      Scene scene(impatient_world());
      const Outcome outcome = outcome_of([&] {
        std::optional<AllocationFailure> failure;
        if (world_rank() == 2) failure.emplace(skipped);
        entry.call(scene);
        happened = failure && failure->has_happened() ? 1 : 0;
      });
      happened = of_all_ranks(happened)[2];
      // A few allocations are optional, such as the buffer of a sort.
      if (outcome.status == ts::Status::ok) continue;
      CHECK(outcome.status == ts::Status::out_of_memory);
      // A part of the mesh counts its own ranks.
      check_shared(outcome, "rank");
      check_works(entry, scene);
      ++refusals;
    }
  }
  CHECK(refusals > 0);
}

RANKS_CASE("each allocation of the C constructors and of a step can fail on one rank, and then fails on all",
           "[allocations][mpi]") {
  const std::array names{"h", "w"};
  const std::array sizes{2, 2};
  tesseral_group* group = nullptr;
  tesseral_grid* grid = nullptr;
  REQUIRE(tesseral_group_from_mpi(MPI_COMM_WORLD, nullptr, &group) == TESSERAL_OK);
  REQUIRE(tesseral_grid_create(TESSERAL_GAUSS, 4, 8, nullptr, &grid) == TESSERAL_OK);
  const std::array column{world_rank() % 2, world_rank() % 2 + 2};
  const std::array row{world_rank() / 2 * 2, world_rank() / 2 * 2 + 1};
  const std::array lines{column.data(), row.data()};
  std::array<double, 8> values{};
  std::array<std::complex<double>, 4> coefficients{};
  tesseral_field_set set{};
  set.values[0] = {.data = values.data(),
                   .dtype = TESSERAL_F64,
                   .device = TESSERAL_CPU,
                   .ndim = 2,
                   .shape = {2, 4},
                   .strides = {4, 1}};
  set.spectra[0] = {.data = coefficients.data(),
                    .dtype = TESSERAL_C128,
                    .device = TESSERAL_CPU,
                    .ndim = 2,
                    .shape = {2, 2},
                    .strides = {2, 1}};
  int happened = 1;
  int refusals = 0;
  for (std::size_t skipped = 0; happened != 0; ++skipped) {
    tesseral_mesh* listed = nullptr;
    tesseral_transform* model = nullptr;
    tesseral_group* part = nullptr;
    tesseral_mesh* mesh = nullptr;
    tesseral_transform* sht = nullptr;
    tesseral_spectral_operators* operators = nullptr;
    tesseral_linear* layer = nullptr;
    std::optional<AllocationFailure> failure;
    if (world_rank() == 2) failure.emplace(skipped);
    tesseral_status status = tesseral_group_split(group, 0, 0, &part);
    if (status == TESSERAL_OK) status = tesseral_mesh_create(part, 2, names.data(), sizes.data(), &mesh);
    if (status == TESSERAL_OK) status = tesseral_real_sht_create(mesh, grid, 3, TESSERAL_F64, nullptr, &sht);
    if (status == TESSERAL_OK) status = tesseral_spectral_operators_create(sht, &operators);
    if (status == TESSERAL_OK) status = tesseral_row_linear_create(part, 4, 4, TESSERAL_F64, nullptr, &layer);
    if (status == TESSERAL_OK)
      status = tesseral_mesh_from_ranks(part, 2, names.data(), sizes.data(), lines.data(), &listed);
    if (status == TESSERAL_OK) status = tesseral_model_sht_create(listed, grid, 3, TESSERAL_F64, nullptr, &model);
    if (status == TESSERAL_OK) status = tesseral_model_analysis(model, 1, &set, nullptr);
    happened = failure && failure->has_happened() ? 1 : 0;
    failure.reset();
    happened = of_all_ranks(happened)[2];
    CHECK((status == TESSERAL_OK || status == TESSERAL_OUT_OF_MEMORY));
    if (status != TESSERAL_OK) ++refusals;
    CHECK(same_on_all_ranks(tesseral_status_name(status)));
    tesseral_transform_destroy(model);
    tesseral_mesh_destroy(listed);
    tesseral_linear_destroy(layer);
    tesseral_spectral_operators_destroy(operators);
    tesseral_transform_destroy(sht);
    tesseral_mesh_destroy(mesh);
    tesseral_group_destroy(part);
  }
  CHECK(refusals > 0);
  tesseral_grid_destroy(grid);
  tesseral_group_destroy(group);
}

RANKS_CASE("every call times out on a missing rank, whose late messages then reach no freed memory", "[late-rank]") {
  for (const bool check_calls : {true, false}) {
    for (const EntryPoint& entry : entry_points()) {
      CAPTURE(entry.name, check_calls);
      auto scene = std::make_unique<Scene>(world({.timeout = 20, .check_calls = check_calls, .threads = 1}));
      const Quarantine quarantine;
      for (const bool is_late : {false, true}) {
        barrier();
        if (is_late != (world_rank() == 2)) continue;
        const HurriedClock hurried;
        const Outcome outcome = outcome_of([&] { entry.call(*scene); });
        // Without the check, a rank that needs nothing from the missing one may finish.
        const bool may_finish = is_late || !check_calls;
        CHECK((outcome.status == ts::Status::timeout || (may_finish && outcome.status == ts::Status::ok)));
        scene.reset();
      }
      barrier();
      CHECK(quarantine.spoilt_blocks() == 0);
    }
  }
}

RANKS_CASE("10,000 calls and 1,000 constructions leak no memory and no communicator", "[leaks]") {
  const auto holdings = [] {
    MPI_Comm next = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &next);
    // MPI hands out the lowest free handle, which a leaked communicator would keep.
    const std::array<Index, 3> held{MPI_Comm_c2f(next), static_cast<Index>(live_allocations()),
                                    static_cast<Index>(mallinfo2().uordblks)};
    MPI_Comm_free(&next);
    return held;
  };
  const auto check_repeats = [&](int repeats, const auto& work) {
    for (int i = 0; i < 100; ++i) work(i);
    const auto before = holdings();
    for (int i = 0; i < repeats; ++i) work(i);
    const auto after = holdings();
    CHECK(after[0] == before[0]);
    CHECK(after[1] == before[1]);
    // MPI's own pools may still grow a little.
    CHECK(after[2] - before[2] < 100'000);
  };
  check_repeats(1000, [](int) { const Scene scene(impatient_world()); });
  Scene scene(impatient_world());
  check_repeats(10'000, [&](int i) { entry_points()[i % entry_points().size()].call(scene); });
}
