#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/function_matrix.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {

/// cos theta by position. Storing the south first is the same as changing its sign.
inline std::vector<double> signed_cosines(const Problem& problem) {
  std::vector<double> cosines(problem.pairs.size());
  for (Index position = 0; position < std::ssize(cosines); ++position) {
    const auto cosine = static_cast<double>(problem.pairs[pair_at(position, std::ssize(cosines))].cos);
    cosines[position] = problem.grid.options().south_first ? -cosine : cosine;
  }
  return cosines;
}

/// The tables of one family for one rank's orders, and the choice among the kernels that sum an order.
/// The choice follows from the global problem and the call's field count, so the bits do not depend on the mesh.
template <class T>
class FamilySums {
 public:
  FamilySums(const TransformPlan& plan, Family family, const Kernels& kernels)
      : orders_(plan.schedule.orders),
        kernels_(kernels),
        tables_(plan.problem.pairs, plan.problem.ring_count(), plan.problem.top_degree(family),
                kept_orders(plan, family), plan.problem.dtype, kernels, plan.threads),
        stored_(orders_.size()),
        butterflies_(orders_.size()),
        shares_(orders_.size()) {
    const Index functions = function_count(plan.problem);
    // With 512-bit vectors, the recurrence is faster than any table.
    stores_singles_ = !is_wide() && is_small(plan.problem) && most_bytes_a_function * functions <= plan.table_limit;
    stores_batches_ = stores_singles_ && functions * Index{sizeof(T)} <= max_batch_bytes;
    const Index butterfly_orders = plan.legendre == LegendreMethod::butterfly ? count_butterfly_orders(plan) : 0;
    const std::vector<double> cosines = signed_cosines(plan.problem);
    std::atomic<bool> lacks_memory = false;
    parallel_for(plan.threads, std::ssize(orders_), 1, [&](Index index, int) {
      if (sums_in_float64(index) || lacks_memory) return;
      const OrderTable& table = tables_[index];
      try {
        const bool folds = !stores_batches_ && orders_[index].order < butterfly_orders;
        if (!stores_singles_ && !folds) return;
        FunctionMatrix matrix(latitudes(), table, kernels);
        if (stores_singles_) stored_[index].emplace(matrix, kernels.of<T>().lanes);
        matrix.normalize(cosines);
        if (stores_batches_) butterflies_[index] = make_dense_products<T>(matrix, kernels);
        if (!folds) return;
        Butterfly<T> butterfly = make_butterfly<T>(matrix, kernels);
        shares_[index] = static_cast<double>(butterfly.terms()) / static_cast<double>(direct_terms(table));
        if (pays(shares_[index], max_chunk_fields)) butterflies_[index] = std::move(butterfly);
      } catch (const std::exception&) {
        lacks_memory = true;
      }
    });
    if (lacks_memory) fail(Status::out_of_memory, "cannot allocate the tables of the Legendre sums");
    group_orders();
  }

  /// Whether its functions are worth storing.
  static bool is_small(const Problem& problem) {
    const Index outputs = std::max(std::ssize(problem.pairs), problem.spectrum.truncation() / 2 + 1);
    return outputs <= max_stored_outputs && function_count(problem) <= max_single_functions;
  }

  const Latitudes& latitudes() const { return tables_.latitudes(); }
  const OrderTable& table(Index index) const { return tables_[index]; }

  /// Consecutive ones among the rank's orders.
  const OrderGroup& group(Index number) const { return groups_[number]; }
  /// Order 0 in every lane, for its fields.
  const OrderGroup& zonal_group() const { return zonal_group_.value(); }

  /// The most series that go through the kernels for single fields. A whole vector of them is cheaper as a batch, and
  /// so are a few in float32 if they would need the recurrence in float64.
  Index most_singles() const {
    const Index in_groups = is_wide() ? 3 : 2;
    return std::min(kernels_.of<T>().lanes - 1, sizeof(T) == 8 || stores_singles_ ? max_single_fields : in_groups);
  }
  /// Whether groups take all orders of a chunk. `call_singles` is as in Chunk.
  bool sums_in_groups(Index call_singles) const { return !stores_singles_ && are_singles(call_singles); }
  /// Whether the zonal group takes this order otherwise. Its float64 sums keep the global mean of a float32 field.
  bool sums_in_float64(Index index) const { return sizeof(T) == 4 && orders_[index].order == 0; }

  Index bytes() const {
    Index total = tables_.bytes() + (zonal_group_ ? zonal_group_->bytes() : 0);
    for (const OrderGroup& group : groups_) total += group.bytes();
    for (const auto& stored : stored_) total += stored ? stored->bytes() : 0;
    for (const auto& butterfly : butterflies_) total += butterfly ? butterfly->bytes() : 0;
    return total;
  }

  /// The numbers of work space that a thread needs for the butterflies.
  Index work_size() const {
    Index rows = 0;
    for (const auto& butterfly : butterflies_) {
      if (butterfly)
        rows = std::max({rows, panel_rows(butterfly->parities[0].rows), panel_rows(butterfly->parities[1].rows)});
    }
    return 4 * max_chunk_fields * rows;
  }

