#pragma once

#include <simgrid/forward.h>

#include <string>
#include <vector>

namespace tesseral::simulator {

/// Nodes that each have one link to a switch, which is never the limit. Ranks fill one node after another.
struct Cluster {
  /// From a JSON object with these members' names. Throws a std::exception that says what is wrong.
  static Cluster read(const std::string& path);

  int node_of(int rank) const { return rank / ranks_per_node; }
  /// Describes the nodes of so many ranks to SimGrid.
  std::vector<simgrid::s4u::Host*> build(int ranks) const;

  int nodes = 0;
  int ranks_per_node = 0;
  double link_gb_s = 0;   ///< In each direction.
  double latency_us = 0;  ///< From node to node.
  /// Optional. Whether both directions share the link's rate.
  bool half_duplex = false;
  /// Optional. Whether the cores at both ends copy a message between nodes, as over TCP.
  bool cores_copy = false;
};

}  // namespace tesseral::simulator
