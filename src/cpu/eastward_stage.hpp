#pragma once

#include <array>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/coefficient_stage.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {

/// Eastward derivatives on one rank's rings. One thread takes a whole order.
template <class T>
class EastwardStage {
 public:
  explicit EastwardStage(const TransformPlan& plan)
      : schedule_(plan.schedule), threads_(plan.threads), rings_(eastward_rings(plan.problem, plan.schedule.rings)) {}

  template <bool ToGrid>
  void apply(std::span<const EastwardSource> sources, Index summed, T* fourier, T* derived) const {
    // Runs of neighbouring sources let the compiler make vectors.
    std::array<Index, max_summed_series> run_ends{};
    for (Index i = std::ssize(sources) - 1; i >= 0; --i) {
      const bool goes_on = i + 1 < std::ssize(sources) && sources[i + 1].values == sources[i].values + 1 &&
                           sources[i + 1].northward == sources[i].northward + 1;
      run_ends[i] = goes_on ? run_ends[i + 1] : i + 1;
    }
    const Index grain = ceil_div(Index{1} << 14, schedule_.rings.size() * std::ssize(sources));
    parallel_for(threads_, std::ssize(schedule_.ring_rows), grain, [&](Index m, int) {
      const FourierRow& row = schedule_.ring_rows[m];
      for (Index ring = row.rings.begin; ring < row.rings.end; ++ring) {
        const EastwardOrder<T> order(row, m, ring, rings_[ring - schedule_.rings.begin], fourier, summed, derived,
                                     std::ssize(sources));
        for (Index first = 0; first < std::ssize(sources); first = run_ends[first])
          order.template apply<ToGrid>(first, sources[first], run_ends[first] - first);
      }
    });
  }

 private:
  const Schedule& schedule_;
  int threads_;
  std::vector<EastwardRing> rings_;
};

}  // namespace tesseral::cpu
