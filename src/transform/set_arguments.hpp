#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "tesseral/field_sets.hpp"
#include "tesseral/transform.hpp"

// Every call of a transform is a list of sets. The calls of RealSHT and VectorSHT have one.

namespace tesseral {

/// One of the caller's arrays, with the name that errors give it.
struct CallArray {
  CallArray(const char* name, const ConstView& input) : name(name), view(&input) {}
  CallArray(const char* name, const View& output) : name(name), view(&output), writable(&output) {}

  const char* name;
  const ConstView* view;
  const View* writable = nullptr;
};

/// A convolution's spectra, which take the place of the caller's. See DegreeMajorFields.
struct DegreeMajorArray {
  const ConstView& view;
  Index rows;
  const std::int32_t* places;  ///< [team][row]
};

struct SetArguments {
  enum class Kind {
    scalars,
    winds,
    gradients,  ///< Winds without a rotational spectrum, whose divergent one is the scalar's.
  };
  /// Scalars use the first entry. For winds they are u and v, or the rotational and the divergent spectrum.
  using Components = std::array<std::optional<CallArray>, 2>;

  template <class Visit>
  void for_each_spectrum(const Visit& visit) const {
    for (const auto& array : spectra) {
      if (array) visit(*array);
    }
  }
  template <class Visit>
  void for_each_grid_array(const Visit& visit) const {
    for (const Components* components : {&values, &spectra_on_grid, &eastward}) {
      for (const auto& array : *components) {
        if (array) visit(*array);
      }
    }
    if (northward) visit(*northward);
  }

  Kind kind;
  Components spectra;
  Components values;
  Components spectra_on_grid{};
  Components eastward{};
  std::optional<CallArray> northward{};
  bool blocked = false;
  std::span<const int> owners{};
  bool accumulates = false;
  bool takes_real_spectra = false;
  std::optional<Index> number{};  ///< If the caller passed a list, errors name the set by this.
  const DegreeMajorArray* by_degree = nullptr;
};

/// The pipeline takes the rotational spectrum first, and the basis says which of the caller's two that is.
inline SetArguments::Components wind_spectra(WindBasis basis, CallArray first, CallArray second) {
  if (basis == WindBasis::vorticity_divergence) return {first, second};
  first.name = "spheroidal";
  second.name = "toroidal";
  return {second, first};
}

}  // namespace tesseral
