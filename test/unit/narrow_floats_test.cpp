#include <bit>
#include <cmath>

#include "support/arrays.hpp"
#include "support/catch.hpp"

namespace {

/// The value of a pattern without its sign, by the format's definition. Infinity's is that of the next power of two.
double defined_value(int pattern, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = pattern >> fraction_bits;
  const double fraction = std::ldexp(pattern % (1 << fraction_bits), -fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
}

template <int FractionBits>
void check_every_pattern() {
  using Narrow = ts::NarrowFloat<FractionBits>;
  const auto pattern_of = [](auto value) -> int { return std::bit_cast<std::uint16_t>(Narrow(value)); };
  const auto value_of = [](int pattern) -> float { return std::bit_cast<Narrow>(static_cast<std::uint16_t>(pattern)); };
  constexpr int sign = 0x8000;
  constexpr int infinity = sign - (1 << FractionBits);
  std::vector<int> wrong;
  for (int pattern = 0; pattern < infinity; ++pattern) {
    const double value = defined_value(pattern, FractionBits);
    const double tie = (value + defined_value(pattern + 1, FractionBits)) / 2;
    const auto rounds = [&]<class Wide>(Wide middle) {
      return pattern_of(middle) == pattern + pattern % 2 && pattern_of(std::nextafter(middle, Wide{0})) == pattern &&
             pattern_of(std::nextafter(-middle, -std::numeric_limits<Wide>::max())) == sign + pattern + 1;
    };
    const bool is_kept = value_of(pattern) == value && value_of(sign + pattern) == -value;
    if (!is_kept || pattern_of(value) != pattern || !rounds(tie) || !rounds(static_cast<float>(tie)))
      wrong.push_back(pattern);
  }
  for (int pattern = infinity + 1; pattern < sign; ++pattern) {
    if (!std::isnan(value_of(pattern))) wrong.push_back(pattern);
  }
  CHECK(wrong.empty());
  CHECK(value_of(sign + infinity) == -HUGE_VALF);
  CHECK(pattern_of(HUGE_VALF) == infinity);
  CHECK(pattern_of(-1e300) == sign + infinity);
  CHECK(pattern_of(-1e-300) == sign);
  CHECK(std::isnan(value_of(pattern_of(test::nan))));
  CHECK(std::isnan(value_of(pattern_of(std::bit_cast<float>(0x7f800001)))));
}

}  // namespace

TEST_CASE("narrow floats hold every value of their format, and round once, with ties to even", "[answers]") {
  check_every_pattern<7>();
  check_every_pattern<10>();
}

TEST_CASE("a transform refuses narrow floats", "[contracts]") {
  for (const ts::DType dtype : {ts::DType::f16, ts::DType::bf16}) {
    CHECK_REFUSED(ts::RealSHT(ts::Grid::gauss(4, 8), ts::Spectrum::triangular(3), {.dtype = dtype}), dtype_mismatch,
                  "must be f32 or f64");
    ts::RealSHT sht(ts::Grid::gauss(4, 8), ts::Spectrum::triangular(3), {.dtype = ts::DType::f32});
    ts::Tensor coefficients({4, 4}, ts::DType::c64);
    CHECK_REFUSED(sht.analysis(ts::Tensor({4, 8}, dtype), coefficients), dtype_mismatch, name(dtype));
  }
}
