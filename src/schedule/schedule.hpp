#pragma once

#include <optional>
#include <vector>

#include "layout/segment_table.hpp"
#include "schedule/problem.hpp"
#include "tesseral/export.h"

// One rank's part in a transform, as plain data.
//
//     grid blocks <-> whole rings <-> (FFT) <-> whole latitude columns <-> (Legendre sums) <-> coefficient blocks
//
// The columns of the mesh form teams, and each team takes other fields. A team's members divide the rings for the FFT,
// and are dealt the orders for the Legendre sums. A series is one real field in the buffers, such as u on one level.
// Offsets and counts are real numbers per series: a buffer for n series has everything at n times these offsets.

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

/// One segment of a rank, on its way between that rank's array and the FFT of its ring.
///
/// The segments that one rank has for another travel as one piece, [series][point].
struct SegmentPlace {
  /// Where a series' first point lies in the grid buffer.
  TESSERAL_ANYWHERE Index in_buffer(Index series, Index all_series) const {
    return piece_offset * all_series + series * piece_points + piece_point;
  }

  Index first = 0;  ///< On the ring.
  Index count = 0;
  Index own_point = 0;    ///< The number of its first point among its owner's.
  bool in_place = false;  ///< Whether its owner computes the FFT, so that it is in no piece.
  Index piece_offset = 0;
  Index piece_points = 0;
  Index piece_point = 0;
};

/// One order on some rings: real parts [ring][series] at `offset`, and imaginary parts `plane` further on.
struct FourierRow {
  Range rings;
  Index offset = 0;
  Index plane = 0;
};

/// Some degrees of one order. Each degree takes two reals a series, arranged as the back end likes.
struct DegreeRun {
  Range degrees;
  Index offset = 0;
};

/// How the caller's blocks on this rank reach one team.
struct TeamLink {
  Route grid_route;
  std::vector<SegmentPlace> segments;  ///< This rank's, whose FFTs other ranks compute.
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
  Block coefficient_block;
  /// Whether the coefficient block is this rank's own orders, one after another, as in the spectral buffer.
  bool packed = false;

  int team = 0;
  std::vector<TeamLink> links;  ///< For each team.

  Range rings;  ///< The rings whose FFTs this rank computes.
  /// Their segments, by ring and point, in the own team's grid buffer. A ring's start at ring_starts[ring -
  /// rings.begin].
  std::vector<SegmentPlace> ring_segments;
  std::vector<Index> ring_starts;
  std::vector<FourierRow> ring_rows;  ///< For each order, where those FFTs lie in the Fourier buffer.
  /// The parts of ring_rows that a ring drops, although a longer ring nearer to the pole keeps them.
  std::vector<FourierRow> dropped_rows;
  Route fourier_route;

  std::vector<OwnOrder> orders;  ///< Ascending.
};

/// How many teams the `width` columns of a mesh form. Without `expected_series`, it assumes a few vectors.
int choose_teams(const Problem& problem, int height, int width, std::optional<Index> expected_series);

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
Schedule make_schedule(const Problem& problem, const SegmentTable& owners, const Layout& coefficient_layout,
                       const Placement& placement);

}  // namespace tesseral
