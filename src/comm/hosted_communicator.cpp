// A communicator that is built on the messages of a host's.

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "base/fail.hpp"
#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "comm/communicator.hpp"
#include "comm/opening.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral {
namespace {

constexpr int channels = 2;

/// What a group shares with all its parts.
struct Host {
  std::shared_ptr<HostCommunicator> communicator;
  std::uint64_t next_tag = channels;  ///< No communicator of this rank has it, or a later one.
};

/// How one communicator's messages are told to the host.
struct Addresses {
  std::shared_ptr<Host> host;
  std::vector<int> members;  ///< Their ranks in the host's communicator.
  int first_tag = 0;
};

class HostedBatch final : public Batch {
 public:
  explicit HostedBatch(const Addresses& addresses) : addresses_(addresses) {}

  void reserve(Index messages) override { messages_.reserve(messages); }

  void start(Channel channel, std::span<const Transfer> sends, std::span<const Transfer> receives) override {
    messages_.clear();
    for (const std::span<const Transfer> transfers : {sends, receives}) {
      for (const Transfer& transfer : transfers)
        messages_.push_back({addresses_.members[transfer.peer], transfer.data, transfer.bytes});
    }
    const std::span<const HostMessage> all(messages_);
    ticket_ = addresses_.host->communicator->start(addresses_.first_tag + static_cast<int>(channel),
                                                   all.first(sends.size()), all.last(receives.size()));
  }

  bool test(double patience) override { return addresses_.host->communicator->test(ticket_, patience); }

 private:
  const Addresses& addresses_;
  std::vector<HostMessage> messages_;
  Index ticket_ = 0;
};

std::uint64_t node_identity() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return mix(0, std::string_view(name.data()));
}

class HostedCommunicator final : public Communicator {
 public:
  HostedCommunicator(std::shared_ptr<Host> host, double timeout)
      : Communicator(timeout), addresses_{std::move(host), {}}, control_(addresses_) {
    control_.reserve(2);
  }
  HostedCommunicator(const HostedCommunicator&) = delete;
  HostedCommunicator& operator=(const HostedCommunicator&) = delete;
  ~HostedCommunicator() override {
    if (is_at_rest()) return;
    keep_for_good(addresses_.host);
    keep_for_good(arriving_);
  }

  void take_all_ranks() {
    const int rank = addresses_.host->communicator->rank();
    const int size = addresses_.host->communicator->size();
    if (rank < 0 || rank >= size) {
      fail(Status::invalid_argument, "from_host: the communicator has rank ", rank, " of ", size,
           "; ranks count from 0, and stay below the size");
    }
    set_place(rank, size);
    addresses_.members.resize(size);
    for (int member = 0; member < size; ++member) addresses_.members[member] = member;
  }

  TransportKind kind() const override { return TransportKind::host; }
  std::unique_ptr<Batch> make_batch() override { return std::make_unique<HostedBatch>(addresses_); }

 private:
  static constexpr std::size_t words_at_once = 4096;

  Batch& control_batch() override { return control_; }

  void reduce_words(std::span<std::uint64_t> words, Combine how, const MessageMemory& memory) override {
    for (std::size_t done = 0; done < words.size(); done += words_at_once)
      reduce_by_doubling(words.subspan(done, std::min(words_at_once, words.size() - done)), how, memory);
  }

