#include "support/transforms.hpp"

#include <numbers>

#include "support/catch.hpp"

namespace test {

ts::GridKind kind_named(const std::string& wanted) {
  return *std::ranges::find_if(all_kinds, [&](ts::GridKind kind) { return wanted == name(kind); });
}

const ts::Layout& input_layout(const ts::Transform& sht, Op op) {
  return to_grid(op) ? sht.coefficient_layout() : sht.grid_layout();
}
const ts::Layout& output_layout(const ts::Transform& sht, Op op) {
  return to_grid(op) ? sht.grid_layout() : sht.coefficient_layout();
}
DType input_dtype(const ts::Transform& sht, Op op) { return to_grid(op) ? complex_of(sht.dtype()) : sht.dtype(); }
DType output_dtype(const ts::Transform& sht, Op op) { return to_grid(op) ? sht.dtype() : complex_of(sht.dtype()); }

void run(ts::RealSHT& sht, Op op, const ts::ConstView& input, const ts::View& output, const ts::Execution& execution) {
  constexpr std::array members{&ts::RealSHT::analysis, &ts::RealSHT::adjoint_analysis, &ts::RealSHT::synthesis,
                               &ts::RealSHT::adjoint_synthesis};
  (sht.*members.at(static_cast<std::size_t>(op)))(input, output, execution);
}

void run(ts::VectorSHT& sht, Op op, const ts::ConstView& input, const ts::View& output,
         const ts::Execution& execution) {
  constexpr std::array members{&ts::VectorSHT::analysis, &ts::VectorSHT::adjoint_analysis, &ts::VectorSHT::synthesis,
                               &ts::VectorSHT::adjoint_synthesis};
  (sht.*members.at(static_cast<std::size_t>(op)))(input.select(0, 0), input.select(0, 1), output.select(0, 0),
                                                  output.select(0, 1), execution);
}

template <class Sht>
ts::Tensor apply(Sht& sht, Op op, const ts::ConstView& input, Index levels) {
  const ts::Device device = sht.mesh().group().device();
  ts::Shape leading = input.shape().first(input.ndim() - input_layout(sht, op).block().stored.size());
  if (levels > 0) leading[-1] = output_layout(sht, op).levels(levels).count[0];
  ts::Tensor output = filled(nan, leading.concat(output_layout(sht, op).block().stored), output_dtype(sht, op), device);
  if (input.device().kind() == device.kind()) {
    run(sht, op, input, output);
  } else {
    run(sht, op, ts::Tensor::copy_of(input, device), output);
  }
  return output;
}

template ts::Tensor apply(ts::RealSHT&, Op, const ts::ConstView&, Index);
template ts::Tensor apply(ts::VectorSHT&, Op, const ts::ConstView&, Index);

ts::Tensor whole_noise(const ts::Transform& sht, Op op, const ts::Shape& leading, std::uint64_t seed) {
  return noise(leading.concat(input_layout(sht, op).global_shape()), input_dtype(sht, op), seed);
}

reference::DirectSums direct_sums(const ts::Transform& sht, bool winds) {
  const ts::Grid& grid = sht.grid();
  reference::Setup setup;
  setup.kind = name(grid.kind());
  for (Index ring = 0; ring < grid.rings(); ++ring) setup.ring_lengths.push_back(grid.ring_length(ring));
  const bool regular = grid.kind() == ts::GridKind::equiangular || grid.kind() == ts::GridKind::cell_centered;
  setup.interpolates =
      regular && sht.options().mode == ts::AnalysisMode::exact && sht.spectrum().truncation() > (grid.rings() - 1) / 2;
  setup.winds = winds;
  const bool is_irfft = sht.options().short_rings == ts::ShortRings::irfft;
  setup.drops_past_nyquist = is_irfft || sht.options().short_rings == ts::ShortRings::nyquist;
  setup.halves_nyquist = is_irfft && grid.is_reduced();
  setup.radius = sht.options().radius;
  setup.south_first = sht.grid().options().south_first;
  setup.first_longitude = sht.grid().options().first_longitude;
  setup.nested = grid.is_nested();
  if (grid.kind() == ts::GridKind::custom) {
    setup.latitudes = grid.latitudes();
    setup.first_longitudes = grid.first_longitudes();
    setup.weights = grid.weights();
  }
  setup.truncation = sht.spectrum().truncation();
  setup.max_order = sht.spectrum().max_order();
  setup.normalization = name(sht.spectrum().options().normalization);
  setup.phase = sht.spectrum().options().phase;
  return reference::DirectSums(setup);
}

namespace {

Numbers direct_of(const ts::Transform& sht, bool winds, Op op, const ts::ConstView& input) {
  const reference::DirectSums sums = direct_sums(sht, winds);
  const auto which =
      op == Op::analysis || op == Op::adjoint_analysis ? reference::Operator::analysis : reference::Operator::synthesis;
  const Numbers all = numbers(input);
  const auto size = static_cast<std::size_t>(input_layout(sht, op).global_shape().elements() * (winds ? 2 : 1));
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

}  // namespace

Numbers direct(const ts::RealSHT& sht, Op op, const ts::ConstView& input) { return direct_of(sht, false, op, input); }

Numbers direct(const ts::VectorSHT& sht, Op op, const ts::ConstView& input) {
  const Numbers by_field = direct_of(sht, true, op, input.transposed(0, 1));
  const Index fields = input.shape()[1];
  return numbers(ts::ConstView(by_field.data(), {fields, 2, std::ssize(by_field) / (2 * fields)}).transposed(0, 1));
}

ts::Grid crooked_grid() {
  return ts::Grid::from_rings({-90, -71, -55, -40, -19.5, -3, 19.5, 33, 55, 64, 80},
                              {1, 8, 12, 16, 16, 16, 16, 15, 12, 9, 5}, {0, 10, 3, -20, 7, 7, 100.5, 0, 3, 400, 1});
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
