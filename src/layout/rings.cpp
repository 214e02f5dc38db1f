#include "layout/rings.hpp"

#include "base/float_mode.hpp"
#include "base/internals.hpp"

namespace tesseral {

std::vector<Ring> rings_of(const Grid& grid) {
  const RingTable& table = state_of(grid);
  std::vector<Ring> rings = table.rings;
  if (table.rule == nullptr) return rings;
  const DefaultFloatMode mode;
  const std::vector<RingPair> pairs = table.rule(grid.rings());
  for (Index number = 0; number < grid.rings(); ++number) {
    const Index mirror = grid.rings() - 1 - number;
    const RingPair& pair = pairs[std::min(number, mirror)];
    Ring& ring = rings[number];
    if (number != mirror) ring.cos = (number < mirror) != table.options.south_first ? pair.cos : -pair.cos;
    ring.sin = pair.sin;
    ring.weight = pair.weight;
  }
  return rings;
}

PairedRings::PairedRings(const Grid& grid) {
  const std::vector<Ring> given = rings_of(grid);
  std::vector<Ring> second_half;
  const long double sign = grid.options().south_first ? -1 : 1;
  // From both poles toward the equator.
  for (Index first = 0, last = grid.rings() - 1; first <= last;) {
    const Ring& early = given[first];
    const Ring& late = given[last];
    const bool are_mirrored =
        early.cos == -late.cos && early.sin == late.sin && early.weight == late.weight && early.length == late.length;
    const bool takes_early = are_mirrored || sign * early.cos >= -sign * late.cos;
    const bool takes_late = are_mirrored || !takes_early;
    const Ring& taken = takes_early ? early : late;
    pairs.push_back({std::abs(taken.cos), taken.sin, taken.weight});
    rings.push_back(takes_early ? early : Ring());
    const bool is_equator = are_mirrored && first == last;
    if (!is_equator) second_half.push_back(takes_late ? late : Ring());
    first += takes_early ? 1 : 0;
    last -= takes_late ? 1 : 0;
  }
  rings.insert(rings.end(), second_half.rbegin(), second_half.rend());
  for (Index place = 0; place < std::ssize(rings); ++place) {
    if (rings[place].length > 0) places.push_back(place);
  }
}

}  // namespace tesseral
