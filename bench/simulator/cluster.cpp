#include "cluster.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <simgrid/s4u.hpp>
#include <stdexcept>

namespace tesseral::simulator {

Cluster Cluster::read(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  nlohmann::json left = nlohmann::json::parse(file);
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
  take("message_us", cluster.message_us);
  take("loopback", cluster.loopback);
  take("cores_copy", cluster.cores_copy);
  if (!left.empty())
    throw std::runtime_error(path + " has the unknown key " + nlohmann::json(left.begin().key()).dump());
  return cluster;
}

void Cluster::build(int ranks) {
  namespace s4u = simgrid::s4u;
  s4u::NetZone* const zone = s4u::create_star_zone("cluster");
  for (int node = 0; node <= node_of(ranks - 1); ++node) {
    const std::string name = "node" + std::to_string(node);
    auto* const place = hosts.emplace_back(zone->create_host(name, 1.0)->seal())->get_netpoint();
    const s4u::Link* const link = zone->create_split_duplex_link(name, 1e9 * link_gb_s)->seal();
    zone->add_route(place, nullptr, nullptr, nullptr, {{link, s4u::LinkInRoute::Direction::UP}}, true);
    if (!loopback) continue;
    const s4u::LinkInRoute inside(zone->create_link(name + " inside", 1e9 * link_gb_s)->seal());
    zone->add_route(place, place, nullptr, nullptr, {inside}, false);
  }
  zone->seal();
}

}  // namespace tesseral::simulator
