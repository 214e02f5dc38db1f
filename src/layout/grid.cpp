#include "tesseral/grid.hpp"

#include <cmath>
#include <numbers>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "layout/rings.hpp"
#include "tesseral/detail/stand_in.hpp"

namespace tesseral {
namespace {

template <class Number>
std::vector<double> for_each_ring(const std::vector<Ring>& rings, const Number& number) {
  const DefaultFloatMode mode;
  std::vector<double> numbers(rings.size());
  std::ranges::transform(rings, numbers.begin(), [&](const Ring& ring) { return static_cast<double>(number(ring)); });
  return numbers;
}

}  // namespace

const char* name(GridKind kind) noexcept {
  return enum_name(
      kind, {"gauss", "lobatto", "equiangular", "cell_centered", "reduced_gauss", "octahedral", "healpix", "custom"});
}
const char* name(PixelOrder order) noexcept { return enum_name(order, {"ring", "nested"}); }

bool Grid::is_reduced() const noexcept { return kind() >= GridKind::reduced_gauss; }
bool Grid::is_nested() const noexcept { return state_->order == PixelOrder::nested; }
GridKind Grid::kind() const noexcept { return state_->kind; }
const GridOptions& Grid::options() const noexcept { return state_->options; }
Index Grid::rings() const noexcept { return std::ssize(state_->rings); }
Index Grid::longest_ring() const noexcept { return state_->longest_ring; }
Index Grid::points() const noexcept { return state_->offsets.back(); }

Index Grid::ring_length(Index ring) const {
  check_between("ring", ring, 0, rings() - 1);
  return state_->rings[ring].length;
}

Index Grid::ring_offset(Index ring) const {
  check_between("ring", ring, 0, rings());
  return state_->offsets[ring];
}

std::vector<double> Grid::latitudes() const {
  return for_each_ring(rings_of(*this), [](const Ring& ring) {
    return std::atan2(ring.cos, ring.sin) * 180 / std::numbers::pi_v<long double>;
  });
}

std::vector<double> Grid::weights() const {
  return for_each_ring(rings_of(*this), [](const Ring& ring) { return ring.weight; });
}

std::vector<double> Grid::first_longitudes() const {
  return for_each_ring(state_->rings, [](const Ring& ring) { return ring.first_longitude; });
}

std::vector<double> detail::sines_of_latitudes(const Grid& grid) {
  return for_each_ring(rings_of(grid), [](const Ring& ring) { return ring.cos; });
}

std::vector<double> Grid::longitudes(Index ring) const {
  std::vector<double> degrees(ring_length(ring));
  const auto first = static_cast<double>(state_->rings[ring].first_longitude);
  for (std::size_t k = 0; k < degrees.size(); ++k)
    degrees[k] = first + 360 * static_cast<double>(k) / static_cast<double>(degrees.size());
  return degrees;
}

bool operator==(const Grid& a, const Grid& b) {
  return a.kind() == b.kind() && a.options() == b.options() && a.is_nested() == b.is_nested() &&
         a.state_->rings == b.state_->rings;
}

std::string to_string(const Grid& grid) {
  if (grid.kind() == GridKind::octahedral) return text(grid.kind(), " O", grid.rings() / 2);
  if (grid.kind() == GridKind::healpix)
    return text(grid.kind(), " H", grid.longest_ring() / 4, grid.is_nested() ? ", nested" : "");
  if (grid.is_reduced()) return text(grid.kind(), " ", grid.rings(), " rings, ", grid.points(), " points");
  return text(grid.kind(), " ", grid.rings(), " x ", grid.longest_ring());
}

}  // namespace tesseral
