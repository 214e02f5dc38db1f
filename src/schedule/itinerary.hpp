#pragma once

#include <array>
#include <vector>

#include "schedule/operations.hpp"
#include "tesseral/shape.hpp"

// A call is a list of stages and exchanges, which each chunk goes through.

namespace tesseral {

/// Each is a linear map. Toward the coefficients it does what is said here, and toward the grid the transpose.
enum class Stage {
  move_grid,              ///< From the caller's grid arrays to the pieces for other ranks.
  exchange_segments,      ///< Trades those for whole rings.
  transform_rings,        ///< The FFTs.
  differentiate,          ///< Adds the eastward derivatives' orders to those of their fields.
  drop_orders,            ///< Zeros the orders that a ring does not keep.
  fold_orders,            ///< What going to a ring's points and back would do to its orders.
  exchange_orders,        ///< Trades rings for orders.
  transform_orders,       ///< The Legendre sums.
  iterate,                ///< One step of an iterated analysis, in the spectral buffer.
  exchange_coefficients,  ///< Trades whole orders for the caller's blocks.
  move_coefficients,      ///< To the caller's spectra.
  hold_orders,     ///< Ends a pass after the Legendre sums of a synthesis, and keeps them for a host's own stage.
  release_orders,  ///< Starts the next pass with what that stage left.
};

/// One entry of the list.
struct Leg {
  Stage stage;
  Operation operation;     ///< It gives the direction and the scalings.
  bool is_folded = false;  ///< For Legendre sums: whether fold_orders stands on their other side, in place of FFTs.
  Index step = 0;          ///< For an iteration, its number.
};

/// Whether any rank has messages in the exchange of segments, of orders and of coefficients.
using Exchanges = std::array<bool, 3>;

/// `steps` is the number of the problem's step sizes.
std::vector<Leg> itinerary_of(Operation operation, Index steps);
/// The two passes of a synthesis that has a host's own stage after its Legendre sums.
std::array<std::vector<Leg>, 2> cut_after_sums(const std::vector<Leg>& synthesis);
/// Takes out the exchanges that no rank has. It allocates nothing.
void skip_absent(const Exchanges& exchanges, std::vector<Leg>& legs);

}  // namespace tesseral
