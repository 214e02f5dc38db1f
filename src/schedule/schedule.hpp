#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/layout_form.hpp"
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
  Index own_point = 0;    ///< The number of its first point among those of its owner's segments.
  bool in_place = false;  ///< Whether its owner's FFT takes it from the caller's array, so that it is in no piece.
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
  std::vector<SegmentPlace> segments;  ///< This rank's, unless they are in place.
  Route spectral_route;
  std::vector<DegreeRun> block_runs;  ///< For each order of the coefficient block that holds coefficients.
};

/// An order whose Legendre sums this rank computes.
struct OwnOrder {
  Index order = 0;
  std::vector<FourierRow> rows;  ///< In the Fourier buffer, north to south in storage order.
  std::vector<DegreeRun> runs;   ///< In the own team's spectral buffer.
};

/// A ring whose higher orders are summed, and have to be zeros: it is blank, or too short for them.
struct DroppingRing {
  Index ring = 0;
  Range orders;
  bool halves_last = false;  ///< Whether synthesis halves the order below those.
};

/// The orders that are one wave on a ring of n points: `lowest` + q n, and q n - `lowest`.
struct AliasedOrders {
  int ring = 0;
  int lowest = 0;
  int length = 0;
  int end = 0;           ///< Of the orders that the ring keeps.
  double turn_real = 0;  ///< exp(i n first_longitude)
  double turn_imaginary = 0;
};

struct Schedule {
  Block coefficient_block;
  /// Whether the coefficient block is this rank's own orders, one after another, as in the spectral buffer.
  bool packed = false;

  int team = 0;
  std::vector<TeamLink> links;  ///< For each team.
  /// On a nested grid, where each point of this rank's segments lies in its arrays.
  std::vector<std::int32_t> nested_places;

  Range rings;  ///< The rings whose FFTs this rank computes.
  /// Their segments, by ring and point, in the own team's grid buffer. A ring's start at ring_starts[ring -
  /// rings.begin].
  std::vector<SegmentPlace> ring_segments;
  std::vector<Index> ring_starts;
  std::vector<FourierRow> ring_rows;  ///< For each order, where those FFTs lie in the Fourier buffer.
  std::vector<DroppingRing> dropping_rings;
  std::vector<AliasedOrders> aliased_orders;  ///< Only if analysis iterates. Order 0 is its own alias on every ring.
  Route fourier_route;

  std::vector<OwnOrder> orders;  ///< Ascending.
  Index computed_size = 0;       ///< Their runs lie at the start of the spectral buffer, and end here.
};

/// Where an order's rings start in its row, and how long each part of the row is.
struct RowPadding {
  Index lead = 0;
  Index plane = 0;
};

/// What a back end wants of its buffers.
struct BufferPolicy {
  /// The series that its Legendre sums take at the cost of one.
  Index vector_series = 1;
  /// Pads a row of `rings` that stays on its rank, which has `skipped` rings before them. Messages have no padding.
  RowPadding (*pad_row)(Index skipped, Index rings) = nullptr;
  /// Whether its FFTs gather a ring from a nested array. Otherwise the rank makes a piece for itself.
  bool gathers_nested_rings = false;
  /// The time of a ring's FFT and its copies, in the units of Problem::work_of(). Without it, rings cost their points.
  double (*ring_cost)(Index length, Index orders) = nullptr;
};

/// How many teams the `width` columns of a mesh form. Without `expected_vectors` of series, it assumes a few.
int choose_teams(const Problem& problem, int height, int width, std::optional<Index> expected_vectors);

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
                       const Placement& placement, const BufferPolicy& policy);

}  // namespace tesseral
