#pragma once

#include "launch.cuh"

namespace tesseral::cuda {

/// `inside` is null for an entry that holds no coefficient.
template <bool Stores, class T>
__device__ void move_coefficient(Pair<T>* inside, const StridedRow<LooseComplex<T>>& row, Index column) {
  if constexpr (Stores) {
    const Pair<T> value = inside != nullptr ? *inside : Pair<T>{0, 0};
    if (row.data != nullptr) row[column] = {value.re, value.im};
  } else if (inside != nullptr) {
    *inside = row.data != nullptr ? Pair<T>{row[column].re, row[column].im} : Pair<T>{0, 0};
  }
}

template <class T, bool Stores>
struct MovePacked {
  __device__ void operator()(Index entry, Index field, Index /*z*/) const {
    move_coefficient<Stores>(spectral + entry * fields + field, block(field, 0), entry);
  }

  BlockArray<LooseComplex<T>> block;
  Pair<T>* spectral;
  Index fields;
};

template <class T, bool Stores>
struct MoveCoefficients {
  __device__ void operator()(Index column, Index field, Index row) const {
    const Index degree = first_degree + row;
    const bool holds = column < orders && degree >= runs[column].degrees.begin && degree < runs[column].degrees.end;
    Pair<T>* inside = holds
                          ? reinterpret_cast<Pair<T>*>(
                                spectral + (runs[column].offset + 2 * (degree - runs[column].degrees.begin)) * fields) +
                                field
                          : nullptr;
    move_coefficient<Stores>(inside, block(field, row), column);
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
      : block_(schedule.coefficient_block),
        packed_(schedule.packed),
        orders_(std::ssize(schedule.links.front().block_runs)) {
    for (const TeamLink& link : schedule.links) runs_.emplace_back(link.block_runs);
  }

  Index bytes() const { return std::ssize(runs_) * runs_.front().bytes(); }

  void move(Direction direction, int team, const BlockFields& coefficients, T* spectral, Stream stream) const {
    const Index fields = coefficients.series();
    with_direction(direction, [&](auto stores) {
      if (packed_) {
        return launch(stream, {block_.count[0], fields}, Warp::tile,
                      MovePacked<T, stores()>{BlockArray<LooseComplex<T>>(coefficients),
                                              reinterpret_cast<Pair<T>*>(spectral), fields});
      }
      launch(stream, {block_.stored[1], fields, block_.stored[0]}, fields < 32 ? Warp::row : Warp::tile,
             MoveCoefficients<T, stores()>{BlockArray<LooseComplex<T>>(coefficients), runs_[team].data(), spectral,
                                           orders_, fields, block_.offset[0]});
    });
  }

 private:
  Block block_;
  bool packed_;
  Index orders_;
  std::vector<DeviceTable<DegreeRun>> runs_;
};

}  // namespace tesseral::cuda
