// SimGrid times the messages, and this file moves their bytes.

#include <cstring>
#include <deque>
#include <map>
#include <simgrid/s4u.hpp>

#include "rank.hpp"

namespace tesseral::simulator {
namespace {

/// The messages of one start().
struct Ticket {
  std::vector<simgrid::s4u::CommPtr> transfers;
  double copying = 0;  ///< The seconds that the rank's own core owes for them.
};

struct Posted {
  void* data;
  Ticket* ticket;
};

/// The messages of one tag from one rank to another. Only those of the side that is ahead wait here.
struct Line {
  simgrid::s4u::Mailbox* mailbox = nullptr;
  std::deque<Posted> sends;
  std::deque<Posted> receives;
};

Line& line_of(int from, int to, int tag) {
  static std::map<std::array<int, 3>, Line> lines;
  Line& line = lines[{from, to, tag}];
  if (line.mailbox == nullptr) line.mailbox = simgrid::s4u::Mailbox::by_name(std::to_string(lines.size()));
  return line;
}

class Messages final : public HostCommunicator {
 public:
  int rank() const override { return rank_.number; }
  int size() const override { return rank_.count; }

  Index start(int tag, std::span<const HostMessage> sends, std::span<const HostMessage> receives) override {
    const Rank::Pause pause;
    Ticket& ticket = tickets_[++last_ticket_];
    for (const HostMessage& message : receives) {
      Line& line = line_of(message.peer, rank(), tag);
      line.receives.push_back({message.data, &ticket});
      match(line, message);
      ticket.transfers.push_back(line.mailbox->get_async<void>(&unused_));
    }
    for (const HostMessage& message : sends) {
      Line& line = line_of(rank(), message.peer, tag);
      line.sends.push_back({message.data, &ticket});
      match(line, message);
      ticket.transfers.push_back(line.mailbox->put_async(this, message.bytes));
      if (!is_neighbour(message.peer)) rank_.bytes_between_nodes += message.bytes;
    }
    return last_ticket_;
  }

  /// Messages move by themselves, so only a wait has anything to do.
  bool test(Index number, double patience) override {
    if (patience == 0) return false;
    const Rank::Pause pause;
    const Ticket& ticket = tickets_.at(number);
    // The core copies what has come while the rest still travels.
    double copied = 0;
    for (const simgrid::s4u::CommPtr& transfer : ticket.transfers) {
      const double owed = ticket.copying - copied;
      copied = ticket.copying;
      if (owed > 0) simgrid::s4u::this_actor::sleep_for(owed);
      transfer->wait();
    }
    if (ticket.copying > copied) simgrid::s4u::this_actor::sleep_for(ticket.copying - copied);
    tickets_.erase(number);
    return true;
  }

 private:
  bool is_neighbour(int peer) const { return rank_.cluster.node_of(peer) == rank_.cluster.node_of(rank()); }

  /// A core is charged what the copy takes here.
  void match(Line& line, const HostMessage& message) const {
    if (line.sends.empty() || line.receives.empty()) return;
    const double start = real_seconds();
    std::memcpy(line.receives.front().data, line.sends.front().data, message.bytes);
    const double seconds = real_seconds() - start;
    if (is_neighbour(message.peer) || rank_.cluster.cores_copy) line.receives.front().ticket->copying += seconds;
    if (!is_neighbour(message.peer) && rank_.cluster.cores_copy) line.sends.front().ticket->copying += seconds;
    line.sends.pop_front();
    line.receives.pop_front();
  }

  Rank& rank_ = *Rank::current();
  std::map<Index, Ticket> tickets_;
  Index last_ticket_ = 0;
  void* unused_ = nullptr;  ///< SimGrid delivers a pointer with each message.
};

}  // namespace

std::shared_ptr<HostCommunicator> make_communicator() { return std::make_shared<Messages>(); }

}  // namespace tesseral::simulator
