#pragma once

#include "runtime/blas.hpp"
#include "stages/legendre/order_rows.cuh"
#include "stages/legendre/resampling_matrices.hpp"

namespace tesseral::cuda {

/// One resampled order. A slot without one has no rows.
struct ResampledOrder {
  int first_row = 0;
  int row_count = 0;
};

/// Between the Fourier buffer and profiles [symmetry][pair][slot][field], with symmetries as in resampling_matrices().
template <class T, bool Folds>
struct FoldProfiles {
  __device__ void operator()(Index field, Index pair, Index index) const {
    const ResampledOrder order = orders[index];
    const Index pairs = (rings + 1) / 2;
    Pair<double>* even = profiles + ((index / slots * 2 * pairs + pair) * slots + index % slots) * fields + field;
    Pair<double>* odd = even + pairs * slots * fields;
    if (order.row_count == 0) {
      if (Folds) *even = *odd = {0, 0};
      return;
    }
    const auto north = row_of_ring(rows + order.first_row, order.row_count, static_cast<int>(pair), 1.0);
    const auto south = row_of_ring(rows + order.first_row, order.row_count, static_cast<int>(rings - 1 - pair), 1.0);
    if constexpr (Folds) {
      const Pair<double> n = fourier.get(north, field);
      const Pair<double> s = fourier.get(south, field);
      *even = {(n.re + s.re) / 2, (n.im + s.im) / 2};
      *odd = {(n.re - s.re) / 2, (n.im - s.im) / 2};
    } else {
      fourier.put(south, field, {even->re - odd->re, even->im - odd->im});
      fourier.put(north, field, {even->re + odd->re, even->im + odd->im});
    }
  }

  const ResampledOrder* orders;  ///< [order's parity][slot]
  const FourierRow* rows;
  Columns<T> fourier;
  Pair<double>* profiles;
  Index rings;
  int slots;
  int fields;
};

/// Resamples a rank's low orders where they lie in the Fourier buffer, by one batched float64 GEMM.
template <class T>
class ResamplingStage {
 public:
  ResamplingStage(const TransformPlan& plan, Family family, const Blas& blas)
      : blas_(blas), rings_(plan.problem.grid.rings()), pairs_(ceil_div(rings_, 2)) {
    std::array<std::vector<ResampledOrder>, 2> by_parity;
    std::vector<FourierRow> rows;
    for (const OwnOrder& own : plan.schedule.orders) {
      if (own.order >= plan.problem.resampling.orders) break;
      by_parity.at(function_order(family, own.order) % 2)
          .push_back({static_cast<int>(rows.size()), static_cast<int>(own.rows.size())});
      rows.insert(rows.end(), own.rows.begin(), own.rows.end());
    }
    slots_ = std::max(std::ssize(by_parity[0]), std::ssize(by_parity[1]));
    std::vector<ResampledOrder> orders(2 * slots_);
    std::ranges::copy(by_parity[0], orders.begin());
    std::ranges::copy(by_parity[1], orders.begin() + slots_);
    orders_ = DeviceTable(orders);
    rows_ = DeviceTable(rows);
    matrices_ = resampling_matrices(plan.problem.resampling, pairs_, blas);
  }

  Index bytes() const { return orders_.bytes() + rows_.bytes() + matrices_.bytes(); }
  Index scratch_bytes(Index fields) const { return 2 * profile_count(fields) * Index{sizeof(Pair<double>)}; }

  void apply(const Columns<T>& fourier, Index fields, std::byte* scratch, Stream stream) const {
    auto* given = reinterpret_cast<Pair<double>*>(scratch);
    Pair<double>* result = given + profile_count(fields);
    const auto move = [&](auto folds, Pair<double>* profiles) {
      for_each_index(stream, {fields, pairs_, 2 * slots_}, Warp::row,
                     FoldProfiles<T, folds()>{orders_.data(), rows_.data(), fourier, profiles, rings_,
                                              static_cast<int>(slots_), static_cast<int>(fields)});
    };
    const Index parts = 2 * slots_ * fields;
    move(std::true_type(), given);
    blas_.multiply({DType::f64,
                    parts,
                    pairs_,
                    pairs_,
                    {given, parts, false, parts * pairs_},
                    {matrices_.data(), pairs_, false, pairs_ * pairs_},
                    {result, parts, false, parts * pairs_},
                    false,
                    profile_symmetries},
                   stream);
    move(std::false_type(), result);
  }

 private:
  Index profile_count(Index fields) const { return profile_symmetries * pairs_ * slots_ * fields; }

  const Blas& blas_;
  Index rings_;
  Index pairs_;
  Index slots_ = 0;
  DeviceTable<ResampledOrder> orders_;
  DeviceTable<FourierRow> rows_;
  DeviceTable<double> matrices_;
};

}  // namespace tesseral::cuda
