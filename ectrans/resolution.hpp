#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "answers.hpp"
#include "machine.hpp"
#include "tesseral/model_sht.hpp"
#include "tesseral/spectral_operators.hpp"

namespace tesseral::ectrans {

inline Spectrum spectrum_of(Index truncation) { return Spectrum::triangular(truncation, SpectrumOptions::ecmwf()); }

/// This rank's orders at a truncation. It needs no other rank.
inline Layout own_layout(const Machine& machine, Index truncation) {
  return Layout::packed(spectrum_of(truncation), machine.wave_sets(), machine.wave_set());
}

/// The rings that a transform runs on.
enum class Rings {
  gauss,
  regular,  ///< For LDLATLON. With poles, the equator is there twice.
  /// The same for an analysis that is exact as far as the grid goes: with the equator once, and with the spectrum cut
  /// to the degrees and orders that the rings resolve.
  resolved,
};

/// What one SETUP_TRANS settles. It may lack the grid or the truncation.
///
/// Most of the library's objects are made by the first call that needs them, which is collective.
class Resolution {
 public:
  struct Settings {
    std::optional<Index> truncation;
    std::optional<Grid> gauss;
    std::optional<Grid> regular;  ///< With the same rings and points, for LDLATLON.
    bool splits_rings = false;
    LegendreMethod legendre = LegendreMethod::direct;
  };

  /// Spectra without a grid.
  struct Spectra {
    Layout layout;
    SpectralOperators operators;
  };

  Resolution(const Machine& machine, Settings settings);

  const Machine& machine() const { return machine_; }
  const Settings& settings() const { return settings_; }
  // These stop if it lacks that part.
  Index truncation() const;
  const Grid& grid() const;
  const Grid& regular_grid() const;
  /// As in band_starts().
  const std::vector<Index>& bands() const { return bands_; }
  const std::vector<Segment>& own_segments() const { return own_segments_; }
  Index own_points() const;
  /// Which of this rank's points lie on the second equator of a regular grid with poles.
  std::pair<Index, Index> first_and_count_on_second_equator() const;
  const std::vector<double>& sines() const { return sines_; }
  /// The highest order of each ring.
  const std::vector<Index>& highest_orders() const;
  /// For each order, how many rings of a hemisphere keep it.
  std::vector<Index> northern_rings_of_orders() const;

  ModelSHT& transform(const Library& library, Rings rings);
  const Layout& grid_layout();
  Spectra& spectra(DType dtype, Index truncation);
  const detail::LegendreFunctions& legendre_functions();
  /// TRANS_INQ's, once it has been called.
  std::optional<Answers>& answers() { return answers_; }
  /// Room on the host, which the next call of this takes back.
  View scratch(DType dtype, const Shape& shape);

 private:
  TransformOptions options_for(DType dtype) const;

  Machine machine_;
  Settings settings_;
  std::vector<Index> bands_;
  std::vector<Segment> own_segments_;
  std::vector<double> sines_;
  std::vector<Index> highest_orders_;
  std::map<std::tuple<DType, bool, Rings>, ModelSHT> transforms_;
  std::optional<Layout> grid_layout_;
  std::map<std::pair<DType, Index>, Spectra> spectra_;
  std::optional<detail::LegendreFunctions> legendre_functions_;
  std::optional<Answers> answers_;
  std::vector<std::byte> scratch_;
};

/// The band of a rank, and its region in that band.
std::pair<int, int> region_of(const Regions& regions, int rank);

}  // namespace tesseral::ectrans
