#pragma once

#include <simgrid/forward.h>

#include <string>
#include <vector>

namespace tesseral::simulator {

/// Nodes that each have one link to a switch, which is never the limit. Ranks fill one node after another.
struct Cluster {
  /// From a JSON object with the names of the numbers and switches below. Throws a std::exception that says what is
  /// wrong.
  static Cluster read(const std::string& path);

  int node_of(int rank) const { return rank / ranks_per_node; }
  /// Describes the nodes of so many ranks to SimGrid, and fills `hosts`.
  void build(int ranks);

  int nodes = 0;
  int ranks_per_node = 0;
  double link_gb_s = 0;   ///< In each direction.
  double latency_us = 0;  ///< From node to node.
  double message_us = 0;  ///< What it takes a core to start a send or a receive.
  /// Optional. Whether messages inside a node share a link of that rate too, as TCP does on one machine.
  bool loopback = false;
  /// Optional. Whether the cores at both ends copy a message that takes a link, as over TCP.
  bool cores_copy = false;

  std::vector<simgrid::s4u::Host*> hosts;  ///< By node.
};

}  // namespace tesseral::simulator
