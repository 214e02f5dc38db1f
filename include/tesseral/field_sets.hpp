#pragma once

#include <variant>
#include <vector>

#include "tesseral/tensor.hpp"

// The arguments of a ModelSHT's calls. All arrays of one set have the same leading dimensions, whose last is the level.
//
// Grid arrays are [..., this rank's shape], as in RealSHT. A `blocked` set cuts the rank's points into runs of one
// length, as Fortran's (nproma, ..., block) does, and its grid arrays are [blocks, ..., block length]. Whatever follows
// the last point is neither read nor written.
//
// Spectra are complex [..., levels, this rank's shape], as in RealSHT. A real array has the level last: a packed
// spectrum is then [..., 2 x coefficients, levels], with real and imaginary parts in turn, and a rectangular one
// [..., l, 2 x m, levels].

namespace tesseral {

/// A view that remembers whether it may be written, so that one set can serve the calls of both directions.
class SetView {
 public:
  /// No array.
  SetView() = default;
  SetView(const ConstView& view) : state_(view) {}
  SetView(const View& view) : state_(view) {}
  SetView(const Tensor& tensor) : state_(tensor.view()) {}
  SetView(Tensor& tensor) : state_(tensor.view()) {}
  /// It would be gone before the call.
  SetView(Tensor&& tensor) = delete;

 private:
  friend struct Internals;

  std::variant<ConstView, View> state_;
};

/// Scalar fields, such as the temperature on all levels.
struct Scalars {
  SetView coefficients{};
  SetView values{};
  /// Both derivatives or neither, per unit of the radius's length. Only synthesis and its adjoint take them.
  SetView eastward{};
  SetView northward{};

  bool blocked = false;
  /// For the layout packed_by_level: the column of the mesh that holds each level's coefficients. A rank's spectra have
  /// its own levels in ascending order, and may be left out if it has none. The default is Layout::levels().
  std::vector<int> owners{};
  /// Whether a call that writes the spectra adds to them instead, as adjoint models do.
  bool accumulates = false;
};

/// Winds, with the conventions of VectorSHT.
struct Winds {
  SetView vorticity{};
  SetView divergence{};
  SetView u{};
  SetView v{};
  /// The two spectra on the grid, as scalars. Each may be left out, and only synthesis and its adjoint take them.
  SetView grid_vorticity{};
  SetView grid_divergence{};
  /// Likewise d/d(longitude) over radius x cos(latitude), of both components or neither. It is infinite on a pole.
  SetView u_eastward{};
  SetView v_eastward{};

  bool blocked = false;
  std::vector<int> owners{};  ///< As in Scalars.
  bool accumulates = false;
};

using FieldSet = std::variant<Scalars, Winds>;

/// The most sets in one call.
inline constexpr Index max_field_sets = 1024;

}  // namespace tesseral
