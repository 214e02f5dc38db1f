#include "mpi/world.hpp"

using namespace test;

RANKS_CASE("HEALPix and custom grids have the serial result on every mesh", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    const int ranks = mesh.group().size();
    const ts::Grid nested = ts::Grid::healpix(2, ts::PixelOrder::nested);
    std::vector<Index> faces(ranks);
    for (int face = 0; face < 12; ++face) faces[face * ranks / 12] += 4;
    for (const ts::Partition& points : {ts::Partition::from_counts(faces), lopsided(48, ranks)}) {
      ts::RealSHT fit(mesh, nested, ts::Spectrum::triangular(4), {.dtype = DType::f32, .points = points});
      check_serial_bits(fit, {5});
    }
    ts::VectorSHT winds(mesh, crooked_grid(), ts::Spectrum::triangular(8),
                        {.mode = ts::AnalysisMode::quadrature,
                         .layout = ts::SpectralLayout::packed_by_level,
                         .ownership = ts::Ownership::equal_regions,
                         .iterations = 2});
    check_serial_bits(winds, {3});
  });
}

RANKS_CASE("ranks that differ in a ring or in the pixels' order are told so", "[four]") {
  const ts::Mesh mesh = mesh_of({2, 2});
  const bool is_odd = world_rank() == 3;
  const ts::Spectrum spectrum = ts::Spectrum::triangular(1);
  CHECK_REFUSED_TOGETHER(ts::RealSHT(mesh, ts::Grid::from_rings({40, -40}, {4, 4}, {0, is_odd ? 1.0 : 0.0}), spectrum),
                         ranks_disagree, "the rings");
  CHECK_REFUSED_TOGETHER(
      ts::RealSHT(mesh, ts::Grid::healpix(2, is_odd ? ts::PixelOrder::nested : ts::PixelOrder::ring), spectrum),
      ranks_disagree, "nested");
}
