#include "cpu/order_group.hpp"

#include <utility>

namespace tesseral::cpu {
namespace {

void fill_lane(OrderGroup& group, const OrderTable& table, std::span<const DoubleStep> steps, Index lane, Index lanes) {
  const auto fill = [&](const AlignedArray<double>& array, Index entry, std::initializer_list<double> rows) {
    double* to = &array[entry * std::ssize(rows) * lanes + lane];
    for (const double value : rows) *std::exchange(to, to + lanes) = value;
  };
  for (Index k = 0; k < std::ssize(steps); ++k) {
    const DoubleStep& step = steps[k];
    fill(group.recurrence, k, {step.slope, step.offset});
    fill(group.factors, k, {step.size, step.to_even});
  }
  for (Index tile = 0; tile < table.tiles; ++tile) {
    const Index k = tile * tile_steps;
    fill(group.starts, tile,
         {static_cast<double>(table.active[tile]), table.step[2 * k], 1 / steps[k].size,
          k == 0 ? 1 : 1 / steps[k - 1].size});
  }
}

}  // namespace

OrderGroup::OrderGroup(std::span<const OrderTable* const> orders, Index lanes, Index strip,
                       std::vector<DoubleStep>& scratch) {
  for (const OrderTable* table : orders) {
    positions = std::max(positions, table->positions());
    tiles = std::max(tiles, table->tiles);
    steps = std::max(steps, round_up(ceil_div(table->degrees, 2), 2));
  }
  positions = round_up(positions, strip);
  recurrence = AlignedArray<double>(steps * recurrence_rows * lanes);
  factors = AlignedArray<double>(steps * factor_rows * lanes);
  starts = AlignedArray<double>(tiles * start_rows * lanes);
  starting_tiles.assign(ceil_div(positions, strip), {tiles, 0});
  for (Index lane = 0; lane < std::ssize(orders); ++lane) {
    const OrderTable& table = *orders[lane];
    find_double_steps(table, scratch);
    fill_lane(*this, table, scratch, lane, lanes);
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
