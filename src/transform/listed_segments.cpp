#include "transform/listed_segments.hpp"

#include <numeric>

#include "comm/agreement.hpp"
#include "layout/layout_form.hpp"

namespace tesseral {
namespace {

// A segment travels as one word, since a ring's number and its points each fit in this many bits.
constexpr int number_bits = 21;

std::uint64_t packed(const Segment& segment) {
  return static_cast<std::uint64_t>((segment.ring << number_bits | segment.first) << number_bits | segment.count);
}

Segment unpacked(std::uint64_t word) {
  const auto number = [&](int place) { return static_cast<Index>(word >> place * number_bits) % (1 << number_bits); };
  return {number(2), number(1), number(0)};
}

}  // namespace

// Each rank writes its own entries into a list of zeros, so that a sum over the ranks gathers them.
Layout gather_segments(const char* call, const Group& group, const Grid& grid, std::span<const Segment> own) {
  std::shared_ptr<Words> counts;
  agree(group, call, [&](Terms&) { counts = std::make_shared<Words>(group.size()); });
  (*counts)[group.rank()] = own.size();
  group_reduce(group, counts, group.size(), Combine::sum);

  const auto count_before = [&](int rank) {
    return static_cast<Index>(std::reduce(counts->begin(), counts->begin() + rank));
  };
  std::shared_ptr<Words> words;
  agree(group, call, [&](Terms&) {
    check_between("the number of segments", count_before(group.size()), 0, max_segments, Status::limit_exceeded);
    words = std::make_shared<Words>(count_before(group.size()));
  });
  std::ranges::transform(own, words->begin() + count_before(group.rank()), packed);
  group_reduce(group, words, std::ssize(*words), Combine::sum);

  std::optional<Layout> layout;
  agree(group, call, [&](Terms&) {
    SegmentTable table(grid);
    std::vector<Segment> segments;
    auto word = words->begin();
    for (const std::uint64_t count : *counts) {
      segments.resize(count);
      for (Segment& segment : segments) segment = unpacked(*word++);
      table.add_rank(segments);
    }
    check_cover(table);
    layout = segmented_layout(std::move(table), group.rank());
  });
  return *layout;
}

}  // namespace tesseral
