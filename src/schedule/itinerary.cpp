#include "schedule/itinerary.hpp"

#include <algorithm>

namespace tesseral {
namespace {

std::vector<Leg> toward_coefficients(Operation operation, Index steps) {
  using enum Stage;
  std::vector<Leg> legs;
  const auto add = [&](Operation of, std::initializer_list<Stage> stages) {
    for (const Stage stage : stages) legs.push_back({stage, of});
  };
  add(operation,
      {move_grid, exchange_segments, transform_rings, differentiate, drop_orders, exchange_orders, transform_orders});
  for (Index step = 0; operation == Operation::analysis && step < steps; ++step) {
    if (step > 0) {
      add(Operation::synthesis, {transform_orders, exchange_orders});
      add(Operation::analysis, {drop_orders, fold_orders, exchange_orders, transform_orders});
      legs.back().is_folded = true;
    }
    add(operation, {iterate});
  }
  add(operation, {exchange_coefficients, move_coefficients});
  return legs;
}

}  // namespace

std::vector<Leg> itinerary_of(Operation operation, Index steps) {
  const bool is_transposed = direction_of(operation) == Direction::to_grid;
  std::vector<Leg> legs = toward_coefficients(is_transposed ? adjoint_of(operation) : operation, steps);
  if (is_transposed) {
    std::ranges::reverse(legs);
    for (Leg& leg : legs) leg.operation = adjoint_of(leg.operation);
  }
  // The transpose of a polynomial in a map is the same polynomial in its transpose, so the steps keep their order.
  Index step = 0;
  for (Leg& leg : legs) leg.step = leg.stage == Stage::iterate ? step++ : 0;
  return legs;
}

std::array<std::vector<Leg>, 2> cut_after_sums(const std::vector<Leg>& synthesis) {
  const auto rest = std::ranges::find(synthesis, Stage::transform_orders, &Leg::stage) + 1;
  std::array passes{std::vector(synthesis.begin(), rest), std::vector(rest, synthesis.end())};
  passes[0].push_back({Stage::hold_orders, Operation::synthesis});
  passes[1].insert(passes[1].begin(), {Stage::release_orders, Operation::synthesis});
  return passes;
}

void skip_absent(const Exchanges& exchanges, std::vector<Leg>& legs) {
  std::erase_if(legs, [&](const Leg& leg) {
    return (leg.stage == Stage::exchange_segments && !exchanges[0]) ||
           (leg.stage == Stage::exchange_orders && !exchanges[1]) ||
           (leg.stage == Stage::exchange_coefficients && !exchanges[2]);
  });
}

}  // namespace tesseral