  /// The first 2^k ranks trade in pairs, k times. Each further rank has one of them stand in for it.
  void reduce_by_doubling(std::span<std::uint64_t> words, Combine how, const MessageMemory& memory) {
    const auto trade = [&](int peer, std::uint64_t* sent, std::uint64_t* received) {
      const auto bytes = static_cast<Index>(words.size_bytes());
      const Transfer send{peer, reinterpret_cast<std::byte*>(sent), bytes};
      const Transfer receive{peer, reinterpret_cast<std::byte*>(received), bytes};
      start(control_, Channel::control, {&send, sent != nullptr ? 1U : 0U}, {&receive, received != nullptr ? 1U : 0U},
            memory);
      wait(control_, memory);
    };
    const auto combine = [&] {
      for (std::size_t i = 0; i < words.size(); ++i)
        words[i] = how == Combine::sum ? words[i] + (*arriving_)[i] : std::max(words[i], (*arriving_)[i]);
    };
    const auto paired = static_cast<int>(std::bit_floor(static_cast<unsigned>(size())));
    if (rank() >= paired) {
      trade(rank() - paired, words.data(), nullptr);
      return trade(rank() - paired, nullptr, words.data());
    }
    const bool stands_in = rank() < size() - paired;
    if (stands_in) {
      trade(rank() + paired, nullptr, arriving_->data());
      combine();
    }
    for (int distance = 1; distance < paired; distance *= 2) {
      trade(rank() ^ distance, words.data(), arriving_->data());
      combine();
    }
    if (stands_in) trade(rank() + paired, words.data(), nullptr);
  }

  std::shared_ptr<Communicator> make_part() override {
    auto part = std::make_shared<HostedCommunicator>(addresses_.host, timeout());
    part->addresses_.members.reserve(size());
    wishes_ = std::make_shared<Words>(std::size_t{2} * size() + 1);
    return part;
  }

  void join(Communicator& any_part, std::optional<int> color, int key) override {
    // Each rank's color and key, and then a tag that none has used.
    const std::shared_ptr<Words> wishes = std::move(wishes_);
    const auto color_of = [&](int rank) -> std::uint64_t& { return (*wishes)[std::size_t{2} * rank]; };
    const auto key_of = [&](int rank) -> std::uint64_t& { return (*wishes)[std::size_t{2} * rank + 1]; };
    color_of(rank()) = color ? static_cast<std::uint64_t>(*color) : node_identity();
    key_of(rank()) = static_cast<std::uint64_t>(Index{key} - std::numeric_limits<int>::min());
    wishes->back() = addresses_.host->next_tag;
    reduce(wishes, std::ssize(*wishes), Combine::maximum);
    if (wishes->back() > std::numeric_limits<int>::max() - channels)
      fail(Status::limit_exceeded, "split: the host's communicator has no tag left, after a billion splits");
    addresses_.host->next_tag = wishes->back() + channels;

    auto& part = static_cast<HostedCommunicator&>(any_part);
    std::vector<int>& members = part.addresses_.members;
    for (int other = 0; other < size(); ++other) {
      if (color_of(other) == color_of(rank())) members.push_back(other);
    }
    std::ranges::sort(members, {}, [&](int member) { return std::pair(key_of(member), member); });
    part.set_place(static_cast<int>(std::ranges::find(members, rank()) - members.begin()),
                   static_cast<int>(members.size()));
    for (int& member : members) member = addresses_.members[member];
    part.addresses_.first_tag = static_cast<int>(wishes->back());
  }

  Addresses addresses_;
  HostedBatch control_;
  std::shared_ptr<std::array<std::uint64_t, words_at_once>> arriving_ =
      std::make_shared<std::array<std::uint64_t, words_at_once>>();
  std::shared_ptr<Words> wishes_;  ///< From make_part() to join().
};

std::shared_ptr<Communicator> on_host(std::shared_ptr<HostCommunicator> communicator, double timeout) {
  if (!communicator) fail(Status::invalid_argument, "from_host: communicator is null");
  auto made = std::make_shared<HostedCommunicator>(std::make_shared<Host>(Host{std::move(communicator)}), timeout);
  made->take_all_ranks();
  return made;
}

}  // namespace

HostCommunicator::~HostCommunicator() = default;

Group from_host(std::shared_ptr<HostCommunicator> communicator, const GroupOptions& options) {
  const DefaultFloatMode mode;
  return open_group("from_host", on_host(std::move(communicator), opening_timeout(options)), options);
}

void detail::fail_from_host(std::shared_ptr<HostCommunicator> communicator, const Error& error) {
  fail_together(on_host(std::move(communicator), opening_timeout({})).get(), "from_host", error);
}

}  // namespace tesseral
