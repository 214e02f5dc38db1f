#include "resolution.hpp"

#include "arguments.hpp"
#include "tesseral/detail/stand_in.hpp"
#include "tesseral/real_sht.hpp"

namespace tesseral::ectrans {

std::pair<int, int> region_of(const Regions& regions, int rank) {
  int band = 0;
  while (rank >= regions.in_band[band]) rank -= regions.in_band[band++];
  return {band, rank};
}

Resolution::Resolution(const Machine& machine, Settings settings) : machine_(machine), settings_(std::move(settings)) {
  if (!settings_.gauss) return;
  bands_ = band_starts(grid(), machine.regions, settings_.splits_rings);
  const auto [band, region] = region_of(machine.regions, machine.rank());
  own_segments_ =
      detail::divide_band(grid(), bands_[band], bands_[band + 1] - bands_[band], machine.regions.in_band[band])[region];
}

Index Resolution::truncation() const {
  if (!settings_.truncation) stop("KRESOL has no spectra, since it was set up with LDGRIDONLY");
  return *settings_.truncation;
}

const Grid& Resolution::grid() const {
  if (!settings_.gauss) stop("KRESOL has no grid, since it was set up with LDSPSETUPONLY");
  return *settings_.gauss;
}

Index Resolution::own_points() const {
  Index points = 0;
  for (const Segment& segment : own_segments_) points += segment.count;
  return points;
}

TransformOptions Resolution::options_for(DType dtype) const {
  return {.dtype = dtype,
          .mode = AnalysisMode::quadrature,
          .layout = SpectralLayout::packed_by_level,
          .inner_product = InnerProduct::both_orders,
          .radius = machine_.radius};
}

ModelSHT& Resolution::transform(DType dtype, bool regular) {
  if (regular && !settings_.regular) stop("LDLATLON is set, and KRESOL was set up without LDLL");
  if (const auto found = transforms_.find({dtype, regular}); found != transforms_.end()) return found->second;
  TransformOptions options = options_for(dtype);
  options.segments = own_segments_;
  options.short_rings = ShortRings::ectrans;
  options.legendre = settings_.legendre;
  const Grid& on = regular ? *settings_.regular : grid();
  if (on.kind() == GridKind::cell_centered && truncation() <= on.max_exact_truncation())
    options.mode = AnalysisMode::exact;
  return transforms_.try_emplace({dtype, regular}, machine_.mesh, on, spectrum_of(truncation()), options).first->second;
}

ModelSHT& Resolution::mean_transform(DType dtype) {
  TransformOptions options = options_for(dtype);
  options.layout = SpectralLayout::packed;
  options.segments = own_segments_;
  return mean_transforms_.try_emplace(dtype, machine_.mesh, grid(), spectrum_of(0), options).first->second;
}

Resolution::Spectra& Resolution::spectra(DType dtype, Index truncation) {
  const std::pair key{dtype, truncation};
  if (!spectra_.contains(key)) {
    const RealSHT smallest(machine_.mesh, Grid::gauss(1, 1), spectrum_of(truncation), options_for(dtype));
    spectra_.emplace(key, Spectra{smallest.coefficient_layout(), SpectralOperators(smallest)});
  }
  return spectra_.at(key);
}

}  // namespace tesseral::ectrans
