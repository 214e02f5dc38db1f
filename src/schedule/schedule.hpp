#pragma once

#include <vector>

#include "schedule/problem.hpp"

// One rank's part in a transform, as plain data.
//
//     grid blocks <-> whole rings <-> (FFT) <-> whole latitude columns <-> (Legendre sums) <-> coefficient blocks
//
// The columns of the mesh form teams, and each team takes other fields. A team's members divide the rings for the FFT,
// and are dealt the orders for the Legendre sums. Offsets and counts are real numbers per field: a buffer for n fields
// has everything at n times these offsets.

namespace tesseral {

struct Message {
  int peer = 0;
  Index offset = 0;
  Index count = 0;
};

/// One buffer of one exchange. Towards the coefficients, `grid_side` is sent and `spectral_side` is received; towards
/// the grid it is the reverse. What a rank would send to itself is stored once and never moves.
struct Route {
  std::vector<Message> grid_side;
  std::vector<Message> spectral_side;
  Index size = 0;
};

/// Some points of some rings, stored [field][ring][point]. All points of a reduced grid count as one ring here.
struct RingPiece {
  /// As an offset: the piece is read or written in the caller's array.
  static constexpr Index in_place = -1;

  Range rings;
  Range points;
  Index offset = 0;
};

/// One order on some rings: real parts [ring][field] at `offset`, and imaginary parts `plane` further on.
struct FourierRow {
  Range rings;
  Index offset = 0;
  Index plane = 0;
};

/// Some degrees of one order. Each degree takes two reals a field, arranged as the back end likes.
struct DegreeRun {
  Range degrees;
  Index offset = 0;
};

/// How the caller's blocks on this rank reach one team.
struct TeamLink {
  Route grid_route;
  std::vector<RingPiece> block_pieces;  ///< The parts of the grid block whose FFTs other ranks compute.
  Route spectral_route;
  std::vector<DegreeRun> block_runs;  ///< For each order of the coefficient block that holds coefficients.
};

/// An order whose Legendre sums this rank computes.
struct OwnOrder {
  Index order = 0;
  std::vector<FourierRow> rows;  ///< In the Fourier buffer, north to south in storage order.
  std::vector<DegreeRun> runs;   ///< In the own team's spectral buffer.
};

struct Schedule {
  Block grid_block;  ///< Of two dimensions, as in RingPiece.
  Block coefficient_block;
  /// Whether the coefficient block is this rank's own orders, one after another, as in the spectral buffer.
  bool packed = false;

  int team = 0;
  std::vector<TeamLink> links;  ///< For each team.

  Range rings;                         ///< The rings whose FFTs this rank computes.
  std::vector<RingPiece> ring_pieces;  ///< Their parts, in the own team's grid buffer.
  std::vector<FourierRow> ring_rows;   ///< For each order, where those FFTs lie in the Fourier buffer.
  Route fourier_route;

  std::vector<OwnOrder> orders;  ///< Ascending.
};

/// How many teams the `width` columns of a mesh form. `expected_fields` is 0 when unknown.
int choose_teams(const Problem& problem, int height, int width, Index expected_fields);

/// The member of a team of `members` that takes each order, with the work balanced.
std::vector<int> deal_orders(const Problem& problem, int members);

/// An H x W mesh whose columns form `teams` teams, and one rank of it.
struct Placement {
  int height = 1;
  int width = 1;
  int teams = 1;
  int rank = 0;
};

/// A packed layout has one team, or one for each column if it divides the levels.
Schedule make_schedule(const Problem& problem, const Layout& grid_layout, const Layout& coefficient_layout,
                       const Placement& placement);

}  // namespace tesseral
