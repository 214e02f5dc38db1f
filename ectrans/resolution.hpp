#pragma once

#include <map>
#include <optional>

#include "bands.hpp"
#include "tesseral/model_sht.hpp"
#include "tesseral/spectral_operators.hpp"

namespace tesseral::ectrans {

/// What SETUP_TRANS0 settles. The mesh has a row for each wave set, and a column for each level set.
struct Machine {
  int rank() const { return mesh.group().rank(); }
  int ranks() const { return mesh.group().size(); }
  int wave_sets() const { return mesh.size("h"); }
  int level_sets() const { return mesh.size("w"); }
  int wave_set() const { return mesh.coordinate("h"); }
  int level_set() const { return mesh.coordinate("w"); }

  Mesh mesh;
  Regions regions;
  double radius;
};

inline Spectrum spectrum_of(Index truncation) { return Spectrum::triangular(truncation, SpectrumOptions::ecmwf()); }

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
  /// As in band_starts().
  const std::vector<Index>& bands() const { return bands_; }
  Index own_points() const;

  ModelSHT& transform(DType dtype, bool regular);
  /// At truncation 0, with one rank holding all fields' coefficient, which is their mean.
  ModelSHT& mean_transform(DType dtype);
  Spectra& spectra(DType dtype, Index truncation);

 private:
  TransformOptions options_for(DType dtype) const;

  Machine machine_;
  Settings settings_;
  std::vector<Index> bands_;
  std::vector<Segment> own_segments_;
  std::map<std::pair<DType, bool>, ModelSHT> transforms_;
  std::map<DType, ModelSHT> mean_transforms_;
  std::map<std::pair<DType, Index>, Spectra> spectra_;
};

/// The band of a rank, and its region in that band.
std::pair<int, int> region_of(const Regions& regions, int rank);

}  // namespace tesseral::ectrans
