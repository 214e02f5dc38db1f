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
        kernels_(kernels.of<T>()),
        tables_(plan.problem.pairs, plan.problem.ring_count(), plan.problem.top_degree(family),
                kept_orders(plan, family), plan.problem.dtype, kernels, plan.threads),
        stored_(orders_.size()),
        butterflies_(orders_.size()) {
    const Index functions = function_count(plan.problem);
    const bool is_wide = kernels_.lanes * Index{sizeof(T)} == max_vector_bytes;
    const bool stores_singles = is_small(plan.problem) && most_bytes_a_function * functions <= plan.table_limit &&
                                (!is_wide || functions <= max_wide_functions);
    const bool stores_batches = stores_singles && !is_wide && functions * Index{sizeof(T)} <= max_batch_bytes;
    const Index butterfly_orders = plan.legendre == LegendreMethod::butterfly ? count_butterfly_orders(plan) : 0;
    const std::vector<double> cosines = signed_cosines(plan.problem);
    std::atomic<bool> lacks_memory = false;
    parallel_for(plan.threads, std::ssize(orders_), 1, [&](Index index, int) {
      if (sums_in_float64(index) || lacks_memory) return;
      const OrderTable& table = tables_[index];
      try {
        const bool folds = orders_[index].order < butterfly_orders;
        if (!stores_singles && !stores_batches && !folds) return;
        FunctionMatrix matrix(latitudes(), table, kernels);
        if (stores_singles) stored_[index].emplace(matrix, kernels_.lanes);
        matrix.normalize(cosines);
        if (folds) butterflies_[index] = make_butterfly<T>(matrix, direct_terms(table), kernels);
        if (!butterflies_[index] && stores_batches) butterflies_[index] = make_dense_products<T>(matrix, kernels);
      } catch (const std::exception&) {
        lacks_memory = true;
      }
    });
    if (lacks_memory) fail(Status::out_of_memory, "cannot allocate the tables of the Legendre sums");
  }

  /// Whether its functions are worth storing.
  static bool is_small(const Problem& problem) {
    const Index outputs = std::max(std::ssize(problem.pairs), problem.spectrum.truncation() / 2 + 1);
    return outputs <= max_stored_outputs && function_count(problem) <= max_single_functions;
  }

  const Latitudes& latitudes() const { return tables_.latitudes(); }
  const OrderTable& table(Index index) const { return tables_[index]; }

  Index bytes() const {
    Index total = tables_.bytes();
    for (const auto& stored : stored_) total += stored ? stored->to_degrees.bytes() + stored->to_latitudes.bytes() : 0;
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

  /// `call_singles` is as in Chunk.
  void sum(Direction direction, Index index, Index call_singles, const OrderJob<T>& job, T* work) const {
    // A whole vector of fields is cheaper as a batch.
    const Index most_singles = sizeof(T) == 4 && !stored_[index] ? max_float32_recurrences : kernels_.lanes;
    const bool singles = call_singles > 0 && call_singles < kernels_.lanes && call_singles <= most_singles;
    const bool to_degrees = direction == Direction::to_coefficients;
    if (singles && stored_[index])
      return (to_degrees ? kernels_.stored_to_degrees : kernels_.stored_to_latitudes)(job, *stored_[index]);
    if (singles || sums_in_float64(index))
      return (to_degrees ? kernels_.singles_to_degrees : kernels_.singles_to_latitudes)(job);
    if (butterflies_[index])
      return (to_degrees ? kernels_.butterfly_to_degrees : kernels_.butterfly_to_latitudes)(job, *butterflies_[index],
                                                                                            work);
    (to_degrees ? kernels_.batch_to_degrees : kernels_.batch_to_latitudes)(job);
  }

 private:
  // Stored functions beat the recurrence while they stay in the caches. A batch shares its cost among many fields, and
  // a single float32 field would pay for it in float64.
  static constexpr Index max_batch_bytes = Index{2} << 20;
  static constexpr Index max_single_functions = sizeof(T) == 4 ? 2'500'000 : 2'000'000;
  static constexpr Index max_float32_recurrences = 2;  ///< Three in float64 cost as much as a float32 batch.
  // With 512-bit vectors the recurrence is twice as fast, and only loses to tables in the second-level cache.
  static constexpr Index max_wide_functions = 150'000;
  static constexpr Index most_bytes_a_function = 32;  ///< For both directions, both families and batches.

  /// The recurrence for single fields sums in float64, which keeps the global mean of a float32 field.
  bool sums_in_float64(Index index) const { return sizeof(T) == 4 && orders_[index].order == 0; }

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
    for (Index m = 0; m < problem.orders(); ++m) {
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
  const RealKernels<T>& kernels_;
  LegendreTables tables_;
  std::vector<std::optional<StoredFunctions<T>>> stored_;
  std::vector<std::optional<Butterfly<T>>> butterflies_;
};

}  // namespace tesseral::cpu
