#include "comm/mesh_choice.hpp"

#include <vector>

#include "support/catch.hpp"

TEST_CASE("the chosen mesh keeps its rows inside the nodes", "[layout]") {
  const auto width = [](int ranks, const auto& node_of) {
    std::vector<std::uint64_t> nodes(ranks);
    for (int rank = 0; rank < ranks; ++rank) nodes[rank] = node_of(rank);
    return tesseral::choose_mesh_width(nodes);
  };
  const auto filling = [](int per_node) { return [=](int rank) { return rank / per_node; }; };
  // Inside one node it is nearly square.
  for (const auto& [ranks, expected] : {std::pair{1, 1}, {2, 1}, {4, 2}, {7, 1}, {12, 3}, {64, 8}})
    CHECK(width(ranks, filling(64)) == expected);
  CHECK(width(64, filling(32)) == 4);
  CHECK(width(256, filling(32)) == 8);
  CHECK(width(4096, filling(16)) == 16);
  CHECK(width(36, filling(4)) == 4);
  CHECK(width(16, filling(1)) == 1);
  // Where the ranks go round the nodes, any row would leave its node.
  CHECK(width(16, [](int rank) { return rank % 4; }) == 1);
}
