// Counts the messages and bytes of the collectives on any number of ranks, without MPI. The library's own code runs
// for one rank at a time, on a communicator without other ranks. The arguments are the ranks, and then sizes in bytes.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "collective_cases.hpp"

namespace tesseral::bench {
namespace {

/// The other ranks only send zeros, which outvote nothing in an agreement. A reply into the memory just sent leaves it.
class Silence final : public HostCommunicator {
 public:
  Silence(int rank, int size) : rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool test(Index /*ticket*/, double /*patience*/) override { return true; }

  Index start(int /*tag*/, std::span<const HostMessage> sends, std::span<const HostMessage> receives) override {
    if (!sends.empty()) last_sent_ = sends.front().data;
    for (const HostMessage& receive : receives) {
      if (receive.data != last_sent_) std::memset(receive.data, 0, receive.bytes);
    }
    return 0;
  }

 private:
  int rank_;
  int size_;
  const void* last_sent_ = nullptr;
};

/// Of more than a few ranks, those that send most: the root, its neighbour, and its child with the most descendants.
std::set<int> counted_ranks(int ranks) {
  if (ranks > 8) return {0, 1, ranks / 2};
  std::set<int> all;
  for (int rank = 0; rank < ranks; ++rank) all.insert(rank);
  return all;
}

void count(int ranks, Index bytes) {
  nlohmann::ordered_json lines;
  for (const int rank : counted_ranks(ranks)) {
    CollectiveCases cases(from_host(std::make_shared<Silence>(rank, ranks), {.threads = 1}), bytes);
    for (const auto& [name, run] : cases.all()) {
      Profile profile;
      run({.profile = &profile});
      lines[name]["name"] = name;
      lines[name]["bytes"] = bytes;
      lines[name]["messages_sent"].push_back(profile.messages_sent);
      lines[name]["bytes_sent"].push_back(profile.bytes_sent);
    }
  }
  for (const auto& line : lines) std::puts(line.dump().c_str());
}

}  // namespace
}  // namespace tesseral::bench

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    tesseral::bench::count(static_cast<int>(std::strtol(argv[1], nullptr, 10)),
                           std::max(4LL, std::strtoll(argv[i], nullptr, 10)));
  }
}
