#include <cmath>
#include <numbers>

#include "layout/rings.hpp"
#include "tesseral/detail/stand_in.hpp"

// P. Leopardi, "A partition of the unit sphere into regions of equal area and small diameter", 2006. Each polar cap is
// one region, and the collars between them are about as tall as a region is wide.

namespace tesseral {
namespace {

constexpr int max_regions = 1 << 24;
constexpr Index millidegrees = 360'000;

/// How many points of a segment lie west of a longitude. Points are compared in whole millidegrees, as in ecTrans.
Index points_before(const Grid& grid, const Segment& segment, Index longitude) {
  const double spacing = static_cast<double>(millidegrees) / static_cast<double>(grid.ring_length(segment.ring));
  // Rounding moves a point by less than the spacing.
  const auto guess = static_cast<Index>(static_cast<double>(longitude) / spacing);
  const Index end = first_false({guess - 1, guess + 2}, [&](Index point) {
    return std::llround(static_cast<double>(point) * spacing) < longitude;
  });
  return std::clamp<Index>(end - segment.first, 0, segment.count);
}

/// Takes the `count` westernmost points off a band's segments. On one longitude, the first rings go first.
std::vector<Segment> take_region(const Grid& grid, std::vector<Segment>& band, Index count) {
  const auto total_before = [&](Index longitude) {
    Index total = 0;
    for (const Segment& segment : band) total += points_before(grid, segment, longitude);
    return total;
  };
  const Index edge =
      first_false({0, millidegrees}, [&](Index longitude) { return total_before(longitude + 1) < count; });
  Index on_edge = count - total_before(edge);
  std::vector<Segment> region;
  for (Segment& segment : band) {
    const Index before = points_before(grid, segment, edge);
    const Index taken = std::min(before + on_edge, points_before(grid, segment, edge + 1));
    on_edge -= taken - before;
    if (taken > 0) region.push_back({segment.ring, segment.first, taken});
    segment = {segment.ring, segment.first + taken, segment.count - taken};
  }
  return region;
}

}  // namespace

std::vector<int> detail::equal_region_bands(int ranks) {
  check_between("ranks", ranks, 1, max_regions, Status::limit_exceeded);
  std::vector<int> bands(std::min(ranks, 2), 1);
  if (ranks <= 2) return bands;
  constexpr double pi = std::numbers::pi;
  const auto cap_area = [](double colatitude) { return 4 * pi * std::pow(std::sin(colatitude / 2), 2); };
  const double area = 4 * pi / ranks;
  const double cap = 2 * std::asin(std::sqrt(area / pi) / 2);
  const auto collars = std::max(1, static_cast<int>(std::lround((pi - 2 * cap) / std::sqrt(area))));
  const double height = (pi - 2 * cap) / collars;
  // What rounding takes from one collar goes to the next.
  double owed = 0;
  for (int collar = 0; collar < collars; ++collar) {
    const double ideal = (cap_area(cap + (collar + 1) * height) - cap_area(cap + collar * height)) / area;
    const auto regions = static_cast<int>(std::lround(ideal + owed));
    owed = owed + ideal - regions;
    bands.insert(bands.end() - 1, regions);
  }
  return bands;
}

std::vector<std::vector<Segment>> equal_regions(const Grid& grid, int ranks) {
  const Range all{0, grid.points()};
  std::vector<std::vector<Segment>> regions;
  for (const int count : detail::equal_region_bands(ranks)) {
    const Index first = std::ssize(regions);
    const Range points{all.share(first, ranks).begin, all.share(first + count - 1, ranks).end};
    std::ranges::move(detail::divide_band(grid, points.begin, points.size(), count), std::back_inserter(regions));
  }
  return regions;
}

std::vector<std::vector<Segment>> detail::divide_band(const Grid& grid, Index first, Index count, int regions) {
  check_between("the band's first point", first, 0, grid.points());
  check_between("the band's count of points", count, 0, grid.points() - first);
  check_between("regions", regions, 1, max_regions, Status::limit_exceeded);
  std::vector<Segment> band = segments_of(grid, {first, first + count});
  std::vector<std::vector<Segment>> divided(regions);
  for (int region = 0; region < regions; ++region)
    divided[region] = take_region(grid, band, Range{0, count}.share(region, regions).size());
  return divided;
}

}  // namespace tesseral
