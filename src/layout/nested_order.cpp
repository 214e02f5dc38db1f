#include "layout/nested_order.hpp"

#include <utility>

// A pixel's number is its face's times nside^2, plus the bits of x in the even places and those of y in the odd ones.
// From the face's southern corner, x runs to the north-east and y to the north-west.

namespace tesseral {
namespace {

/// Neighbours on one ring of one face. From each to the next, x grows and y falls.
struct Diagonal {
  Segment segment;
  Index face;
  Index x;
  Index y;
};

Index to_even_bits(Index number) {
  number = (number | number << 8) & 0x00ff00ff;
  number = (number | number << 4) & 0x0f0f0f0f;
  number = (number | number << 2) & 0x33333333;
  return (number | number << 1) & 0x55555555;
}

Index from_even_bits(Index bits) {
  Index number = 0;
  for (int place = 0; bits != 0; ++place, bits >>= 2) number |= (bits & 1) << place;
  return number;
}

/// The diagonals of the square of side x side pixels that starts at a pixel.
void add_square(const Grid& grid, Index pixel, Index side, std::vector<Diagonal>& diagonals) {
  const Index nside = grid.longest_ring() / 4;
  const Index face = pixel / (nside * nside);
  const Index face_row = face / 4;
  const Index eighths_east = 2 * (face % 4) + (face_row == 1 ? 0 : 1);
  const Index corner_x = from_even_bits(pixel % (nside * nside));
  const Index corner_y = from_even_bits(pixel % (nside * nside) >> 1);
  for (Index sum = 0; sum < 2 * side - 1; ++sum) {
    const Index x = corner_x + std::max<Index>(0, sum - side + 1);
    const Index y = corner_y + std::min(sum, side - 1);
    const Index count = std::min(sum + 1, 2 * side - 1 - sum);
    const Index ring = (face_row + 2) * nside - x - y - 2;
    const Index length = grid.ring_length(ring);
    const Index unshifted = length == 4 * nside ? (ring + 1 + nside) % 2 : 0;
    const Index first = (eighths_east * length / 4 + x - y - 1 + unshifted + 2 * length) / 2 % length;
    // One face lies across longitude 0.
    const Index before_end = std::min(count, length - first);
    diagonals.push_back({{ring, first, before_end}, face, x, y});
    if (before_end < count) diagonals.push_back({{ring, 0, count - before_end}, face, x + before_end, y - before_end});
  }
}

std::vector<Diagonal> diagonals_of(const Grid& grid, Range pixels) {
  std::vector<Diagonal> diagonals;
  while (!pixels.empty()) {
    Index side = grid.longest_ring() / 4;
    while (pixels.begin % (side * side) != 0 || side * side > pixels.size()) side /= 2;
    add_square(grid, pixels.begin, side, diagonals);
    pixels.begin += side * side;
  }
  std::ranges::sort(diagonals, {}, [](const Diagonal& one) { return std::pair(one.segment.ring, one.segment.first); });
  return diagonals;
}

}  // namespace

std::vector<Segment> nested_segments(const Grid& grid, Range pixels) {
  std::vector<Segment> segments;
  for (const Diagonal& diagonal : diagonals_of(grid, pixels)) {
    const Segment& next = diagonal.segment;
    if (!segments.empty() && segments.back().ring == next.ring &&
        segments.back().first + segments.back().count == next.first) {
      segments.back().count += next.count;
    } else {
      segments.push_back(next);
    }
  }
  return segments;
}

std::vector<std::int32_t> nested_places(const Grid& grid, Range pixels) {
  std::vector<std::int32_t> places;
  places.reserve(pixels.size());
  for (const auto& [segment, face, x, y] : diagonals_of(grid, pixels)) {
    const Index before_face = face * (grid.points() / 12) - pixels.begin;
    for (Index i = 0; i < segment.count; ++i)
      places.push_back(static_cast<std::int32_t>(before_face + to_even_bits(x + i) + 2 * to_even_bits(y - i)));
  }
  return places;
}

}  // namespace tesseral
