#include "support/arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>

namespace test {
namespace {

Index reals_in(const ts::Shape& shape, DType dtype) {
  return shape.elements() * (dtype == DType::c64 || dtype == DType::c128 ? 2 : 1);
}

template <class Visit>
void with_reals(ts::Tensor& host, const Visit& visit) {
  const auto count = static_cast<std::size_t>(reals_in(host.shape(), host.dtype()));
  void* data = host.view().data();
  if (host.dtype() == DType::i64) return visit(std::span(static_cast<std::int64_t*>(data), count));
  if (host.dtype() == DType::f16) return visit(std::span(static_cast<ts::Float16*>(data), count));
  if (host.dtype() == DType::bf16) return visit(std::span(static_cast<ts::BFloat16*>(data), count));
  if (host.dtype() == DType::f32 || host.dtype() == DType::c64)
    return visit(std::span(static_cast<float*>(data), count));
  visit(std::span(static_cast<double*>(data), count));
}

}  // namespace

Numbers numbers(const ts::ConstView& view) {
  ts::Tensor host = ts::Tensor::copy_of(view);
  Numbers values;
  with_reals(host, [&](auto reals) { values.assign(reals.begin(), reals.end()); });
  return values;
}

ts::Tensor tensor(const Numbers& values, const ts::Shape& shape, DType dtype, ts::Device device) {
  if (std::ssize(values) != reals_in(shape, dtype))
    throw std::logic_error("the values do not fill " + to_string(shape));
  ts::Tensor host(shape, dtype);
  with_reals(host, [&]<class T>(std::span<T> reals) {
    std::ranges::transform(values, reals.begin(), [](double value) { return static_cast<T>(value); });
  });
  return device.is_cpu() ? std::move(host) : ts::Tensor::copy_of(host, device);
}

ts::Tensor filled(double value, const ts::Shape& shape, DType dtype, ts::Device device) {
  return tensor(Numbers(reals_in(shape, dtype), value), shape, dtype, device);
}

ts::Tensor noise(const ts::Shape& shape, DType dtype, std::uint64_t seed, ts::Device device) {
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  Numbers values(reals_in(shape, dtype));
  for (double& value : values) value = normal(engine);
  return tensor(values, shape, dtype, device);
}

void fill(const ts::View& view, double value) { ts::copy(filled(value, view.shape(), view.dtype()), view); }

double relative_error(const Numbers& actual, const Numbers& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  Numbers difference(actual.size());
  std::ranges::transform(actual, expected, difference.begin(), std::minus<>());
  const double error = dot(difference, difference);
  return error == 0 ? 0 : std::sqrt(error / dot(expected, expected));
}

double largest_difference(const Numbers& actual, const Numbers& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i] - expected[i])) return nan;
    largest = std::max(largest, std::abs(actual[i] - expected[i]));
  }
  return largest;
}

bool same_bits(const ts::ConstView& a, const ts::ConstView& b) {
  if (a.shape() != b.shape() || a.dtype() != b.dtype()) return false;
  return std::memcmp(ts::Tensor::copy_of(a).view().data(), ts::Tensor::copy_of(b).view().data(),
                     a.shape().elements() * size_of(a.dtype())) == 0;
}

double dot(const Numbers& a, const Numbers& b) {
  long double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += static_cast<long double>(a[i]) * b.at(i);
  return static_cast<double>(sum);
}

bool Outcome::is(ts::Status expected, const std::vector<std::string>& parts) const {
  return status == expected && std::ranges::all_of(parts, [this](const std::string& part) {
           return message.find(part) != std::string::npos;
         });
}

Outcome outcome_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const ts::Error& error) {
    return {error.status(), error.what()};
  }
  return {};
}

}  // namespace test
