#include "support/transforms.hpp"

#include <numbers>

#include "support/catch.hpp"

namespace test {

const ts::Layout& input_layout(const ts::RealSHT& sht, Op op) {
  return to_grid(op) ? sht.coefficient_layout() : sht.grid_layout();
}
const ts::Layout& output_layout(const ts::RealSHT& sht, Op op) {
  return to_grid(op) ? sht.grid_layout() : sht.coefficient_layout();
}
DType input_dtype(const ts::RealSHT& sht, Op op) { return to_grid(op) ? complex_of(sht.dtype()) : sht.dtype(); }
DType output_dtype(const ts::RealSHT& sht, Op op) { return to_grid(op) ? sht.dtype() : complex_of(sht.dtype()); }

ts::RealSHT serial(const ts::GroupOptions& where, const ts::Grid& grid, const ts::Spectrum& spectrum,
                   const ts::TransformOptions& options) {
  return {ts::Mesh(ts::Group::self(where), {{"h", 1}, {"w", 1}}), grid, spectrum, options};
}

void run(ts::RealSHT& sht, Op op, const ts::ConstView& input, const ts::View& output, const ts::Execution& execution) {
  constexpr std::array members{&ts::RealSHT::analysis, &ts::RealSHT::adjoint_analysis, &ts::RealSHT::synthesis,
                               &ts::RealSHT::adjoint_synthesis};
  (sht.*members.at(static_cast<std::size_t>(op)))(input, output, execution);
}

ts::Tensor apply(ts::RealSHT& sht, Op op, const ts::ConstView& input) {
  const ts::Device device = sht.mesh().group().device();
  const ts::Shape shape = input.shape().first(input.ndim() - 2).concat(output_layout(sht, op).block().stored);
  ts::Tensor output = filled(nan, shape, output_dtype(sht, op), device);
  if (input.device().kind() == device.kind()) {
    run(sht, op, input, output);
  } else {
    run(sht, op, ts::Tensor::copy_of(input, device), output);
  }
  return output;
}

ts::Tensor whole_noise(const ts::RealSHT& sht, Op op, const ts::Shape& leading, std::uint64_t seed) {
  return noise(leading.concat(input_layout(sht, op).global_shape()), input_dtype(sht, op), seed);
}

reference::DirectSums direct_sums(const ts::RealSHT& sht) {
  reference::Setup setup{
      .kind = name(sht.grid().kind()), .nlat = sht.grid().rings(), .nlon = sht.grid().longest_ring()};
  setup.south_first = sht.grid().options().south_first;
  setup.first_longitude = sht.grid().options().first_longitude;
  setup.truncation = sht.spectrum().truncation();
  setup.max_order = sht.spectrum().max_order();
  setup.normalization = name(sht.spectrum().options().normalization);
  setup.phase = sht.spectrum().options().phase;
  return reference::DirectSums(setup);
}

Numbers direct(const ts::RealSHT& sht, Op op, const ts::ConstView& input) {
  const reference::DirectSums sums = direct_sums(sht);
  const auto which =
      op == Op::analysis || op == Op::adjoint_analysis ? reference::Operator::analysis : reference::Operator::synthesis;
  const Numbers all = numbers(input);
  const auto size = static_cast<std::size_t>(input_layout(sht, op).global_shape().elements());
  Numbers result;
  for (std::size_t first = 0; first < all.size(); first += to_grid(op) ? 2 * size : size) {
    if (to_grid(op)) {
      const Numbers points = sums.to_grid(which, {reinterpret_cast<const reference::Complex*>(&all[first]), size});
      result.insert(result.end(), points.begin(), points.end());
    } else {
      for (const reference::Complex value : sums.to_coefficients(which, {&all[first], size}))
        result.insert(result.end(), {value.real(), value.imag()});
    }
  }
  return result;
}

Numbers sampled(const ts::Grid& grid, const std::function<double(double, double)>& f) {
  constexpr double radian = std::numbers::pi / 180;
  Numbers values;
  Index ring = 0;
  for (const double latitude : grid.latitudes()) {
    for (const double longitude : grid.longitudes(ring++))
      values.push_back(f((90 - latitude) * radian, longitude * radian));
  }
  return values;
}

ts::Device test_device() {
  const char* chosen = std::getenv("TESSERAL_TEST_DEVICE");
  return chosen != nullptr && std::string(chosen) == "cuda" ? ts::Device::cuda() : ts::Device::cpu();
}

std::string fixture_path(const char* name) {
  const char* folder = std::getenv("TESSERAL_TEST_FIXTURES");
  return std::string(folder != nullptr ? folder : TESSERAL_FIXTURES) + "/" + name;
}

void for_each_target(const std::function<void(const ts::GroupOptions&)>& body) {
  if (!test_device().is_cpu()) return body({.device = test_device()});
  for (const std::string& target : ts::instruction_sets()) {
    CAPTURE(target);
    body({.threads = 1, .instruction_set = target});
  }
}

}  // namespace test
