#pragma once

#include "kernel/launch.cuh"

namespace tesseral::cuda {

template <class T, bool ToGrid>
struct MakeEastward {
  /// As many as a launch's parameters have room for.
  static constexpr Index most_sources = 384;

  __device__ void operator()(Index in_launch, Index row, Index m) const {
    const FourierRow order = rows[m];
    const Index ring = first_ring + row;
    if (ring < order.rings.begin || ring >= order.rings.end) return;
    EastwardOrder<T>(order, m, ring, rings[row], fourier, summed, derived, derivatives)
        .template apply<ToGrid>(first + in_launch, sources[in_launch]);
  }

  const FourierRow* rows;
  const EastwardRing* rings;
  T* fourier;
  T* derived;
  Index summed;
  Index derivatives;
  Index first_ring;
  Index first;
  EastwardSource sources[most_sources] = {};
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
      using Kernel = MakeEastward<T, !transposed()>;
      for_each_batch(std::ssize(sources), Kernel::most_sources, [&](Range batch) {
        Kernel kernel{rows_.data(),        rings_.data(),         fourier,    derived, summed,
                      std::ssize(sources), schedule_.rings.begin, batch.begin};
        std::ranges::copy(sources.subspan(batch.begin, batch.size()), kernel.sources);
        for_each_index(stream, {batch.size(), schedule_.rings.size(), std::ssize(schedule_.ring_rows)}, Warp::row,
                       kernel);
      });
    });
  }

 private:
  const Schedule& schedule_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<EastwardRing> rings_;
};

}  // namespace tesseral::cuda
