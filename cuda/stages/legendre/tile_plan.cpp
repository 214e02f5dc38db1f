#include "stages/legendre/tile_plan.hpp"

#include "math/polar_cutoff.hpp"

namespace tesseral::cuda {
namespace {

int bytes_of_tile(bool precise) { return precise ? precise_tile * precise_tile * 8 : split_tile * split_tile * 4; }

}  // namespace

TilePlan::TilePlan(const TransformPlan& plan, Family family, Index table_limit) {
  const Problem& problem = plan.problem;
  const PolarCutoff cutoff(problem.pairs, problem.dtype);
  const Index pairs = std::ssize(problem.pairs);
  const Index truncation = problem.spectrum.truncation();
  Index used = 0;
  for (const OwnOrder& own : plan.schedule.orders) {
    const bool precise = is_precise(problem.dtype, own.order);
    const Index tile = precise ? precise_tile : split_tile;
    const Index lowest = function_order(family, own.order);
    const Index positions = pairs - problem.first_pair[own.order];
    const Index degree_tiles = ceil_div(truncation + 1 - lowest, 2 * tile);
    std::vector<int>& reach = reaches_.emplace_back();
    for (Index i = 1, first_pair = pairs; i <= degree_tiles; ++i) {
      first_pair = cutoff.first_pair(std::min(truncation, lowest + 2 * tile * i - 1), lowest, first_pair);
      reach.push_back(static_cast<int>(ceil_div(std::min(positions, pairs - first_pair), tile)));
    }
    const Index bytes = 2 * degree_tiles * ceil_div(positions, tile) * bytes_of_tile(precise);
    if (pieces.empty() || used + bytes > table_limit) {
      pieces.push_back({{std::ssize(orders), std::ssize(orders)}});
      used = 0;
    }
    ++pieces.back().orders.end;
    pieces.back().most_positions = std::max(pieces.back().most_positions, static_cast<int>(round_up(positions, tile)));
    orders.push_back({used, static_cast<int>(degree_tiles), static_cast<int>(ceil_div(positions, tile))});
    is_precise_.push_back(precise);
    used += bytes;
    table_bytes = std::max(table_bytes, used);
  }
}

ProductList TilePlan::products(Direction direction, int block_tiles) const {
  const bool to_degrees = direction == Direction::to_coefficients;
  ProductList list{.products = {}, .piece_starts = {0}};
  const auto add = [&](int order, int first_output) {
    const OrderTiles& own = orders[order];
    const std::vector<int>& reach = reaches_[order];
    const int tile_bytes = bytes_of_tile(is_precise_[order]);
    const int degree_bytes = own.position_tiles * tile_bytes;
    Product product{.offset = own.offset,
                    .order = order,
                    .is_precise = is_precise_[order] ? 1 : 0,
                    .parity_bytes = own.degree_tiles * degree_bytes,
                    .output_bytes = to_degrees ? degree_bytes : tile_bytes,
                    .term_bytes = to_degrees ? tile_bytes : degree_bytes,
                    .first_output = first_output,
                    .first_term = 0,
                    .steps = 0,
                    .bounds = {}};
    product.offset += Index{first_output} * product.output_bytes;
    for (int i = 0; i < block_tiles; ++i) {
      const int output = first_output + i;
      if (!to_degrees) {
        product.bounds[i] = static_cast<std::int16_t>(std::ranges::upper_bound(reach, output) - reach.begin());
      } else if (output < own.degree_tiles) {
        product.bounds[i] = static_cast<std::int16_t>(product.steps = reach[output]);
      }
    }
    if (!to_degrees) {
      product.first_term = product.bounds[0];
      product.steps = own.degree_tiles - product.first_term;
    }
    list.products.push_back(product);
  };
  for (const TablePiece& piece : pieces) {
    for (auto order = static_cast<int>(piece.orders.begin); order < piece.orders.end; ++order) {
      const int outputs = to_degrees ? orders[order].degree_tiles : orders[order].position_tiles;
      for (int first = 0; first < outputs; first += block_tiles) add(order, first);
    }
    list.piece_starts.push_back(static_cast<int>(list.products.size()));
  }
  return list;
}

}  // namespace tesseral::cuda
