#pragma once

#include <variant>
#include <vector>

#include "tesseral/tensor.hpp"

/// @file
/// The arguments of a ModelSHT's calls. All arrays of one set have the same leading dimensions, whose last is the
/// level.
///
/// Grid arrays are [..., this rank's shape], as in RealSHT. A `blocked` set cuts the rank's points into runs of one
/// length, as Fortran's (nproma, ..., block) does, and its grid arrays are [blocks, ..., block length]. Whatever
/// follows the last point is neither read nor written.
///
/// Spectra are complex [..., levels, this rank's shape], as in RealSHT. A real array has the level last: a packed
/// spectrum is then [..., 2 x coefficients, levels], with real and imaginary parts in turn, and a rectangular one
/// [..., l, 2 x m, levels].

namespace tesseral {

/// A view that remembers whether it may be written, so that one set can serve the calls of both directions.
class SetView {
 public:
  /// No array.
  SetView() = default;
  /// An array that calls may only read.
  SetView(const ConstView& view) : state_(view) {}
  /// An array that calls may read or write.
  SetView(const View& view) : state_(view) {}
  /// Borrows a tensor that calls may only read.
  SetView(const Tensor& tensor) : state_(tensor.view()) {}
  /// Borrows a tensor that calls may read or write.
  SetView(Tensor& tensor) : state_(tensor.view()) {}
  /// A temporary tensor would be gone before the call.
  SetView(Tensor&& tensor) = delete;

 private:
  friend struct Internals;

  std::variant<ConstView, View> state_;
};

/// Scalar fields, such as the temperature on all levels.
struct Scalars {
  SetView coefficients{};  ///< The spectra.
  SetView values{};        ///< The fields on the grid.
  /// The derivative towards the east, per unit of the radius's length. Only synthesis and its adjoint take it.
  SetView eastward{};
  /// The same towards the north. Give both derivatives or neither.
  SetView northward{};

  /// Whether the grid arrays are [blocks, ..., block length].
  bool blocked = false;
  /// For the layout packed_by_level: the column of the mesh that holds each level's coefficients. A rank's spectra have
  /// its own levels in ascending order, and may be left out if it has none. The default is Layout::levels().
  std::vector<int> owners{};
  /// Whether a call that writes the spectra adds to them instead, as adjoint models do.
  bool accumulates = false;
};

/// Winds, with the conventions of VectorSHT.
struct Winds {
  SetView vorticity{};   ///< Its spectra.
  SetView divergence{};  ///< Its spectra.
  SetView u{};           ///< The eastward wind on the grid.
  SetView v{};           ///< The northward wind on the grid.
  /// The vorticity on the grid. Like the next three, it is optional, and only synthesis and its adjoint take it.
  SetView grid_vorticity{};
  /// The divergence on the grid.
  SetView grid_divergence{};
  /// du/d(longitude) over radius x cos(latitude). It is infinite on a pole, so a grid with poles refuses it.
  SetView u_eastward{};
  /// The same of v. Give both derivatives or neither.
  SetView v_eastward{};

  bool blocked = false;       ///< As in Scalars.
  std::vector<int> owners{};  ///< As in Scalars.
  bool accumulates = false;   ///< As in Scalars.
};

/// One entry in the list that a ModelSHT's call takes.
using FieldSet = std::variant<Scalars, Winds>;

/// The most sets in one call.
inline constexpr Index max_field_sets = 1024;

}  // namespace tesseral
