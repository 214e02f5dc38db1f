#pragma once

#include <algorithm>

#include "base/fail.hpp"
#include "tesseral/shape.hpp"

namespace tesseral {

/// For a >= 0 and b > 0.
constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }
constexpr Index round_down(Index a, Index multiple) { return a / multiple * multiple; }

inline Index checked_product(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product))
    fail(Status::limit_exceeded, "the size ", a, " x ", b, " overflows 64 bits");
  return product;
}

/// Refuses a value outside [low, high].
inline void check_between(const char* argument, Index value, Index low, Index high,
                          Status when_high = Status::invalid_argument) {
  if (value >= low && value <= high) return;
  fail(value < low ? Status::invalid_argument : when_high, argument, " is ", value, "; it must be from ", low, " to ",
       high);
}

inline void check_at_least(const char* argument, Index value, Index low) {
  if (value < low) fail(Status::invalid_argument, argument, " is ", value, "; it must be at least ", low);
}

/// The integers in [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Index i) const { return i >= begin && i < end; }
  constexpr Range intersect(Range other) const {
    const Index first = std::max(begin, other.begin);
    return {first, std::max(first, std::min(end, other.end))};
  }
  /// One of `parts` nearly equal runs, the longer ones first.
  constexpr Range share(Index part, Index parts) const {
    const auto edge = [&](Index i) { return begin + i * (size() / parts) + std::min(i, size() % parts); };
    return {edge(part), edge(part + 1)};
  }
};

/// Calls `visit(batch)` for consecutive ranges of at most `size` that cover [0, count).
template <class Visit>
void for_each_batch(Index count, Index size, const Visit& visit) {
  for (Index first = 0; first < count; first += size) visit(Range{first, std::min(first + size, count)});
}

/// The first integer of a range for which `holds` is false, or its end. It holds for none after that.
template <class Predicate>
Index first_false(Range range, const Predicate& holds) {
  while (!range.empty()) {
    const Index middle = range.begin + range.size() / 2;
    range = holds(middle) ? Range{middle + 1, range.end} : Range{range.begin, middle};
  }
  return range.begin;
}

}  // namespace tesseral