  /// For an order that no group takes. The whole call has `call_series` of this family.
  void sum(Direction direction, Index index, Index call_singles, Index call_series, const OrderJob<T>& job,
           T* work) const {
    const bool to_degrees = direction == Direction::to_coefficients;
    const RealKernels<T>& kernels = kernels_.of<T>();
    if (stored_[index] && are_singles(call_singles))
      return (to_degrees ? kernels.stored_to_degrees : kernels.stored_to_latitudes)(job, *stored_[index]);
    const Index series =
        call_singles > 0 ? call_singles : ceil_div(call_series, ceil_div(call_series, max_chunk_fields));
    if (butterflies_[index] && (stores_batches_ || pays(shares_[index], series)))
      return (to_degrees ? kernels.butterfly_to_degrees : kernels.butterfly_to_latitudes)(job, *butterflies_[index],
                                                                                          work);
    (to_degrees ? kernels.batch_to_degrees : kernels.batch_to_latitudes)(job);
  }

 private:
  // Stored functions beat the recurrence while they stay in the caches. A batch shares its cost among many fields, and
  // a single float32 field would pay for it in float64.
  static constexpr Index max_batch_bytes = Index{2} << 20;
  static constexpr Index max_single_functions = sizeof(T) == 4 ? 2'500'000 : 2'000'000;
  static constexpr Index most_bytes_a_function = 32;  ///< For both directions, both families and batches.

  bool is_wide() const { return kernels_.f64.lanes * Index{sizeof(double)} == max_vector_bytes; }
  bool are_singles(Index call_singles) const { return call_singles > 0 && call_singles <= most_singles(); }

  /// Whether a butterfly with this share of the direct terms is faster on a chunk. Both directions must choose alike,
  /// to be exact adjoints, so this is a fit to the slower one. It counts the direct sums of one vector of series as 1.
  bool pays(double share, Index series) const {
    constexpr double reading_tables = 1;
    constexpr double recurrence = 0.15;
    const Index lanes = kernels_.of<T>().lanes;
    const double for_each_vector = is_wide() ? 1.5 : 1.25;
    const double direct = static_cast<double>(round_up(series, kernels_.f64.lanes)) / static_cast<double>(lanes);
    return share * (reading_tables + for_each_vector * static_cast<double>(ceil_div(series, lanes))) <
           recurrence + direct;
  }

  void group_orders() {
    const Index lanes = kernels_.f64.lanes;
    std::vector<const OrderTable*> tables;
    std::vector<DoubleStep> steps;
    for_each_batch(stores_singles_ ? 0 : std::ssize(orders_), lanes, [&](Range indices) {
      tables.clear();
      for (Index index = indices.begin; index < indices.end; ++index) tables.push_back(&tables_[index]);
      groups_.emplace_back(tables, lanes, kernels_.strip_positions, steps);
    });
    if (orders_.empty() || !sums_in_float64(0)) return;
    tables.assign(lanes, &tables_[0]);
    zonal_group_.emplace(tables, lanes, kernels_.strip_positions, steps);
  }

  /// Of all ranks' orders.
  static Index function_count(const Problem& problem) {
    Index terms = 0;
    for (Index m = 0; m < problem.orders(); ++m)
      terms += (problem.spectrum.truncation() + 1 - m) * (std::ssize(problem.pairs) - problem.first_pair[m]);
    return terms;
  }

  static std::vector<KeptOrder> kept_orders(const TransformPlan& plan, Family family) {
    std::vector<KeptOrder> kept;
    kept.reserve(plan.schedule.orders.size());
    for (const OwnOrder& own : plan.schedule.orders)
      kept.push_back({function_order(family, own.order), plan.problem.first_pair[own.order]});
    return kept;
  }

  /// The low orders gain most, so they are taken until the limit is reached.
  static Index count_butterfly_orders(const TransformPlan& plan) {
    constexpr Index fewest_degrees = 64;
    const Problem& problem = plan.problem;
    Index room = problem.families.scalar && problem.families.wind ? plan.table_limit / 2 : plan.table_limit;
    // A thread's work space, which has about three rows for each degree.
    room -= 4 * max_chunk_fields * 3 * problem.spectrum.truncation() * Index{sizeof(T)};
    // Order 0 has none in float32.
    for (Index m = sizeof(T) == 4 ? 1 : 0; m < problem.orders(); ++m) {
      const Index degrees = problem.spectrum.truncation() + 1 - m;
      room -= estimate_butterfly_bytes<T>(std::ssize(problem.pairs) - problem.first_pair[m], degrees);
      if (room < 0 || degrees < fewest_degrees) return m;
    }
    return problem.orders();
  }

  static Index direct_terms(const OrderTable& table) {
    Index terms = 0;
    for (Index tile = 0; tile < table.tiles; ++tile) terms += tile_degrees * table.active[tile];
    return terms;
  }

  const std::vector<OwnOrder>& orders_;
  const Kernels& kernels_;
  LegendreTables tables_;
  bool stores_singles_ = false;
  bool stores_batches_ = false;
  std::vector<OrderGroup> groups_;
  std::optional<OrderGroup> zonal_group_;
  std::vector<std::optional<StoredFunctions<T>>> stored_;
  std::vector<std::optional<Butterfly<T>>> butterflies_;
  std::vector<double> shares_;  ///< Each butterfly's terms, over those of the direct sums.
};

}  // namespace tesseral::cpu
