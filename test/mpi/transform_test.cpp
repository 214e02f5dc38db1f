#include "mpi/world.hpp"
#include "support/allocations.hpp"

using namespace test;

namespace {

std::vector<ts::TransformOptions> all_splits(const ts::TransformOptions& options, const std::array<int, 2>& shape,
                                             const ts::Grid& grid, const ts::Spectrum& spectrum) {
  std::vector<ts::TransformOptions> splits(3, options);
  splits[1].split = ts::Split::balanced;
  splits[2].latitudes = lopsided(grid.rings(), shape[0]);
  splits[2].longitudes = lopsided(grid.longest_ring(), shape[1]);
  splits[2].degrees = lopsided(spectrum.truncation() + 1, shape[0]);
  splits[2].orders = lopsided(spectrum.max_order() + 1, shape[1]);
  return splits;
}

void check_all_meshes(const ts::Grid& grid, const ts::Spectrum& spectrum, const std::vector<ts::Shape>& leadings,
                      const ts::TransformOptions& options = {}, const ts::GroupOptions& where = group_options()) {
  const ts::Group group = world(where);
  for (const auto& shape : mesh_shapes()) {
    const ts::Mesh mesh = mesh_of(shape, group);
    int split = 0;
    for (const ts::TransformOptions& choice : all_splits(options, shape, grid, spectrum)) {
      CAPTURE(shape, split++, to_string(grid), options.dtype);
      ts::RealSHT sht(mesh, grid, spectrum, choice);
      for (const ts::Shape& leading : leadings) check_serial_bits(sht, leading);
    }
  }
}

}  // namespace

RANKS_CASE("any field count gives the serial result on every mesh and split", "[transform]") {
  for (const DType dtype : both_precisions) {
    check_all_meshes(ts::Grid::lobatto(9, 16), ts::Spectrum::trapezoidal(7, 8), {{}, {0}, {5}, {73}, {2, 3}},
                     {.dtype = dtype});
  }
}

RANKS_CASE("NaN in padding, workspace and outputs changes nothing", "[transform]") {
  check_all_meshes(ts::Grid::gauss(13, 24), ts::Spectrum::triangular(10), {{3}});
}

RANKS_CASE("a rank that owns no rings or orders still gets the serial result", "[transform]") {
  check_all_meshes(ts::Grid::gauss(5, 5), ts::Spectrum::triangular(1), {{1}, {9}});
}

RANKS_CASE("columns that take different fields give the serial result", "[transform]") {
  for (const Index expected : {16, 96}) {
    check_all_meshes(ts::Grid::cell_centered(19, 23, {true, 11}), ts::Spectrum::trapezoidal(9, 6), {{1}, {11}, {98}},
                     {.dtype = DType::f32, .expected_fields = expected});
  }
}

RANKS_CASE("a grid with cut-off polar rings gives the serial result", "[transform]") {
  for (const DType dtype : both_precisions)
    check_all_meshes(ts::Grid::gauss(97, 194), ts::Spectrum::triangular(95), {{9}}, {.dtype = dtype, .threads = 1});
}

RANKS_CASE("messages cut at 1 KiB and chunks of one field give the serial result", "[transform]") {
  ts::GroupOptions where = group_options();
  where.max_message_bytes = 1024;
  check_all_meshes(ts::Grid::gauss(32, 64), ts::Spectrum::triangular(31), {{10}}, {}, where);
  where.check_calls = false;
  check_all_meshes(ts::Grid::gauss(16, 32), ts::Spectrum::triangular(20), {{7}},
                   {.mode = ts::AnalysisMode::quadrature, .workspace_limit = 0}, where);
}

RANKS_CASE("tables that are generated in pieces give the serial result", "[transform]") {
  for (const DType dtype : both_precisions) {
    check_all_meshes(ts::Grid::equiangular(61, 64), ts::Spectrum::triangular(30), {{3}},
                     {.dtype = dtype, .table_limit = 5000});
  }
}

RANKS_CASE("views with halos or an odd offset give the dense result, and inputs stay as they are", "[transform]") {
  ts::RealSHT sht(mesh_of(mesh_shapes().back()), ts::Grid::gauss(12, 16), ts::Spectrum::triangular(7),
                  {.dtype = DType::f32});
  const ts::Device device = sht.mesh().group().device();
  for (const Op op : {Op::analysis, Op::synthesis}) {
    const ts::Tensor input = block_of(whole_noise(sht, op, {3}), input_layout(sht, op), 0, device);
    const ts::Tensor kept = ts::Tensor::copy_of(input);
    const ts::Tensor expected = apply(sht, op, input);
    CHECK(same_bits(input, kept));
    for (const Index halo : {0, 2}) {
      const auto place = [&](ts::Tensor& store, const ts::Tensor& like) {
        const ts::Shape outer{3, like.shape()[1] + halo, like.shape()[2] + halo};
        store = filled(test::nan, {outer.elements() + 1}, like.dtype(), device);
        return ts::View(store.view().slice(0, 1, 1).data(), like.dtype(), outer, device)
            .slice(1, 0, like.shape()[1])
            .slice(2, halo, like.shape()[2]);
      };
      std::array<ts::Tensor, 2> stores;
      const ts::View in = place(stores[0], input);
      const ts::View out = place(stores[1], expected);
      ts::copy(input, in);
      run(sht, op, in, out);
      CHECK(matches_serial(out, expected));
    }
  }
}

