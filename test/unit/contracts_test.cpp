#include <cfenv>
#include <cmath>
#include <thread>

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/transforms.hpp"

using namespace test;

namespace {

ts::RealSHT small(const ts::TransformOptions& options = {}) {
  return {ts::Grid::gauss(21, 40), ts::Spectrum::trapezoidal(18, 20), options};
}

/// The same numbers with the last dimension running backwards.
ts::View reversed(const ts::View& view) {
  ts::Shape strides = view.strides();
  strides[-1] = -strides[-1];
  return {view.slice(-1, view.shape()[-1] - 1, 1).data(), view.dtype(), view.shape(), strides};
}

}  // namespace

TEST_CASE("views with halos, swapped or reversed axes give the same bits and leave the rest alone", "[contracts]") {
  const std::vector<std::function<ts::View(ts::Tensor&, const ts::Shape&, DType)>> forms{
      [](ts::Tensor& store, const ts::Shape& s, DType dtype) {
        store = filled(7, {s[0], s[1] + 1, s[2] + 2, s[3] + 3}, dtype);
        return store.view().slice(1, 1, s[1]).slice(2, 1, s[2]).slice(3, 1, s[3]);
      },
      [](ts::Tensor& store, const ts::Shape& s, DType dtype) {
        store = filled(7, {s[3], s[2], s[1], s[0], 2}, dtype);
        return reversed(store.view().select(4, 1).transposed(0, 3).transposed(1, 2));
      }};
  for (const DType dtype : both_precisions) {
    ts::RealSHT sht = small({.dtype = dtype});
    for (const Op op : all_ops) {
      const ts::Tensor input = whole_noise(sht, op, {3, 3});
      const ts::Tensor expected = apply(sht, op, input);
      for (const auto& form : forms) {
        ts::Tensor input_store;
        ts::Tensor output_store;
        const ts::View in = form(input_store, input.shape(), input.dtype());
        const ts::View out = form(output_store, expected.shape(), expected.dtype());
        ts::copy(input, in);
        run(sht, op, in, out);
        CHECK(same_bits(out, expected));
        CHECK(same_bits(in, input));
        fill(out, 7);
        CHECK(same_bits(output_store, filled(7, output_store.shape(), output_store.dtype())));
      }
    }
  }
}

TEST_CASE("entries above the diagonal are ignored on input and zero on output", "[contracts]") {
  for (const DType dtype : both_precisions) {
    ts::RealSHT sht = small({.dtype = dtype});
    const ts::Tensor clean = apply(sht, Op::analysis, whole_noise(sht, Op::analysis, {9}));
    ts::Tensor dirty = ts::Tensor::copy_of(clean);
    for (Index l = 0; l <= 18; ++l) {
      const ts::View above = dirty.view().select(1, l).slice(1, l + 1, 20 - l);
      CHECK(same_bits(above, ts::Tensor(above.shape(), above.dtype())));
      fill(above, test::nan);
    }
    CHECK(same_bits(apply(sht, Op::synthesis, dirty), apply(sht, Op::synthesis, clean)));
  }
}

TEST_CASE("a NaN or a huge value in one field never changes another", "[independent]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const DType dtype : both_precisions) {
      ts::RealSHT sht = serial(where, ts::Grid::gauss(21, 39), ts::Spectrum::triangular(18), {.dtype = dtype});
      for (const Op op : all_ops) {
        ts::Tensor input = whole_noise(sht, op, {10});
        const ts::Tensor clean = apply(sht, op, input);
        fill(input.view().select(0, 2), test::nan);
        fill(input.view().select(0, 5), 3e38);
        fill(input.view().select(0, 8), HUGE_VAL);
        const ts::Tensor spoiled = apply(sht, op, input);
        for (const Index field : {0, 1, 3, 4, 6, 7, 9})
          CHECK(same_bits(spoiled.view().select(0, field), clean.view().select(0, field)));
      }
    }
  });
}

