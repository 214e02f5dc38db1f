// SimGrid times the messages between nodes, and this file moves their bytes. Each change of thread is slow, so a rank
// runs ahead until it has to wait, and SimGrid's own thread does the rest at the proper times.

#include <cstring>
#include <deque>
#include <map>
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u.hpp>

#include "rank.hpp"

namespace tesseral::simulator {
namespace {

namespace s4u = simgrid::s4u;
using simgrid::kernel::timer::Timer;

/// The messages of one start().
struct Ticket {
  struct Arrival {
    double time;
    double copying;  ///< The seconds that the rank's own core then needs.
  };

  bool is_complete() const { return arrivals.size() == messages; }
  void note(const Arrival& arrival) {
    arrivals.push_back(arrival);
    if (is_complete() && waiter) waiter->release();
  }

  std::size_t messages = 0;
  std::vector<Arrival> arrivals{};
  s4u::SemaphorePtr waiter{};
};

struct Posted {
  HostMessage message;
  Ticket* ticket;
};

/// A send that has met its receive.
struct Matched {
  Posted send;
  Posted receive;
};

/// The way of messages from rank to rank. All of it runs on SimGrid's own thread.
class Network {
 public:
  static Network& of(const Cluster& cluster) {
    static Network network(cluster);
    return network;
  }

  void post(int rank, int tag, bool is_send, const Posted& posted) {
    const int peer = posted.message.peer;
    const std::array key{is_send ? rank : peer, is_send ? peer : rank, tag};
    Unmatched& own = is_send ? sends_ : receives_;
    Unmatched& others = is_send ? receives_ : sends_;
    const auto other = others.lower_bound(key);
    if (other == others.end() || other->first != key) return void(own.emplace(key, posted));
    const Posted met = others.extract(other).mapped();
    const Matched matched{is_send ? posted : met, is_send ? met : posted};
    if (cluster_.node_of(rank) == cluster_.node_of(peer) && !cluster_.loopback) return deliver(matched, true);
    Sender& sender = senders_[key[0]];
    sender.queue.push_back(matched);
    if (!sender.flow) start_next(sender);
  }

 private:
  /// A rank's messages leave its node one after another.
  struct Sender {
    std::deque<Matched> queue;
    s4u::CommPtr flow;
  };

  explicit Network(const Cluster& cluster) : cluster_(cluster) {
    s4u::Activity::on_completion_cb([this](const s4u::Activity& flow) {
      Sender& sender = *travelling_.extract(&flow).mapped();
      // SimGrid still uses this flow, and is in the middle of its list of them.
      Timer::set(s4u::Engine::get_clock(), [this, &sender] {
        deliver(sender.queue.front(), false);
        sender.queue.pop_front();
        sender.flow = nullptr;
        if (!sender.queue.empty()) start_next(sender);
      });
    });
  }

  void start_next(Sender& sender) {
    const auto& [send, receive] = sender.queue.front();
    sender.flow = s4u::Comm::sendto_async(cluster_.hosts[cluster_.node_of(receive.message.peer)],
                                          cluster_.hosts[cluster_.node_of(send.message.peer)], send.message.bytes);
    travelling_[sender.flow.get()] = &sender;
  }

  /// A core is charged what the copy takes here. The latency comes last, since it does not hold up the next message.
  void deliver(const Matched& matched, bool is_in_node) const {
    constexpr double latency_in_node_us = 0.3;
    const double start = real_seconds();
    std::memcpy(matched.receive.message.data, matched.send.message.data, matched.send.message.bytes);
    const double copying = is_in_node || cluster_.cores_copy ? real_seconds() - start : 0;
    const double time = s4u::Engine::get_clock() + 1e-6 * (is_in_node ? latency_in_node_us : cluster_.latency_us);
    matched.send.ticket->note({time, is_in_node ? 0 : copying});
    matched.receive.ticket->note({time, copying});
  }

  /// By sender, receiver and tag, and then in the order of posting.
  using Unmatched = std::multimap<std::array<int, 3>, Posted>;

  const Cluster& cluster_;
  Unmatched sends_;
  Unmatched receives_;
  std::map<int, Sender> senders_;
  std::map<const s4u::Activity*, Sender*> travelling_;
};

class Messages final : public HostCommunicator {
 public:
  int rank() const override { return rank_.number; }
  int size() const override { return rank_.count; }

  Index start(int tag, std::span<const HostMessage> sends, std::span<const HostMessage> receives) override {
    Rank::Pause pause;
    Ticket& ticket = tickets_[++last_ticket_] = {sends.size() + receives.size()};
    const Cluster& cluster = rank_.cluster;
    for (const HostMessage& message : sends)
      rank_.bytes_between_nodes += cluster.node_of(message.peer) != cluster.node_of(rank()) ? message.bytes : 0;
    pause.seconds += 1e-6 * cluster.message_us * static_cast<double>(ticket.messages);
    Timer::set(pause.seconds, [&cluster, &ticket, tag, own = rank(), out = std::vector(sends.begin(), sends.end()),
                               in = std::vector(receives.begin(), receives.end())] {
      for (const HostMessage& message : in) Network::of(cluster).post(own, tag, false, {message, &ticket});
      for (const HostMessage& message : out) Network::of(cluster).post(own, tag, true, {message, &ticket});
    });
    return last_ticket_;
  }

  /// Messages move by themselves, so only a wait has anything to do.
  bool test(Index number, double patience) override {
    if (patience == 0) return false;
    Rank::Pause pause;
    Ticket& ticket = tickets_.at(number);
    if (!ticket.is_complete()) {
      ticket.waiter = awake_;
      awake_->acquire();
    }
    // The core copies what has come while the rest still travels.
    for (const Ticket::Arrival& arrival : ticket.arrivals)
      pause.seconds = std::max(pause.seconds, arrival.time) + arrival.copying;
    tickets_.erase(number);
    return true;
  }

 private:
  Rank& rank_ = *Rank::current();
  std::map<Index, Ticket> tickets_;
  Index last_ticket_ = 0;
  s4u::SemaphorePtr awake_ = s4u::Semaphore::create(0);
};

}  // namespace

std::shared_ptr<HostCommunicator> make_communicator() { return std::make_shared<Messages>(); }

}  // namespace tesseral::simulator
