#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "tesseral/tesseral.hpp"

namespace ts = tesseral;

namespace test {

using ts::DType;
using ts::Index;
using Numbers = std::vector<double>;

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// The real numbers of a view on any device, row-major. A complex element is two of them.
Numbers numbers(const ts::ConstView& view);
ts::Tensor tensor(const Numbers& values, const ts::Shape& shape, DType dtype = DType::f64, ts::Device device = {});
ts::Tensor filled(double value, const ts::Shape& shape, DType dtype = DType::f64, ts::Device device = {});
/// Normally distributed, and the same for the same seed.
ts::Tensor noise(const ts::Shape& shape, DType dtype, std::uint64_t seed, ts::Device device = {});
void fill(const ts::View& view, double value);

/// Relative L2. NaN if either side has one, and infinite if the sizes differ.
double relative_error(const Numbers& actual, const Numbers& expected);
double largest_difference(const Numbers& actual, const Numbers& expected);
bool same_bits(const ts::ConstView& a, const ts::ConstView& b);
double dot(const Numbers& a, const Numbers& b);

/// What a call threw.
struct Outcome {
  ts::Status status = ts::Status::ok;
  std::string message;

  /// Whether it has that status, and a message with all these parts.
  bool is(ts::Status expected, const std::vector<std::string>& parts = {}) const;
};

Outcome outcome_of(const std::function<void()>& call);

}  // namespace test

/// Checks that `call` throws that Status, with a message that holds all the remaining arguments.
#define CHECK_REFUSED(call, status_name, ...)                              \
  do {                                                                     \
    const test::Outcome outcome = test::outcome_of([&] { (void)(call); }); \
    INFO(ts::name(outcome.status) << ": " << outcome.message);             \
    CHECK(outcome.is(ts::Status::status_name, {__VA_ARGS__}));             \
  } while (false)
