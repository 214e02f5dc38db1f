#pragma once

#include "kernel/launch.cuh"

// Where the Legendre sums of one family find their terms and leave their results, by either method.

namespace tesseral::cuda {

/// One own order of one family. Its sums are over the degrees from `lowest` on.
struct alignas(16) OrderPlace {
  int order;
  int lowest;
  int degrees;
  int positions;  ///< Those on which it is kept.
  int first_row;
  int row_count;
  int first_run;
  int run_count;
};

/// A ring or a degree of one order: the rows of a buffer that have its real and its imaginary parts, each as [series].
template <class Real>
struct alignas(16) BufferRow {
  static constexpr int absent = -1;

  int real = absent;
  int imaginary = absent;
  Real factor = 0;  ///< The sums multiply it by this, whether they read it or write it.
};

/// A family's series in a buffer.
template <class T>
struct Columns {
  TESSERAL_DEVICE T* at(int row, int column) const { return first + Index{row} * stride + column; }
  /// An absent row is read as zeros, and not written.
  TESSERAL_DEVICE Pair<double> get(const BufferRow<double>& row, Index column) const {
    if (row.real < 0) return {0, 0};
    return {row.factor * load(at(row.real, 0) + column), row.factor * load(at(row.imaginary, 0) + column)};
  }
  TESSERAL_DEVICE void put(const BufferRow<double>& row, Index column, const Pair<double>& value) const {
    if (row.real < 0) return;
    store(at(row.real, 0) + column, static_cast<T>(row.factor * value.re));
    store(at(row.imaginary, 0) + column, static_cast<T>(row.factor * value.im));
  }
  bool has_whole_packs() const { return is_aligned<Pack<T>>(first) && stride % Pack<T>::size == 0; }

  T* first;
  int stride;
};

/// The row of a degree's real parts in a buffer of runs. Its imaginary parts are the next.
TESSERAL_DEVICE int row_of_degree(const DegreeRun* runs, int count, int degree) {
  const DegreeRun run = last_at_most(runs, count, degree, [](const DegreeRun& one) { return one.degrees.begin; });
  return static_cast<int>(run.offset + 2 * (degree - run.degrees.begin));
}

template <class Real>
TESSERAL_DEVICE BufferRow<Real> row_of_ring(const FourierRow* rows, int count, int ring, Real factor) {
  const FourierRow row = last_at_most(rows, count, ring, [](const FourierRow& one) { return one.rings.begin; });
  const auto real = static_cast<int>(row.offset + ring - row.rings.begin);
  return {real, real + static_cast<int>(row.plane), factor};
}

template <class T>
struct OrderRows {
  /// The equator is its own mirror image, and its odd functions are zero. So it has only a northern row.
  template <class Real>
  TESSERAL_DEVICE BufferRow<Real> ring(const OrderPlace& place, int position, bool is_south) const {
    if (position >= place.positions) return {};
    const int north = (rings + 1) / 2 - 1 - position;
    const int south = rings - 1 - north;
    if (is_south && south == north) return {};
    const double weight = place.order < resampled ? 1 : look_up(pair_factors + north);
    return row_of_ring(rows + place.first_row, place.row_count, is_south ? south : north, static_cast<Real>(weight));
  }

  /// Step k of a parity is the degree 2 k + parity above the lowest.
  template <class Real>
  TESSERAL_DEVICE BufferRow<Real> degree(const OrderPlace& place, int step, int parity) const {
    if (2 * step + parity >= place.degrees) return {};
    const int l = place.lowest + 2 * step + parity;
    const double factor =
        degree_factors == nullptr ? 1 : look_up(degree_factors + l) * look_up(order_factors + place.order);
    const int real = row_of_degree(runs + place.first_run, place.run_count, l);
    return {real, real + 1, static_cast<Real>(factor)};
  }

  const OrderPlace* places;
  const FourierRow* rows;
  const DegreeRun* runs;
  const double* pair_factors;
  const double* degree_factors;  ///< Null if the degrees have no factors.
  const double* order_factors;
  Columns<T> fourier;
  Columns<T> degrees;
  int series;
  int rings;
  int resampled;  ///< Orders below this have their weights already.
};

/// The Legendre sums of one family, by one of the methods of stages.hpp.
template <class T>
class FamilySums {
 public:
  FamilySums() = default;
  FamilySums(const FamilySums&) = delete;
  FamilySums& operator=(const FamilySums&) = delete;
  virtual ~FamilySums() = default;

  virtual Index bytes() const = 0;
  virtual Index scratch_bytes(Index /*series*/) const { return 0; }
  virtual void run(Direction direction, const OrderRows<T>& rows, bool allow_tf32, std::byte* scratch,
                   Stream stream) const = 0;
};

}  // namespace tesseral::cuda
