// Ranks as threads of one process, on a HostCommunicator. They take turns, because Catch2's assertions are not
// thread-safe: a rank runs until it waits for another.

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <semaphore>
#include <thread>

#include "mpi/launcher.hpp"
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "tesseral/host_communicator.hpp"

namespace test {
namespace {

using tesseral::HostMessage;
using tesseral::Index;

thread_local int thread_rank = 0;
thread_local bool is_rank = false;

class Turns {
 public:
  explicit Turns(int ranks) : seats_(ranks) {}

  void run(const std::function<void()>& body) {
    std::vector<std::jthread> threads;
    threads.reserve(seats_.size());
    for (Seat& seat : seats_) seat.has_ended = false;
    for (std::size_t rank = 0; rank < seats_.size(); ++rank) {
      threads.emplace_back([&, rank] {
        thread_rank = static_cast<int>(rank);
        is_rank = true;
        seats_[rank].turn.acquire();
        CHECK_NOTHROW(body());
        seats_[rank].has_ended = true;
        pass();
      });
    }
    seats_.front().turn.release();
  }

  /// Lets the other ranks run until `awaited` is 0, or until none of them can do more.
  void wait_for(const int& awaited) {
    Seat& own = seats_[thread_rank];
    own.awaited = &awaited;
    pass();
    own.turn.acquire();
    own.awaited = nullptr;
  }

 private:
  struct Seat {
    std::counting_semaphore<> turn{0};
    const int* awaited = nullptr;
    bool has_ended = false;
  };

  /// To the next rank that can go on, or else to the next that waits, which then looks at its clock.
  void pass() {
    for (const bool must_be_ready : {true, false}) {
      for (std::size_t step = 1; step <= seats_.size(); ++step) {
        Seat& seat = seats_[(thread_rank + step) % seats_.size()];
        if (!seat.has_ended && (!must_be_ready || seat.awaited == nullptr || *seat.awaited == 0))
          return seat.turn.release();
      }
    }
  }

  std::vector<Seat> seats_;
};

/// The messages of one communicator. Like MPI's long ones, a message is copied only once both ends have started it.
class Mail {
 public:
  Index start(int tag, std::span<const HostMessage> sends, std::span<const HostMessage> receives) {
    unfinished_[++last_ticket_] = static_cast<int>(sends.size() + receives.size());
    for (const HostMessage& send : sends) post({thread_rank, send.peer, tag}, send, true);
    for (const HostMessage& receive : receives) post({receive.peer, thread_rank, tag}, receive, false);
    return last_ticket_;
  }

  const int& unfinished(Index ticket) const { return unfinished_.at(ticket); }
  void forget(Index ticket) { unfinished_.erase(ticket); }

 private:
  using Route = std::array<int, 3>;  ///< From, to and tag.
  struct Half {
    HostMessage message;
    bool sends;
    Index ticket;
  };

  void post(const Route& route, const HostMessage& message, bool sends) {
    if (route[0] == route[1] || message.bytes < 1) throw std::logic_error("a message is empty or to its own rank");
    std::deque<Half>& waiting = waiting_[route];
    if (waiting.empty() || waiting.front().sends == sends) return waiting.push_back({message, sends, last_ticket_});
    const Half other = waiting.front();
    waiting.pop_front();
    if (waiting.empty()) waiting_.erase(route);
    if (other.message.bytes != message.bytes) throw std::logic_error("a message's two ends differ in length");
    std::memcpy((sends ? other.message : message).data, (sends ? message : other.message).data, message.bytes);
    --unfinished_.at(other.ticket);
    --unfinished_.at(last_ticket_);
  }

  std::map<Route, std::deque<Half>> waiting_;
  std::map<Index, int> unfinished_;  ///< The messages of each ticket.
  Index last_ticket_ = 0;
};

class ThreadCommunicator final : public tesseral::HostCommunicator {
 public:
  ThreadCommunicator(Turns& turns, Mail& mail, int ranks) : turns_(turns), mail_(mail), ranks_(ranks) {}

  int rank() const override { return thread_rank; }
  int size() const override { return ranks_; }

  Index start(int tag, std::span<const HostMessage> sends, std::span<const HostMessage> receives) override {
    const AllocationFaultsPaused paused;
    return mail_.start(tag, sends, receives);
  }

  bool test(Index ticket, double patience) override {
    const AllocationFaultsPaused paused;
    if (mail_.unfinished(ticket) > 0 && patience > 0) turns_.wait_for(mail_.unfinished(ticket));
    if (mail_.unfinished(ticket) > 0) return false;
    mail_.forget(ticket);
    return true;
  }

 private:
  Turns& turns_;
  Mail& mail_;
  int ranks_;
};

class ThreadLauncher final : public Launcher {
 public:
  explicit ThreadLauncher(int ranks) : ranks_(ranks), turns_(ranks), opened_(ranks) {}

  bool is_mpi() const override { return false; }
  void run(const std::function<void()>& body) override { turns_.run(body); }
  int rank() const override { return thread_rank; }
  int size() const override { return ranks_; }
  std::size_t unshared_allocations() const override { return 6; }

  tesseral::Group open(const tesseral::GroupOptions& options) override {
    std::shared_ptr<ThreadCommunicator> communicator;
    {
      const AllocationFaultsPaused paused;
      communicator = std::make_shared<ThreadCommunicator>(turns_, mail_[opened_[thread_rank]++], ranks_);
    }
    return from_host(communicator, options);
  }

  std::vector<std::uint64_t> all_gather(std::uint64_t own) override {
    const AllocationFaultsPaused paused;
    if (!gathering_) gathering_ = std::make_shared<Gathering>(Gathering{ranks_, std::vector<std::uint64_t>(ranks_)});
    const std::shared_ptr<Gathering> gathering = gathering_;
    gathering->words[thread_rank] = own;
    if (--gathering->missing == 0) gathering_.reset();
    while (gathering->missing > 0) turns_.wait_for(gathering->missing);
    return gathering->words;
  }

 private:
  struct Gathering {
    int missing;
    std::vector<std::uint64_t> words;
  };

  int ranks_;
  Turns turns_;
  std::vector<int> opened_;  ///< How many communicators each rank has opened.
  std::map<int, Mail> mail_;
  std::shared_ptr<Gathering> gathering_;
};

}  // namespace

std::unique_ptr<Launcher> make_thread_launcher(int ranks) {
  // One thread runs at a time, and waking one is quickest on the same core.
  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  sched_setaffinity(0, sizeof(one_core), &one_core);
  return std::make_unique<ThreadLauncher>(ranks);
}

}  // namespace test

// Each three threads count as a node, so that these tests take the ways between nodes, and MPI's those inside one.
extern "C" int gethostname(char* name, std::size_t len) noexcept {
  utsname system{};
  uname(&system);
  if (test::is_rank) std::snprintf(system.nodename, sizeof(system.nodename), "node%d", test::thread_rank / 3);
  std::snprintf(name, len, "%s", system.nodename);
  return 0;
}
