#pragma once

#include <span>

#include "backend/series_arrays.hpp"
#include "kernel/launch.cuh"

namespace tesseral::cuda {

/// The series that lies `count` steps of `bytes` after another.
TESSERAL_ANYWHERE inline GridSeries stepped(GridSeries series, int count, Index bytes) {
  series.data += count * bytes;
  return series;
}
TESSERAL_ANYWHERE inline CoefficientSeries stepped(CoefficientSeries series, int count, Index bytes) {
  series.data += count * bytes;
  series.twin += series.twin == CoefficientSeries::no_twin ? 0 : count;
  return series;
}

/// Where the series from `begin` to `end` lie in the caller's arrays, as runs of equally spaced ones. So hundreds of
/// them fit in a launch's parameters, which a captured graph keeps.
template <class Series>
struct SeriesRuns {
  static constexpr int most_runs = 48;

  struct Run {
    Series first;
    Index step_bytes;
    int begin;
  };

  /// Takes as many of `wanted` as it has room for.
  SeriesRuns(std::span<const Series> all, Range wanted) : begin(static_cast<int>(wanted.begin)), end(begin) {
    const auto address = [](const Series& series) { return reinterpret_cast<std::intptr_t>(series.data); };
    for (; end < wanted.end; ++end) {
      if (count > 0) {
        Run& last = runs[count - 1];
        if (end == last.begin + 1 && (last.first.data == nullptr) == (all[end].data == nullptr))
          last.step_bytes = address(all[end]) - address(last.first);
        if (stepped(last.first, end - last.begin, last.step_bytes) == all[end]) continue;
      }
      if (count == most_runs) break;
      runs[count++] = {all[end], 0, end};
    }
  }

  TESSERAL_DEVICE Series operator[](int series) const {
    int run = count - 1;
    while (runs[run].begin > series) --run;
    return stepped(runs[run].first, series - runs[run].begin, runs[run].step_bytes);
  }
  TESSERAL_ANYWHERE int size() const { return end - begin; }

  int begin;
  int end;
  int count = 0;
  Run runs[most_runs] = {};
};

/// Calls `visit(runs)` until `wanted` is covered. All but very scattered series take one call.
template <class Series, class Visit>
void for_each_runs(std::span<const Series> all, Range wanted, const Visit& visit) {
  while (!wanted.empty()) {
    const SeriesRuns<Series> runs(all, wanted);
    visit(runs);
    wanted.begin = runs.end;
  }
}

}  // namespace tesseral::cuda
