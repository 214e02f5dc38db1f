#include "schedule/short_rings.hpp"

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "tesseral/detail/stand_in.hpp"

namespace tesseral {
namespace {

/// ecTrans keeps fewer orders than a ring has room for, so that products of two or three fields do not alias.
std::vector<Index> ectrans_orders(const Grid& grid, const PairedRings& paired, Index truncation) {
  const Index rings = grid.rings();
  const bool is_linear = truncation >= rings - 1 || grid.points() == rings * grid.longest_ring();
  const bool is_quadratic = truncation >= 2 * rings / 3 - 1;
  const Index margin = is_quadratic ? 3 * (rings - 1 - truncation) / rings : 1;
  std::vector<Index> highest;
  for (const RingPair& pair : paired.pairs) {
    const Index room = paired.pair_length(std::ssize(highest)) - 1;
    const double divisor = 2 + static_cast<double>(margin * pair.sin * pair.sin);
    const Index unaliased = static_cast<Index>(static_cast<double>(room) / divisor) - (is_quadratic ? 0 : 1);
    highest.push_back(is_linear ? room / 2 : std::max(unaliased, highest.empty() ? 0 : highest.back()));
  }
  return highest;
}

}  // namespace

std::vector<Index> highest_orders_by_pair(const Grid& grid, const PairedRings& paired, Index truncation,
                                          ShortRings rule) {
  if (rule == ShortRings::ectrans) return ectrans_orders(grid, paired, truncation);
  std::vector<Index> highest(paired.pairs.size(), truncation);
  for (Index pair = 0; rule != ShortRings::fold && pair < std::ssize(highest); ++pair)
    highest[pair] = paired.pair_length(pair) / 2;
  return highest;
}

std::vector<Index> detail::highest_orders(const Grid& grid, const Spectrum& spectrum, ShortRings rule) {
  const DefaultFloatMode mode;
  check_enum("short_rings", rule);
  const PairedRings paired(grid);
  const std::vector<Index> by_pair = highest_orders_by_pair(grid, paired, spectrum.truncation(), rule);
  std::vector<Index> highest;
  for (const Index place : paired.places) {
    const Index pair = std::min(place, std::ssize(paired.rings) - 1 - place);
    highest.push_back(std::min({by_pair[pair], spectrum.truncation(), spectrum.max_order()}));
  }
  return highest;
}

}  // namespace tesseral
