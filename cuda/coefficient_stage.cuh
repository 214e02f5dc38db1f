#pragma once

#include "launch.cuh"

namespace tesseral::cuda {

/// CoefficientFields, by value, so that it travels in a launch's parameters.
template <class T>
struct CoefficientAccess {
  explicit CoefficientAccess(const CoefficientFields& given) : fields(given.size()) {
    std::ranges::copy(given.arrays, arrays);
  }

  /// `inside` has all series of the coefficient, and is null for an entry that holds none.
  template <bool Stores>
  __device__ void move(Pair<T>* inside, Index series, Index row, Index column) const {
    const CoefficientSeries& array = arrays[series];
    T* real = array.data != nullptr ? array.real_part<T>(row, column) : nullptr;
    if constexpr (Stores) {
      if (real == nullptr) return;
      Pair<T> value = inside != nullptr ? inside[series] : Pair<T>{0, 0};
      if (inside != nullptr && array.twin != CoefficientSeries::no_twin)
        value = {value.re + inside[array.twin].re, value.im + inside[array.twin].im};
      if (inside != nullptr && array.accumulates) value = {real[0] + value.re, real[array.imaginary] + value.im};
      real[0] = value.re;
      real[array.imaginary] = value.im;
    } else if (inside != nullptr) {
      inside[series] = real != nullptr ? Pair<T>{real[0], real[array.imaginary]} : Pair<T>{0, 0};
    }
  }

  CoefficientSeries arrays[max_summed_series];
  Index fields;
};

template <class T, bool Stores>
struct MovePacked {
  __device__ void operator()(Index entry, Index series, Index /*z*/) const {
    block.template move<Stores>(spectral + entry * block.fields, series, 0, entry);
  }

  CoefficientAccess<T> block;
  Pair<T>* spectral;
};

template <class T, bool Stores>
struct MoveCoefficients {
  __device__ void operator()(Index column, Index series, Index row) const {
    const Index degree = first_degree + row;
    Pair<T>* inside = nullptr;
    if (column < orders && degree >= runs[column].degrees.begin && degree < runs[column].degrees.end) {
      inside = reinterpret_cast<Pair<T>*>(spectral + (runs[column].offset + 2 * (degree - runs[column].degrees.begin)) *
                                                         block.fields);
    }
    block.template move<Stores>(inside, series, row, column);
  }

  CoefficientAccess<T> block;
  const DegreeRun* runs;
  T* spectral;
  Index orders;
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

  void move(Direction direction, int team, const CoefficientFields& coefficients, T* spectral, Stream stream) const {
    const Index fields = coefficients.size();
    with_direction(direction, [&](auto stores) {
      if (packed_) {
        return launch(
            stream, {block_.count[0], fields}, Warp::tile,
            MovePacked<T, stores()>{CoefficientAccess<T>(coefficients), reinterpret_cast<Pair<T>*>(spectral)});
      }
      launch(stream, {block_.stored[1], fields, block_.stored[0]}, fields < 32 ? Warp::row : Warp::tile,
             MoveCoefficients<T, stores()>{CoefficientAccess<T>(coefficients), runs_[team].data(), spectral, orders_,
                                           block_.offset[0]});
    });
  }

 private:
  Block block_;
  bool packed_;
  Index orders_;
  std::vector<DeviceTable<DegreeRun>> runs_;
};

}  // namespace tesseral::cuda