TEST_CASE("threads and the workspace limit never change a bit", "[contracts]") {
  const ts::Grid grid = ts::Grid::lobatto(65, 128);
  const ts::Spectrum spectrum = ts::Spectrum::triangular(63);
  for_each_target([&](const ts::GroupOptions& where) {
    for (const DType dtype : both_precisions) {
      ts::RealSHT plain = serial(where, grid, spectrum, {.dtype = dtype});
      for (const Index fields : {2, 7, 42}) {
        for (const Op op : {Op::analysis, Op::synthesis}) {
          const ts::Tensor input = whole_noise(plain, op, {fields});
          const ts::Tensor expected = apply(plain, op, input);
          for (const auto& [threads, limit] :
               {std::pair<int, Index>{3, 1 << 28}, {1, 0}, {2, 400'000}, {1, 1'500'000}}) {
            ts::RealSHT other =
                serial(where, grid, spectrum, {.dtype = dtype, .threads = threads, .workspace_limit = limit});
            CAPTURE(dtype, fields, op, threads, limit);
            CHECK(same_bits(apply(other, op, input), expected));
          }
        }
      }
    }
  });
}

TEST_CASE("the host's floating-point mode changes nothing and is kept", "[contracts]") {
  ts::RealSHT plain = small();
  const ts::Tensor input = whole_noise(plain, Op::analysis, {9});
  const ts::Tensor expected = apply(plain, Op::analysis, input);
  ts::Tensor output = plain.make_coefficients({9});
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  small({.threads = 2}).analysis(input, output);
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(rounding == FE_UPWARD);
  CHECK(raised == 0);
  CHECK(same_bits(output, expected));
}

TEST_CASE("the workspace is as reported, stops at its limit, and is reused", "[contracts]") {
  constexpr Index limit = 200'000;
  ts::RealSHT sht = small({.workspace_limit = limit});
  CHECK(sht.memory_use(0).workspace == 0);
  CHECK(sht.memory_use(1).workspace < sht.memory_use(8).workspace);
  CHECK(sht.memory_use(1'000'000).workspace <= limit);
  ts::Tensor grid = sht.make_grid({100});
  ts::Tensor coefficients = sht.make_coefficients({100});
  const std::size_t bytes = allocated_bytes();
  sht.analysis(grid, coefficients);
  const auto taken = static_cast<Index>(allocated_bytes() - bytes);
  CHECK(std::abs(taken - sht.memory_use(100).workspace) < 1000);
  const std::size_t calls = allocation_count();
  for (const Index fields : {100, 0, 1, 9, 37}) {
    sht.synthesis(coefficients.view().slice(0, 0, fields), grid.view().slice(0, 0, fields));
    sht.analysis(grid.view().slice(0, 0, fields), coefficients.view().slice(0, 0, fields));
  }
  const std::size_t later = allocation_count() - calls;
  CHECK(later == 0);
}

TEST_CASE("many fields with the latitude and the degree fastest have the bits of plain ones", "[contracts]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const DType dtype : both_precisions) {
      ts::RealSHT sht = serial(where, ts::Grid::gauss(27, 54), ts::Spectrum::trapezoidal(26, 28),
                               {.dtype = dtype, .mode = ts::AnalysisMode::quadrature});
      for (const Op op : {Op::analysis, Op::synthesis}) {
        const ts::Tensor input = whole_noise(sht, op, {41});
        const ts::Tensor expected = apply(sht, op, input);
        const auto turned = [](const ts::Tensor& like) {
          return filled(7, {41, like.shape()[2], like.shape()[1]}, like.dtype());
        };
        ts::Tensor given = turned(input);
        ts::Tensor found = turned(expected);
        ts::copy(input, given.view().transposed(1, 2));
        run(sht, op, given.view().transposed(1, 2), found.view().transposed(1, 2));
        CHECK(numbers(found.view().transposed(1, 2)) == numbers(expected));
      }
    }
  });
}

TEST_CASE("the reference case takes under 100 MB", "[contracts]") {
  for (const DType dtype : both_precisions) {
    const std::size_t before = allocated_bytes();
    const ts::RealSHT sht(ts::Grid::lobatto(721, 1440), ts::Spectrum::trapezoidal(719, 720),
                          {.dtype = dtype, .threads = 1});
    const auto built = static_cast<Index>(allocated_bytes() - before);
    CHECK(sht.memory_use(8).tables <= built);
    CHECK(built + sht.memory_use(8).workspace < 100'000'000);
  }
}

TEST_CASE("two threads can each build and use a transform", "[contracts]") {
  const auto work = [](ts::Tensor& result) {
    ts::RealSHT sht = small();
    result = apply(sht, Op::analysis, whole_noise(sht, Op::analysis, {9}));
  };
  std::array<ts::Tensor, 3> results;
  work(results[0]);
  std::thread other(work, std::ref(results[1]));
  work(results[2]);
  other.join();
  CHECK(same_bits(results[1], results[0]));
  CHECK(same_bits(results[2], results[0]));
}

