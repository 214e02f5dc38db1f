#include "cpu/order_group.hpp"

#include <utility>

namespace tesseral::cpu {
namespace {

void fill_lane(OrderGroup& group, const OrderTable& table, Index lane, Index lanes) {
  const auto fill = [&](const AlignedArray<double>& array, Index entry, std::initializer_list<double> rows) {
    double* to = &array[entry * std::ssize(rows) * lanes + lane];
    for (const double value : rows) *std::exchange(to, to + lanes) = value;
  };
  const std::vector<DoubleStep> steps = double_steps_of(table);
  for (Index k = 0; k < std::ssize(steps); ++k) {
    const DoubleStep& step = steps[k];
    fill(group.recurrence, k, {step.slope, step.offset});
    fill(group.factors, k, {step.size, table.scale[2 * k] * step.to_even, table.scale[2 * k + 1] * step.size});
  }
  for (Index tile = 0; tile < table.tiles; ++tile) {
    const Index k = tile * tile_steps;
    fill(group.starts, tile,
         {tile == 0 ? 0.0 : table.active[tile - 1], static_cast<double>(table.active[tile]), table.step[2 * k],
          1 / steps[k].size, k == 0 ? 1 : 1 / steps[k - 1].size});
  }
}

}  // namespace

OrderGroup::OrderGroup(std::span<const OrderTable* const> orders, Index lanes, Index strip) {
  for (const OrderTable* table : orders) {
    positions = std::max(positions, table->positions());
    tiles = std::max(tiles, table->tiles);
    steps = std::max(steps, round_up(ceil_div(table->degrees, 2), 2));
  }
  recurrence = AlignedArray<double>(steps * recurrence_rows * lanes);
  factors = AlignedArray<double>(steps * factor_rows * lanes);
  starts = AlignedArray<double>(tiles * start_rows * lanes);
  starting_tiles.assign(ceil_div(positions, strip), {tiles, 0});
  for (Index lane = 0; lane < std::ssize(orders); ++lane) {
    const OrderTable& table = *orders[lane];
    fill_lane(*this, table, lane, lanes);
    for (Index tile = 0, first = 0; tile < table.tiles; first = table.active[tile++]) {
      for (Index index = first / strip; first < table.active[tile] && index * strip < table.active[tile]; ++index) {
        Range& starting = starting_tiles[index];
        starting = {std::min(starting.begin, tile), std::max(starting.end, tile + 1)};
      }
    }
  }
}

Index OrderGroup::bytes() const {
  return recurrence.bytes() + factors.bytes() + starts.bytes() + std::ssize(starting_tiles) * Index{sizeof(Range)};
}

}  // namespace tesseral::cpu
