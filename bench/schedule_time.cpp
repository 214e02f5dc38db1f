// Prints the seconds that one rank takes to plan O1280 at T1279 on 4,096 equal regions, without MPI.

#include <cstdio>

#include "base/internals.hpp"
#include "base/stopwatch.hpp"
#include "schedule/schedule.hpp"

using namespace tesseral;

int main() {
  constexpr int side = 64;
  constexpr int rank = side * side / 2;
  const Grid grid = Grid::octahedral(1280);
  const Spectrum spectrum = Spectrum::triangular(1279);
  Stopwatch clock;
  SegmentTable table(grid);
  for (const std::vector<Segment>& region : equal_regions(grid, side * side)) table.add_rank(region);
  const double regions = clock.lap();
  const Schedule schedule =
      make_schedule(Problem(grid, spectrum, {}), table, Internals::make<Layout>(spectrum, side, side, rank, true),
                    {side, side, side, rank});
  std::printf("regions %.3f s, schedule %.3f s, for %zu segments on %td rings\n", regions, clock.lap(),
              schedule.ring_segments.size(), static_cast<std::ptrdiff_t>(schedule.rings.size()));
}
