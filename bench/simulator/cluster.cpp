#include "cluster.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <simgrid/s4u.hpp>
#include <stdexcept>

namespace tesseral::simulator {

Cluster Cluster::read(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  nlohmann::json left = nlohmann::json::parse(file, nullptr, true, true);
  const auto take = [&]<class T>(const char* key, T& value) {
    if (std::is_same_v<T, bool> && !left.contains(key)) return;
    const nlohmann::json given = left.contains(key) ? left[key] : nlohmann::json();
    if constexpr (std::is_same_v<T, bool>) {
      if (!given.is_boolean()) throw std::runtime_error(path + ": " + key + " must be true or false");
    } else if (!given.is_number() || given <= 0 || given > 1e9 || given != given.get<T>()) {
      throw std::runtime_error(path + " needs " + key + ", a positive " +
                               (std::is_integral_v<T> ? "integer" : "number"));
    }
    value = given.get<T>();
    left.erase(key);
  };
  Cluster cluster;
  take("nodes", cluster.nodes);
  take("ranks_per_node", cluster.ranks_per_node);
  take("link_gb_s", cluster.link_gb_s);
  take("latency_us", cluster.latency_us);
  take("half_duplex", cluster.half_duplex);
  take("cores_copy", cluster.cores_copy);
  if (!left.empty())
    throw std::runtime_error(path + " has the unknown key " + nlohmann::json(left.begin().key()).dump());
  return cluster;
}

std::vector<simgrid::s4u::Host*> Cluster::build(int ranks) const {
  namespace s4u = simgrid::s4u;
  using Sharing = s4u::Link::SharingPolicy;
  // Inside a node, the receiver's core pays for the bytes, so this link only has a latency.
  constexpr double unlimited = 1e15;
  constexpr double latency_in_node = 3e-7;
  s4u::NetZone* const zone = s4u::create_star_zone("cluster");
  std::vector<s4u::Host*> hosts;
  for (int node = 0; node <= node_of(ranks - 1); ++node) {
    const std::string name = "node" + std::to_string(node);
    auto* const place = hosts.emplace_back(zone->create_host(name, 1.0)->seal())->get_netpoint();
    s4u::Link* const link =
        half_duplex ? zone->create_link(name, 1e9 * link_gb_s) : zone->create_split_duplex_link(name, 1e9 * link_gb_s);
    link->set_latency(1e-6 * latency_us / 2)->seal();
    zone->add_route(place, nullptr, nullptr, nullptr,
                    {{link, half_duplex ? s4u::LinkInRoute::Direction::NONE : s4u::LinkInRoute::Direction::UP}}, true);
    s4u::Link* const memory = zone->create_link(name + " memory", unlimited);
    memory->set_sharing_policy(Sharing::FATPIPE)->set_latency(latency_in_node)->seal();
    zone->add_route(place, place, nullptr, nullptr, {s4u::LinkInRoute(memory)}, false);
  }
  zone->seal();
  return hosts;
}

}  // namespace tesseral::simulator
