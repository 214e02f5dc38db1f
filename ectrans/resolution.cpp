#include "resolution.hpp"

#include "tesseral/real_sht.hpp"

namespace tesseral::ectrans {

std::pair<int, int> region_of(const Regions& regions, int rank) {
  int band = 0;
  while (rank >= regions.in_band[band]) rank -= regions.in_band[band++];
  return {band, rank};
}

Resolution::Resolution(const Machine& machine, Settings settings) : machine_(machine), settings_(std::move(settings)) {
  if (!settings_.gauss) return;
  const Regions& regions = machine.regions();
  bands_ = band_starts(grid(), regions, settings_.splits_rings);
  const auto [band, region] = region_of(regions, machine.rank());
  own_segments_ =
      detail::divide_band(grid(), bands_[band], bands_[band + 1] - bands_[band], regions.in_band[band])[region];
  sines_ = detail::sines_of_latitudes(grid());
  if (settings_.truncation)
    highest_orders_ = detail::highest_orders(grid(), spectrum_of(truncation()), ShortRings::ectrans);
}

Index Resolution::truncation() const {
  if (!settings_.truncation) stop("KRESOL has no spectra, since it was set up with LDGRIDONLY");
  return *settings_.truncation;
}

const Grid& Resolution::grid() const {
  if (!settings_.gauss) stop("KRESOL has no grid, since it was set up with LDSPSETUPONLY");
  return *settings_.gauss;
}

const Grid& Resolution::regular_grid() const {
  if (!settings_.regular) stop("LDLATLON is set, and KRESOL was set up without LDLL");
  return *settings_.regular;
}

Index Resolution::own_points() const {
  Index points = 0;
  for (const Segment& segment : own_segments_) points += segment.count;
  return points;
}

std::pair<Index, Index> Resolution::first_and_count_on_second_equator() const {
  Index before = 0;
  for (const Segment& segment : own_segments_) {
    if (regular_grid().kind() == GridKind::custom && segment.ring == grid().rings() / 2) return {before, segment.count};
    before += segment.count;
  }
  return {before, 0};
}

const std::vector<Index>& Resolution::highest_orders() const {
  // These stop without a grid or a truncation.
  grid();
  truncation();
  return highest_orders_;
}

std::vector<Index> Resolution::northern_rings_of_orders() const {
  std::vector<Index> rings(truncation() + 1);
  for (Index ring = 0; ring < grid().rings() / 2; ++ring) ++rings[highest_orders()[ring]];
  for (Index m = truncation(); m > 0; --m) rings[m - 1] += rings[m];
  return rings;
}

TransformOptions Resolution::options_for(DType dtype) const {
  return {.dtype = dtype,
          .mode = AnalysisMode::quadrature,
          .layout = SpectralLayout::packed_by_level,
          .inner_product = InnerProduct::both_orders,
          .radius = machine_.radius()};
}

ModelSHT& Resolution::transform(const Library& library, Rings rings) {
  const std::tuple key{library.precision, library.is_on_gpu, rings};
  if (const auto found = transforms_.find(key); found != transforms_.end()) return found->second;
  Grid on = rings == Rings::gauss ? grid() : regular_grid();
  std::vector<Segment> segments = own_segments_;
  Spectrum spectrum = spectrum_of(truncation());
  if (rings == Rings::resolved && on.kind() == GridKind::custom) {
    const Index second = on.rings() / 2;
    std::erase_if(segments, [&](const Segment& segment) { return segment.ring == second; });
    for (Segment& segment : segments) segment.ring -= segment.ring > second ? 1 : 0;
    on = Grid::equiangular(on.rings() - 1, on.longest_ring());
  }
  if (rings == Rings::resolved) {
    const Index degree = std::min(truncation(), on.max_exact_degree());
    spectrum = Spectrum::trapezoidal(degree, std::min(degree, (on.longest_ring() - 1) / 2), spectrum.options());
  }
  TransformOptions options = options_for(library.precision);
  options.segments = segments;
  options.short_rings = ShortRings::ectrans;
  // The butterfly is the CPU's.
  if (!library.is_on_gpu) options.legendre = settings_.legendre;
  if (rings == Rings::resolved || (on.kind() == GridKind::cell_centered && truncation() <= on.max_exact_truncation()))
    options.mode = AnalysisMode::exact;
  const Mesh& mesh = library.is_on_gpu ? machine_.gpus().mesh : machine_.mesh();
  return transforms_.try_emplace(key, mesh, on, spectrum, options).first->second;
}

const Layout& Resolution::grid_layout() {
  if (grid_layout_) return *grid_layout_;
  for (const auto& [key, made] : transforms_) {
    if (std::get<Rings>(key) == Rings::gauss) return grid_layout_.emplace(made.grid_layout());
  }
  TransformOptions options = options_for(DType::f32);
  options.segments = own_segments_;
  return grid_layout_.emplace(RealSHT(machine_.mesh(), grid(), spectrum_of(0), options).grid_layout());
}

Resolution::Spectra& Resolution::spectra(DType dtype, Index truncation) {
  const std::pair key{dtype, truncation};
  if (!spectra_.contains(key)) {
    const RealSHT smallest(machine_.mesh(), Grid::gauss(1, 1), spectrum_of(truncation), options_for(dtype));
    Spectra made{smallest.coefficient_layout(), SpectralOperators(smallest)};
    detail::sum_norms_by_order(made.operators);
    spectra_.emplace(key, std::move(made));
  }
  return spectra_.at(key);
}

const detail::LegendreFunctions& Resolution::legendre_functions() {
  if (legendre_functions_) return *legendre_functions_;
  return legendre_functions_.emplace(grid(), SpectrumOptions::ecmwf(), truncation());
}

View Resolution::scratch(DType dtype, const Shape& shape) {
  scratch_.resize(std::max(std::ssize(scratch_), shape.elements() * size_of(dtype)));
  return {scratch_.data(), dtype, shape};
}

}  // namespace tesseral::ectrans
