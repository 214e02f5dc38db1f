#pragma once

#include "launch.cuh"

namespace tesseral::cuda {

/// A coefficient in the caller's array, which is only aligned as its parts are.
template <class T>
struct LooseComplex {
  T re;
  T im;
};

template <class T, bool Stores>
struct MoveCoefficients {
  __device__ void operator()(Index column, Index field, Index row) const {
    const Index degree = first_degree + row;
    const bool holds = column < orders && degree >= runs[column].degrees.begin && degree < runs[column].degrees.end;
    LooseComplex<T>& outside = block(field, row, column);
    if (!holds) {
      if (Stores) outside = {0, 0};
      return;
    }
    Pair<T>& inside = reinterpret_cast<Pair<T>*>(
        spectral + (runs[column].offset + 2 * (degree - runs[column].degrees.begin)) * fields)[field];
    if constexpr (Stores) {
      const Pair<T> value = inside;
      outside = {value.re, value.im};
    } else {
      inside = {outside.re, outside.im};
    }
  }

  BlockArray<LooseComplex<T>> block;
  const DegreeRun* runs;
  T* spectral;
  Index orders;
  Index fields;
  Index first_degree;
};

/// Transposes between the spectral buffer, which here is complex [order][degree][field], and the caller's block.
template <class T>
class CoefficientStage {
 public:
  explicit CoefficientStage(const Schedule& schedule)
      : block_(schedule.coefficient_block), orders_(std::ssize(schedule.links.front().block_runs)) {
    for (const TeamLink& link : schedule.links) runs_.emplace_back(link.block_runs);
  }

  Index bytes() const { return std::ssize(runs_) * runs_.front().bytes(); }

  void move(Direction direction, int team, const BlockFields& coefficients, T* spectral, Stream stream) const {
    const Index fields = coefficients.fields.size();
    with_direction(direction, [&](auto stores) {
      launch(stream, {block_.stored[1], fields, block_.stored[0]}, fields < 32 ? Warp::row : Warp::tile,
             MoveCoefficients<T, stores()>{BlockArray<LooseComplex<T>>(coefficients), runs_[team].data(), spectral,
                                           orders_, fields, block_.offset[0]});
    });
  }

 private:
  Block block_;
  Index orders_;
  std::vector<DeviceTable<DegreeRun>> runs_;
};

}  // namespace tesseral::cuda
