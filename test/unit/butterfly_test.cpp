#include "support/catch.hpp"
#include "support/steps.hpp"

using namespace test;

namespace {

constexpr auto butterfly = ts::LegendreMethod::butterfly;

/// Holds the first and last of 29 fields against the direct sums in long double. Few orders keep those short.
/// The butterfly is only taken where it is faster, which needs that many fields and degrees.
template <class Sht>
void check_against_direct_sums(const ts::Grid& grid, Index truncation, DType dtype) {
  const ts::Spectrum spectrum = ts::Spectrum::trapezoidal(truncation, 2);
  const ts::TransformOptions plain{.dtype = dtype, .mode = ts::AnalysisMode::quadrature, .radius = 1};
  ts::TransformOptions folded = plain;
  folded.legendre = butterfly;
  const Sht alone(grid, spectrum, plain);
  const int field_dim = std::is_same_v<Sht, ts::VectorSHT> ? 1 : 0;
  for (const Op op : all_ops) {
    const ts::Tensor input = whole_noise(alone, op, leading_of<Sht>({29}));
    const std::array expected{direct(alone, op, input.view().slice(field_dim, 0, 1)),
                              direct(alone, op, input.view().slice(field_dim, 28, 1))};
    for_each_target([&](const ts::GroupOptions& where) {
      CAPTURE(to_string(grid), dtype, op, field_dim);
      Sht sht = serial<Sht>(where, grid, spectrum, folded);
      const ts::Tensor output = apply(sht, op, input);
      CHECK(relative_error(numbers(output.view().slice(field_dim, 0, 1)), expected[0]) <= bound(dtype));
      CHECK(relative_error(numbers(output.view().slice(field_dim, 28, 1)), expected[1]) <= bound(dtype));
      // The option must have changed the sums, or this would only test the direct ones.
      Sht unfolded = serial<Sht>(where, grid, spectrum, plain);
      if (where.device.is_cpu()) CHECK(!same_bits(output, apply(unfolded, op, input)));
    });
  }
}

Index table_bytes(const ts::TransformOptions& options) {
  return ts::RealSHT(ts::Grid::gauss(1400, 64), ts::Spectrum::trapezoidal(1399, 15), options).memory_use(8).tables;
}

}  // namespace

TEST_CASE("the butterfly keeps the promised accuracy", "[large]") {
  for (const DType dtype : both_precisions) {
    check_against_direct_sums<ts::RealSHT>(ts::Grid::gauss(1400, 8), 1399, dtype);
    check_against_direct_sums<ts::RealSHT>(ts::Grid::equiangular(2001, 7, {true, 7}), 1200, dtype);
    check_against_direct_sums<ts::VectorSHT>(ts::Grid::lobatto(1501, 6), 1450, dtype);
  }
}

TEST_CASE("a step by the butterfly equals the direct one on a reduced grid", "[large]") {
  std::vector<Index> lengths(1400);
  for (Index ring = 0; ring < 700; ++ring) lengths[ring] = lengths[1399 - ring] = 4 + ring / 25;
  const ts::Grid grid = ts::Grid::reduced_gauss(lengths);
  const std::vector<SetShape> shapes{{true, {2}, true}, {false, {27}, true}};
  for (const DType dtype : both_precisions) {
    ts::ModelSHT plain(grid, ts::Spectrum::trapezoidal(1399, 13),
                       {.dtype = dtype, .mode = ts::AnalysisMode::quadrature, .radius = 1});
    ts::ModelSHT folded(grid, plain.spectrum(),
                        {.dtype = dtype, .mode = ts::AnalysisMode::quadrature, .radius = 1, .legendre = butterfly});
    CHECK(folded.memory_use(1).tables > plain.memory_use(1).tables);
    for (const Op op : {Op::analysis, Op::synthesis}) {
      const std::vector<SetFields> expected = whole_step(plain, op, shapes);
      const std::vector<SetFields> found = whole_step(folded, op, shapes);
      const std::string changed = shapes[1].outputs(op).front();
      CHECK(!same_bits(found[1].at(changed), expected[1].at(changed)));
      for (std::size_t set = 0; set < shapes.size(); ++set) {
        for (const std::string& name : shapes[set].outputs(op)) {
          CAPTURE(dtype, op, name);
          CHECK(relative_error(numbers(found[set].at(name)), numbers(expected[set].at(name))) <= bound(dtype));
        }
      }
    }
  }
}

TEST_CASE("the butterfly leaves few fields and low truncations to the direct sums", "[butterfly]") {
  for (const auto& [rings, fields] : {std::pair<Index, Index>{1400, 1}, {200, 8}}) {
    const ts::Spectrum spectrum = ts::Spectrum::trapezoidal(rings - 1, 3);
    ts::RealSHT plain(ts::Grid::gauss(rings, 8), spectrum);
    ts::RealSHT folded(plain.grid(), spectrum, {.legendre = butterfly});
    const ts::Tensor input = whole_noise(plain, Op::synthesis, {fields});
    CHECK(same_bits(apply(folded, Op::synthesis, input), apply(plain, Op::synthesis, input)));
  }
}

TEST_CASE("stored tables are counted, and stay within their limit", "[butterfly]") {
  for (const DType dtype : both_precisions) {
    const Index none = table_bytes({.dtype = dtype, .table_limit = 0});
    const Index all = table_bytes({.dtype = dtype, .legendre = butterfly}) - none;
    CHECK(all > 5'000'000);
    CHECK(table_bytes({.dtype = dtype, .table_limit = 0, .legendre = butterfly}) == none);
    for (const Index limit : {all / 5, all / 2}) {
      const Index used = table_bytes({.dtype = dtype, .threads = 1, .table_limit = limit, .legendre = butterfly}) -
                         table_bytes({.dtype = dtype, .threads = 1, .table_limit = 0});
      CAPTURE(dtype, limit);
      CHECK(used <= limit);
      CHECK(used >= limit / 2);
    }
  }
}

TEST_CASE("small problems have the same results with and without stored functions", "[butterfly]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const DType dtype : both_precisions) {
      for (const Index rings : {1, 2, 7, 33, 100}) {
        const ts::Grid grid = ts::Grid::gauss(rings, 2 * rings);
        ts::RealSHT stored = serial(where, grid, ts::Spectrum::triangular(rings - 1), {.dtype = dtype});
        ts::RealSHT made = serial(where, grid, stored.spectrum(), {.dtype = dtype, .table_limit = 0});
        for (const Op op : all_ops) {
          for (const Index fields : {1, 2, 3, 13}) {
            CAPTURE(dtype, rings, op, fields);
            const ts::Tensor input = whole_noise(stored, op, {fields});
            CHECK(relative_error(numbers(apply(stored, op, input)), numbers(apply(made, op, input))) <= bound(dtype));
          }
        }
      }
    }
  });
}
