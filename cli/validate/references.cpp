#include "validate/references.hpp"

#include <set>

#include "arrays.hpp"
#include "operations.hpp"

namespace tesseral::cli {
namespace {

/// Whole coefficients as a packed triangle, or the reverse.
Tensor repacked(const Transform& sht, const ConstView& given, bool packs) {
  const Spectrum& spectrum = sht.spectrum();
  const Layout triangle = Layout::packed(spectrum, 1, 0);
  Tensor result(given.shape().first(2).concat(packs ? triangle.global_shape()
                                                    : Shape{spectrum.truncation() + 1, spectrum.max_order() + 1}),
                given.dtype());
  for (const OrderRun& run : triangle.orders()) {
    const auto order_of = [&](const auto& array, bool is_packed) {
      return is_packed ? array.slice(-1, run.offset, run.count)
                       : array.select(-1, run.order).slice(-1, run.order, run.count);
    };
    copy(order_of(given, !packs), order_of(result.view(), packs));
  }
  return result;
}

/// Both ends of [0, size), the next one in, and a few between.
std::set<Index> sample_of(Index size) {
  return {0, std::min<Index>(1, size - 1), size / 7, size / 3, size / 2, 4 * size / 5, size - 1};
}

}  // namespace

void distribute_coefficients(const Transform& sht, const ConstView& whole, const View& block) {
  const bool repacks = sht.coefficient_layout().is_packed() && whole.present();
  const Tensor packed = repacks ? repacked(sht, whole, true) : Tensor();
  distribute(sht.mesh(), sht.coefficient_layout(), repacks ? packed.view() : whole, block);
}

Tensor collect_coefficients(const Transform& sht, const ConstView& block, const Shape& leading) {
  Tensor whole = collect(sht.mesh(), sht.coefficient_layout(), block, leading);
  const bool repacks = sht.coefficient_layout().is_packed() && sht.mesh().group().rank() == 0;
  return repacks ? repacked(sht, whole, false) : std::move(whole);
}

Mesh serial_mesh(const Job& job) {
  return {Group::self({.threads = job.world().threads(), .instruction_set = job.world().instruction_set()}),
          {{"h", 1}, {"w", 1}}};
}

TransformOptions serial_options(TransformOptions options) {
  options.layout = SpectralLayout::rectangular;
  options.ownership = Ownership::blocks;
  return options;
}

bool expects_same_bits(const Job& job) {
  const std::string& own = job.world().instruction_set();
  const bool differs = job.from_root([&] { return own; }) != own;
  return ranks::maximum(differs ? 1 : 0) == 0 && job.world().device().is_cpu();
}

reference::DirectSums direct_sums_for(const Transform& sht, bool winds) {
  const Grid& grid = sht.grid();
  const Spectrum& spectrum = sht.spectrum();
  std::vector<Index> lengths(grid.rings());
  for (Index ring = 0; ring < grid.rings(); ++ring) lengths[ring] = grid.ring_length(ring);
  return reference::DirectSums({name(grid.kind()), lengths, grid.options().south_first, grid.options().first_longitude,
                                spectrum.truncation(), spectrum.max_order(), name(spectrum.options().normalization),
                                spectrum.options().phase,
                                needs_resampling(sht) && sht.options().mode == AnalysisMode::exact, winds,
                                sht.options().radius, false, grid.is_nested()});
}

void sample_rings(const reference::DirectSums& sums, reference::Operator which, const Grid& grid,
                  const ConstView& input, const ConstView& output, Samples& samples) {
  const std::vector<double> reals = reals_of(input);
  const std::span coefficients(reinterpret_cast<const reference::Complex*>(reals.data()), reals.size() / 2);
  const std::set<Index> rings = sample_of(grid.rings());
  const std::vector<double> direct = sums.rings(which, coefficients, {rings.begin(), rings.end()});
  auto next = direct.begin();
  for (Index component = 0; component < output.shape()[0]; ++component) {
    const std::vector<double> computed = reals_of(output.select(0, component));
    for (const Index ring : rings) {
      // The bound is on whole fields. A ring by a pole stands for itself alone, and each other one for a quarter of the
      // rest.
      const double weight =
          ring <= 1 || ring == grid.rings() - 1 ? std::min(1.0, 4 / static_cast<double>(grid.rings())) : 1;
      for (Index point = grid.ring_offset(ring); point < grid.ring_offset(ring + 1); ++point) {
        samples.direct.push_back(weight * *next++);
        samples.computed.push_back(weight * computed[sums.place(point)]);
      }
    }
  }
}

void sample_orders(const reference::DirectSums& sums, reference::Operator which, const Grid& /*grid*/,
                   const ConstView& input, const ConstView& output, Samples& samples) {
  const std::vector<double> field = reals_of(input);
  for (const Index order : sample_of(std::min(output.shape()[1], output.shape()[2]))) {
    for (const reference::Complex value : sums.order(which, field, order))
      samples.direct.insert(samples.direct.end(), {value.real(), value.imag()});
    for (const double value : reals_of(output.select(2, order))) samples.computed.push_back(value);
  }
}

}  // namespace tesseral::cli
