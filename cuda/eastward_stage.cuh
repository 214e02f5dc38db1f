#pragma once

#include "launch.cuh"

namespace tesseral::cuda {

template <class T, bool ToGrid>
struct MakeEastward {
  __device__ void operator()(Index derivative, Index row, Index m) const {
    const FourierRow order = rows[m];
    const Index ring = first_ring + row;
    if (ring < order.rings.begin || ring >= order.rings.end) return;
    EastwardOrder<T>(order, m, ring, rings[row], fourier, summed, derived, derivatives)
        .template apply<ToGrid>(derivative, sources[derivative]);
  }

  const FourierRow* rows;
  const EastwardRing* rings;
  T* fourier;
  T* derived;
  Index summed;
  Index derivatives;
  Index first_ring;
  EastwardSource sources[max_summed_series] = {};
};

/// Eastward derivatives on one rank's rings.
template <class T>
class EastwardStage {
 public:
  explicit EastwardStage(const TransformPlan& plan)
      : schedule_(plan.schedule), rows_(schedule_.ring_rows), rings_(eastward_rings(plan.problem, schedule_.rings)) {}

  void apply(Direction direction, std::span<const EastwardSource> sources, Index summed, T* fourier, T* derived,
             Stream stream) const {
    with_direction(direction, [&](auto transposed) {
      MakeEastward<T, !transposed()> kernel{rows_.data(),        rings_.data(),        fourier, derived, summed,
                                            std::ssize(sources), schedule_.rings.begin};
      std::ranges::copy(sources, kernel.sources);
      launch(stream, {std::ssize(sources), schedule_.rings.size(), std::ssize(schedule_.ring_rows)}, Warp::row, kernel);
    });
  }

 private:
  const Schedule& schedule_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<EastwardRing> rings_;
};

}  // namespace tesseral::cuda
