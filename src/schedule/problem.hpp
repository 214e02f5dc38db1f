#pragma once

#include <vector>

#include "layout/rings.hpp"
#include "math/resampling.hpp"
#include "tesseral/transform.hpp"

namespace tesseral {

/// The Legendre functions that a series is summed against. Winds and northward derivatives take those of
/// math/winds.hpp.
enum class Family { scalar, wind };

/// The families that a transform has tables for.
struct Families {
  bool has(Family family) const { return family == Family::scalar ? scalar : wind; }

  bool scalar = true;
  bool wind = false;
};

/// The order of the Legendre functions that an order is summed against.
constexpr Index function_order(Family family, Index order) {
  if (family == Family::scalar) return order;
  return order == 0 ? 1 : order - 1;
}

/// The global transform, as every rank knows it. From here on, rings are numbered with the blank ones among them.
struct Problem : PairedRings {
  Problem(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options, Families families = {},
          std::vector<double> step_sizes = {});

  /// The orders that hold coefficients.
  Index orders() const { return std::ssize(first_pair); }
  /// The highest degree of a family's functions.
  Index top_degree(Family family) const {
    return std::max<Index>(spectrum.truncation(), family == Family::wind ? 1 : 0);
  }
  Index ring_count() const { return std::ssize(rings); }
  /// The ring pair of a ring, in either hemisphere.
  Index pair_of(Index ring) const { return std::min(ring, ring_count() - 1 - ring); }
  /// The rings, in storage order, on which an order is summed.
  Range rings_of(Index order) const {
    return Range{first_pair[order], ring_count() - first_pair[order]}.intersect({0, ring_count()});
  }
  /// How many orders are summed on a ring. They are the lowest ones.
  Index orders_on(Index ring) const {
    return first_false({0, orders()}, [&](Index m) { return rings_of(m).contains(ring); });
  }
  /// How many of those the ring keeps.
  Index orders_kept_on(Index ring) const {
    return rings[ring].length == 0 ? 0 : std::clamp<Index>(highest_order[pair_of(ring)] + 1, 0, orders_on(ring));
  }
  bool has_poles() const { return pairs.front().sin == 0; }
  /// An order's multiply-adds for one real column, with a little for handling each ring.
  Index work_of(Index order) const;

  Grid grid;
  Spectrum spectrum;
  DType dtype;
  double radius;
  Families families;
  Resampling resampling;
  /// Those of the iteration that follows the plain sum in an analysis, if there is one. See transform/iteration.hpp.
  std::vector<double> step_sizes;
  std::vector<Index> highest_order;  ///< For each pair, by the rule for short rings.
  /// Whether synthesis halves the order n / 2 of a ring of n points. On a full grid, the scalings do that.
  bool halves_last_orders;
  /// For each order, the first pair that keeps it and on which it is above rounding. It never falls as the order rises.
  std::vector<Index> first_pair;
};

}  // namespace tesseral
