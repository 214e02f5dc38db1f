#include <cmath>

#include "mpi/world.hpp"

using namespace test;

RANKS_CASE("transforms share the caller's workspace, and give the results of their own", "[weather]") {
  for (const bool lends : {false, true}) {
    ts::GroupOptions options = group_options();
    options.lend_arrays = lends;
    const ts::Mesh mesh = mesh_of(mesh_shapes().front(), world(options));
    const ts::Device device = mesh.group().device();
    ts::RealSHT resampled(mesh, ts::Grid::equiangular(13, 24), ts::Spectrum::triangular(11));
    ts::RealSHT fitted(mesh, ts::Grid::healpix(2), ts::Spectrum::triangular(4));
    const Index bytes = std::max(resampled.memory_use(3).workspace, fitted.memory_use(3).workspace);
    ts::Tensor workspace = filled(test::nan, {bytes / 8 + 1}, DType::f64, device);
    const ts::Execution common{.workspace = workspace.view().data(), .workspace_bytes = bytes};
    for (ts::RealSHT* sht : {&resampled, &fitted}) {
      const ts::Tensor fields = noise(sht->make_grid({3}).shape(), DType::f64, world_rank(), device);
      ts::Tensor found = sht->make_coefficients({3});
      sht->analysis(fields, found, common);
      CHECK(same_bits(found, apply(*sht, Op::analysis, fields)));
    }
    const Numbers left = numbers(workspace);
    CHECK(std::isnan(left.back()));
    // The CPU keeps only messages there, which nothing but MPI with lend_arrays may borrow.
    const bool is_lent = world_size() == 1 || (lends && mesh.group().transport() == ts::TransportKind::mpi);
    if (device.is_cpu()) CHECK(is_lent != std::ranges::all_of(left, [](double value) { return std::isnan(value); }));

    const ts::Tensor fields = resampled.make_grid({3});
    ts::Tensor found = resampled.make_coefficients({3});
    const auto analyze_in = [&](void* memory, Index size) {
      const ts::Execution given{.workspace = memory, .workspace_bytes = size};
      resampled.analysis(fields, found, world_rank() == 0 ? given : ts::Execution());
    };
    CHECK_REFUSED_TOGETHER(analyze_in(common.workspace, 64), invalid_argument, "workspace_bytes is 64", "needs");
    CHECK_REFUSED_TOGETHER(analyze_in(workspace.view().slice(0, 1, 1).data(), bytes), invalid_argument, "misaligned");
    CHECK_REFUSED_TOGETHER(analyze_in(found.view().data(), bytes), overlap, "workspace shares");
  }
}
