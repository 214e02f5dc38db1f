// The program `tesseral` on a simulated cluster: tesseral-simulated CLUSTER.json RANKS bench [OPTION...]

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <simgrid/s4u.hpp>

#include "commands.hpp"
#include "rank.hpp"

// The program's own exchanges are not what is measured, so they go through shared memory and take no time.
namespace tesseral::cli::ranks {
namespace {

using simulator::Rank;

/// Every rank's value.
template <class T>
std::vector<T> gather(const T& value) {
  static std::vector<T> all(count());
  static const simgrid::s4u::BarrierPtr barrier = simgrid::s4u::Barrier::create(count());
  const Rank::Pause pause;
  simgrid::s4u::this_actor::sleep_until(pause.seconds);
  all[own()] = value;
  barrier->wait();
  std::vector<T> copy = all;
  barrier->wait();
  return copy;
}

}  // namespace

void abort(int exit_status) { std::_Exit(exit_status); }
int own() { return Rank::current()->number; }
int count() { return Rank::current()->count; }
void check_launcher() {}
std::optional<Index> bytes_between_nodes() { return Rank::current()->bytes_between_nodes; }

/// A rank is one core.
Group open_world(const GroupOptions& options) {
  if (options.threads > 1) throw InputError("a simulated rank has one thread");
  GroupOptions own = options;
  own.threads = 1;
  return from_host(simulator::make_communicator(), own);
}

void broadcast(std::string& text, int root) { text = gather(own() == root ? text : std::string())[root]; }
double maximum(double value) { return std::ranges::max(gather(value)); }
std::vector<Index> of_each(Index value) { return gather(value); }
void combine_on_node(std::span<std::byte> /*bits*/, int& /*total*/) {}

}  // namespace tesseral::cli::ranks

namespace tesseral::simulator {
namespace {

/// `arguments` are the program's, after one that stands for its name.
int simulate(Cluster cluster, int ranks, std::span<char*> arguments) {
  // The library keeps some state for each thread. CM02 shares a link fairly, with no corrections for TCP.
  std::array<std::string, 6> settings{
      "tesseral-simulated",       "--log=root.threshold:warning", "--cfg=contexts/factory:thread",
      "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0", "--cfg=network/TCP-gamma:0"};
  std::array<char*, settings.size() + 1> words{};
  std::ranges::transform(settings, words.begin(), [](std::string& setting) { return setting.data(); });
  int count = settings.size();
  const simgrid::s4u::Engine engine(&count, words.data());
  cluster.build(ranks);
  // A rank that never ends has failed.
  std::vector<int> statuses(ranks, cli::exit_failed);
  for (int number = 0; number < ranks; ++number) {
    simgrid::s4u::Actor::create("rank", cluster.hosts[cluster.node_of(number)], [&, number] {
      const Rank rank(cluster, number, ranks);
      statuses[number] = cli::run_program(static_cast<int>(arguments.size()), arguments.data());
    });
  }
  engine.run();
  return std::ranges::max(statuses);
}

}  // namespace
}  // namespace tesseral::simulator

int main(int argc, char** argv) try {
  using namespace tesseral;
  if (argc < 4) throw std::runtime_error("give a cluster's file, a number of ranks, and then the program's arguments");
  const auto cluster = simulator::Cluster::read(argv[1]);
  const std::string_view typed = argv[2];
  int ranks = 0;
  const bool is_number = std::from_chars(typed.begin(), typed.end(), ranks).ptr == typed.end();
  if (!is_number || ranks < 1 || cluster.node_of(ranks - 1) >= cluster.nodes) {
    throw std::runtime_error("the ranks must be a number from 1 to the cluster's " +
                             std::to_string(Index{cluster.nodes} * cluster.ranks_per_node));
  }
  return simulator::simulate(cluster, ranks, std::span(argv, argc).subspan(2));
} catch (const std::exception& error) {
  std::cerr << "tesseral-simulated: " << error.what() << '\n';
  return tesseral::cli::exit_bad_input;
}
