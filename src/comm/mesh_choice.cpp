#include "comm/mesh_choice.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace tesseral {
namespace {

/// The share of an all-to-all's bytes that leave their node, in lines of `length` ranks that lie `step` apart.
double share_between_nodes(std::span<const std::uint64_t> nodes, int length, int step) {
  const auto ranks = static_cast<int>(nodes.size());
  double staying = 0;
  for (int first = 0; first < ranks; ++first) {
    if (first / step % length != 0) continue;
    std::map<std::uint64_t, double> counts;
    for (int i = 0; i < length; ++i) ++counts[nodes[first + i * step]];
    for (const auto& [node, count] : counts) staying += count * count;
  }
  return 1 - staying / length / ranks;
}

}  // namespace

int choose_mesh_width(std::span<const std::uint64_t> nodes) {
  // Rows trade grid points, and columns trade Fourier coefficients, which lack derivatives and the higher orders.
  constexpr double of_rows = 4;
  constexpr double of_columns = 3;
  constexpr double rounding = 1e-9;
  const auto ranks = static_cast<int>(nodes.size());
  // Of meshes that send as much, a tall one leaves a column enough fields to overlap its messages between nodes.
  const double best_aspect = std::ranges::count(nodes, nodes.front()) == ranks ? 1 : 4;
  int best = 1;
  double least_sent = HUGE_VAL;
  double least_misshapen = HUGE_VAL;
  for (int width = 1; width <= ranks; ++width) {
    if (ranks % width != 0) continue;
    const int height = ranks / width;
    const double sent =
        of_rows * share_between_nodes(nodes, width, 1) + of_columns * share_between_nodes(nodes, height, width);
    const double misshapen = std::max(height / (width * best_aspect), width * best_aspect / height);
    if (sent < least_sent - rounding || (sent < least_sent + rounding && misshapen < least_misshapen - rounding)) {
      best = width;
      least_sent = sent;
      least_misshapen = misshapen;
    }
  }
  return best;
}

}  // namespace tesseral