RANKS_CASE("scatter cuts the blocks that the layout describes, and gather undoes it", "[transform]") {
  const ts::Grid grid = ts::Grid::gauss(7, 13);
  const ts::Spectrum spectrum = ts::Spectrum::trapezoidal(4, 6);
  const int root = world_size() - 1;
  for (const auto& shape : mesh_shapes()) {
    const ts::Mesh mesh = mesh_of(shape);
    const ts::Device device = mesh.group().device();
    for (const ts::TransformOptions& options : all_splits({}, shape, grid, spectrum)) {
      const ts::RealSHT sht(mesh, grid, spectrum, options);
      for (const Op op : {Op::analysis, Op::synthesis}) {
        const ts::Layout& layout = input_layout(sht, op);
        const ts::Tensor given = whole_noise(sht, op, {2, 3});
        ts::Tensor clean = ts::Tensor::copy_of(given);
        for (Index l = 0; op == Op::synthesis && l <= 4; ++l) fill(clean.view().select(2, l).slice(2, l + 1, 6 - l), 0);
        ts::Tensor block = filled(test::nan, ts::Shape{2, 3}.concat(layout.block().stored), given.dtype(), device);
        scatter(mesh, layout, world_rank() == root ? ts::Tensor::copy_of(given, device) : ts::Tensor(), block, root);
        CHECK(same_bits(block, block_of(clean, layout, 0, {})));
        ts::Tensor whole =
            world_rank() == root ? filled(test::nan, given.shape(), given.dtype(), device) : ts::Tensor();
        gather(mesh, layout, block_of(given, layout, test::nan, device), whole, root);
        if (world_rank() == root) CHECK(same_bits(whole, clean));
      }
    }
  }
}

RANKS_CASE("transforms share no state, on one communicator or on its halves", "[transform]") {
  const ts::Grid grid = ts::Grid::gauss(32, 64);
  const auto check_pair = [&](const std::function<ts::Group()>& open) {
    // The group and the mesh are gone before the transforms are used.
    const auto make = [&](const ts::Spectrum& spectrum) {
      return std::make_unique<ts::RealSHT>(ts::Mesh(open(), {{"h"}, {"w", 1}}), grid, spectrum);
    };
    auto first = make(ts::Spectrum::triangular(31));
    const auto second = make(ts::Spectrum::triangular(15, {ts::Normalization::schmidt}));
    check_serial_bits(*first, {2});
    first.reset();
    check_serial_bits(*second, {2});
  };
  check_pair([] { return world(); });
  if (!launcher().is_mpi()) return check_pair([] { return world().split(world_rank() % 2); });
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, 0, &half);
  check_pair([&] { return ts::from_mpi(half, group_options()); });
  MPI_Comm_free(&half);
}

RANKS_CASE("a rank's tables and workspace fall as ranks are added, and later calls allocate nothing", "[memory]") {
  const ts::Grid grid = ts::Grid::gauss(512, 1024);
  const ts::Spectrum spectrum = ts::Spectrum::triangular(511);
  const ts::MemoryUse alone = ts::RealSHT(grid, spectrum, {.dtype = DType::f32, .threads = 1}).memory_use(8);
  ts::RealSHT sht(mesh_of({2, world_size() / 2}), grid, spectrum, {.dtype = DType::f32, .threads = 1});
  CHECK(sht.memory_use(8).tables < 2 * alone.tables / world_size());
  CHECK(sht.memory_use(8).workspace < 5 * alone.workspace / (2 * Index{world_size()}));
  ts::Tensor x = sht.make_grid({9});
  ts::Tensor a = sht.make_coefficients({9});
  sht.analysis(x, a);
  const std::size_t before = allocation_count();
  sht.synthesis(a, x);
  sht.analysis(x.view().slice(0, 0, 3), a.view().slice(0, 0, 3));
  const std::size_t later = allocation_count() - before;
  CHECK(later == 0);
}

RANKS_CASE("the butterfly gives the serial bits, also where its limit leaves some orders direct", "[transform]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    for (const Index limit : {Index{5} << 20, Index{1} << 30}) {
      const ts::TransformOptions options{
          .dtype = DType::f32, .threads = 1, .table_limit = limit, .legendre = ts::LegendreMethod::butterfly};
      ts::RealSHT sht(mesh, ts::Grid::gauss(1200, 12), ts::Spectrum::trapezoidal(1199, 5), options);
      check_serial_bits(sht, {33});
    }
  });
}

RANKS_CASE("ranks that disagree on the butterfly fail together", "[two]") {
  const auto make = [](const ts::TransformOptions& options) {
    return ts::RealSHT(mesh_of({2, 1}), ts::Grid::gauss(8, 16), ts::Spectrum::triangular(7), options);
  };
  CHECK_REFUSED_TOGETHER(make({.legendre = static_cast<ts::LegendreMethod>(world_rank())}), ranks_disagree, "legendre");
  CHECK_REFUSED_TOGETHER(make({.table_limit = world_rank(), .legendre = ts::LegendreMethod::butterfly}), ranks_disagree,
                         "table_limit");
}