TEST_CASE("bad views are refused by name, and the transform still works", "[contracts]") {
  ts::RealSHT sht = small();
  ts::Tensor x = whole_noise(sht, Op::analysis, {2});
  ts::Tensor a = apply(sht, Op::analysis, x);
  const ts::Tensor expected = ts::Tensor::copy_of(a);
  auto* data = x.data<double>();
  CHECK_REFUSED(sht.analysis(x.view().slice(1, 0, 20), a), shape_mismatch, "analysis: grid", "[2, 20, 40]", "[21, 40]");
  CHECK_REFUSED(sht.analysis(x, a.view().slice(0, 0, 1)), shape_mismatch, "coefficients", "[1, 19, 21]", "[2, 19, 21]");
  CHECK_REFUSED(sht.analysis(ts::Tensor(x.shape(), DType::f32), a), dtype_mismatch, "grid", "f32", "f64");
  CHECK_REFUSED(sht.synthesis(x, a), dtype_mismatch, "grid", "c128");
  CHECK_REFUSED(sht.analysis({}, a), invalid_argument, "grid", "empty");
  CHECK_REFUSED(sht.analysis({nullptr, DType::f64, x.shape()}, a), invalid_argument, "null");
  CHECK_REFUSED(sht.analysis({reinterpret_cast<char*>(data) + 1, DType::f64, x.shape()}, a), invalid_argument,
                "misaligned");
  CHECK_REFUSED(sht.analysis({data, x.shape(), ts::Device::cuda()}, a), device_mismatch, "grid is on cuda");
  CHECK_REFUSED(sht.analysis({data, {-2, 21, 40}}, a), invalid_argument, "negative");
  CHECK_REFUSED(sht.analysis({data, {Index{1} << 60, 21, 40}}, a), limit_exceeded, "grid");
  CHECK_REFUSED(sht.analysis({data, x.shape(), ts::Shape{40, 1}}, a), invalid_argument, "one stride");
  CHECK_REFUSED(sht.synthesis(a, {data, x.shape(), {0, 40, 1}}), overlap, "grid", "repeat");
  CHECK_REFUSED(sht.analysis(x, {data, DType::c128, a.shape()}), overlap, "shares memory");
  CHECK(same_bits(a, expected));
  CHECK(same_bits(apply(sht, Op::analysis, x), expected));
}

TEST_CASE("a failed allocation is an error, and the next call works", "[contracts]") {
  ts::RealSHT sht = small();
  ts::Tensor x = whole_noise(sht, Op::analysis, {8});
  ts::Tensor a = sht.make_coefficients({8});
  {
    const AllocationLimit limit(20'000);
    CHECK_REFUSED(sht.analysis(x, a), out_of_memory, "cannot allocate");
    CHECK_REFUSED(small(), out_of_memory);
  }
  sht.analysis(x, a);
  CHECK(relative_error(numbers(a), direct(sht, Op::analysis, x)) <= 1e-12);
}

TEST_CASE("bad set-up is refused with the value and what would do", "[contracts]") {
  const ts::Spectrum t7 = ts::Spectrum::triangular(7);
  CHECK_REFUSED(ts::Grid::gauss(0, 8), invalid_argument, "nlat is 0", "from 1");
  CHECK_REFUSED(ts::Grid::lobatto(1, 8), invalid_argument, "nlat is 1", "from 2");
  CHECK_REFUSED(ts::Grid::gauss(32769, 8), limit_exceeded, "nlat is 32769", "32768");
  CHECK_REFUSED(ts::Grid::gauss(8, 65537), limit_exceeded, "nlon is 65537", "65536");
  CHECK_REFUSED(ts::Grid::gauss(8, 8, {.first_longitude = test::nan}), invalid_argument, "first_longitude");
  CHECK_REFUSED(ts::Spectrum::triangular(16384), limit_exceeded, "truncation is 16384", "16383");
  CHECK_REFUSED(ts::Spectrum::trapezoidal(5, -1), invalid_argument, "max_order is -1");
  CHECK_REFUSED(ts::RealSHT(ts::Grid::gauss(7, 16), t7), limit_exceeded, "truncation is 7", "reaches 6", "quadrature");
  CHECK_REFUSED(ts::RealSHT(ts::Grid::lobatto(8, 16), t7), limit_exceeded, "reaches 6");
  CHECK_REFUSED(ts::RealSHT(ts::Grid::cell_centered(7, 16), t7), limit_exceeded, "reaches 6");
  CHECK_REFUSED(ts::RealSHT(ts::Grid::gauss(8, 14), t7), limit_exceeded, "order is 7", "order 6", "quadrature");
  CHECK_REFUSED(small({.dtype = DType::c64}), dtype_mismatch, "c64", "f32 or f64");
  CHECK_REFUSED(small({.mode = static_cast<ts::AnalysisMode>(9)}), invalid_argument, "mode is 9", "exact, quadrature");
  CHECK_REFUSED(small({.latitudes = ts::Partition::from_counts({20})}), invalid_argument, "latitudes", "20", "21");
  CHECK_REFUSED(small({.threads = -1}), invalid_argument, "threads is -1");
  CHECK_REFUSED(ts::RealSHT(ts::Mesh(ts::Group::self(), {{"x", 1}}), ts::Grid::gauss(8, 16), t7), invalid_argument,
                "two");
  CHECK_REFUSED(ts::Group::self({.timeout = 0}), invalid_argument, "timeout is 0");
  CHECK_REFUSED(ts::Group::self({.instruction_set = "mmx"}), unavailable, "mmx", "portable");
}
