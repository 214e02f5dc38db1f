#include "cpu/gemm.hpp"

#include <sys/resource.h>

#include <vector>

#include "cpu/elementwise.hpp"
#include "support/arrays.hpp"
#include "support/catch.hpp"
#include "support/transforms.hpp"
#include "tesseral/info.hpp"

namespace {

/// A limit that nothing reaches, under which BLAS is not called.
class LimitedMappings {
 public:
  LimitedMappings() {
    getrlimit(RLIMIT_DATA, &old_);
    const rlimit limit{std::min<rlim_t>(old_.rlim_cur, rlim_t{1} << 60), old_.rlim_max};
    setrlimit(RLIMIT_DATA, &limit);
  }
  LimitedMappings(const LimitedMappings&) = delete;
  LimitedMappings& operator=(const LimitedMappings&) = delete;
  ~LimitedMappings() { setrlimit(RLIMIT_DATA, &old_); }

 private:
  rlimit old_{};
};

/// Small whole numbers, whose products are exact.
template <class T>
struct WholeMatrix {
  WholeMatrix(tesseral::Index rows, tesseral::Index columns, bool by_column)
      : values(rows * columns),
        view(values.data(), {rows, columns}, by_column ? tesseral::Shape{1, rows} : tesseral::Shape{columns, 1}) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(static_cast<int>(i * i % 11) - 5);
  }
  T& at(tesseral::Index row, tesseral::Index column) {
    return values[row * view.strides()[0] + column * view.strides()[1]];
  }

  std::vector<T> values;
  tesseral::View view;
};

template <class T>
void check_product(const tesseral::cpu::Gemm& gemm, const std::array<tesseral::Index, 3>& sides, int form) {
  const auto [rows, inner, columns] = sides;
  const bool accumulates = (form & 8) != 0;
  WholeMatrix<T> a(rows, inner, (form & 1) != 0);
  WholeMatrix<T> b(inner, columns, (form & 2) != 0);
  using Sum = tesseral::Accumulation<T>;
  WholeMatrix<Sum> c(rows, columns, (form & 4) != 0);
  WholeMatrix<Sum> expected(rows, columns, (form & 4) != 0);
  if (sizeof(T) == 2 && !gemm.takes_narrow(c.view, a.view.dtype())) return;
  for (tesseral::Index i = 0; i < rows * columns; ++i) {
    Sum& sum = expected.at(i / columns, i % columns);
    if (!accumulates) sum = 0;
    for (tesseral::Index k = 0; k < inner; ++k) sum += a.at(i / columns, k) * b.at(k, i % columns);
  }
  gemm.run(a.view, b.view, c.view, accumulates);
  CHECK((c.values == expected.values));
}

}  // namespace

TEST_CASE("the product that needs no BLAS takes every order of its matrices", "[kernels]") {
  const LimitedMappings limited;
  for (const std::string& instruction_set : tesseral::instruction_sets()) {
    tesseral::cpu::Gemm gemm(2, tesseral::cpu::find_kernels(instruction_set));
    gemm.prepare();
    for (const auto& sides : {std::array<tesseral::Index, 3>{1, 1, 1},
                              {7, 3, 1},
                              {1, 300, 70},
                              {8, 260, 1030},
                              {17, 2100, 67},
                              {70, 33, 1},
                              {53, 461, 70},
                              {19, 3, 530}}) {
      for (int form = 0; form < 16; ++form) {
        CAPTURE(instruction_set, sides, form);
        check_product<float>(gemm, sides, form);
        check_product<double>(gemm, sides, form);
        check_product<tesseral::BFloat16>(gemm, sides, form);
        check_product<tesseral::Float16>(gemm, sides, form);
      }
    }
  }
}

TEST_CASE("a convolution without BLAS gives what it gives with it", "[kernels]") {
  for (const int form : {0, 1, 2, 3}) {
    const ts::DType dtype = form < 2 ? ts::DType::f32 : ts::DType::f64;
    const ts::Tensor x = test::noise({600, 5, 10}, dtype, 1);
    const auto results = [&](const ts::GroupOptions& where) {
      const ts::RealSHT sht =
          test::serial(where, ts::Grid::gauss(5, 10), ts::Spectrum::triangular(4), {.dtype = dtype});
      const ts::SpectralConvolution convolution(sht, sht, 600, 146, {.groups = 2, .complex_weights = form % 2 == 1});
      const ts::Tensor weight = convolution.make_weight(ts::Init::xavier_normal(1));
      ts::Tensor y = sht.make_grid({146});
      ts::Tensor dx = sht.make_grid({600});
      ts::Tensor saved = convolution.make_saved();
      ts::Tensor gradient = convolution.make_weight(ts::Init::xavier_normal(2));
      convolution.forward(x, weight, y, saved);
      convolution.backward(saved, weight, y, gradient, dx, {.accumulate = true});
      return std::array{test::numbers(y), test::numbers(dx), test::numbers(gradient)};
    };
    const auto expected = results({.threads = 1});
    const LimitedMappings limited;
    for (const std::string& instruction_set : ts::instruction_sets()) {
      const auto found = results({.threads = 7, .instruction_set = instruction_set});
      for (std::size_t i = 0; i < found.size(); ++i)
        CHECK(test::relative_error(found[i], expected[i]) < test::bound(dtype));
    }
  }
}

TEST_CASE("a copy turns any order of dimensions into any other", "[kernels]") {
  for (const ts::DType dtype : {ts::DType::f32, ts::DType::f64, ts::DType::c64, ts::DType::c128}) {
    for (const ts::Shape& shape : {ts::Shape{3, 17, 70}, ts::Shape{2100, 2, 5}, ts::Shape{16, 1, 16}}) {
      const ts::Tensor source = test::noise(shape, dtype, 1);
      const test::Numbers values = test::numbers(source);
      const ts::Index parts = std::ssize(values) / shape.elements();
      test::Numbers turned;
      for (ts::Index i = 0; i < shape.elements(); ++i) {
        const ts::Index from = (i % shape[0] * shape[1] + i / shape[0] % shape[1]) * shape[2] + i / shape[0] / shape[1];
        turned.insert(turned.end(), &values[parts * from], &values[parts * from] + parts);
      }
      for (const std::string& instruction_set : ts::instruction_sets()) {
        ts::Tensor target({shape[2], shape[1], shape[0]}, dtype);
        ts::cpu::copy(2, ts::cpu::find_kernels(instruction_set), source.view().transposed(0, 2), target);
        CHECK(test::numbers(target) == turned);
      }
    }
  }
}
