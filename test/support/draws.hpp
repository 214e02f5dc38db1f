#pragma once

#include <cstdlib>
#include <random>

#include "support/arrays.hpp"
#include "support/catch.hpp"

namespace test {

/// Random choices, which are the same on all ranks.
class Draw {
 public:
  explicit Draw(std::uint64_t seed) : engine_(seed) {}

  Index between(Index least, Index most) { return least + static_cast<Index>(engine_() % (most - least + 1)); }
  bool one_in(Index count) { return between(1, count) == 1; }
  template <class List>
  auto among(const List& list) {
    return list[between(0, std::ssize(list) - 1)];
  }
  /// Mostly small, where the edge cases are.
  Index size(Index least, Index most) { return between(least, between(least, most)); }

  ts::Partition partition(Index extent, int parts) {
    std::vector<Index> counts(parts);
    for (Index& count : counts) extent -= count = between(0, extent);
    counts[between(0, parts - 1)] += extent;
    return ts::Partition::from_counts(counts);
  }

 private:
  std::mt19937_64 engine_;
};

/// Calls `body(draw)` for TESSERAL_DRAWS seeds, from TESSERAL_FIRST_SEED on.
template <class Body>
void for_each_draw(const Body& body) {
  const auto setting = [](const char* name, std::uint64_t usual) {
    const char* given = std::getenv(name);
    return given != nullptr ? std::strtoull(given, nullptr, 10) : usual;
  };
  const std::uint64_t first = setting("TESSERAL_FIRST_SEED", 0);
  for (std::uint64_t seed = first; seed < first + setting("TESSERAL_DRAWS", 200); ++seed) {
    CAPTURE(seed);
    Draw draw(seed);
    body(draw);
  }
}

}  // namespace test
