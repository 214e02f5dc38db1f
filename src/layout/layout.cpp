#include "tesseral/layout.hpp"

#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/view_checks.hpp"
#include "layout/segment_table.hpp"

namespace tesseral {

namespace {

void check_ranks(int height, int width, int rank) {
  check_between("a layout's height", height, 1, std::numeric_limits<int>::max());
  check_between("a layout's number of blocks", Index{height} * width, 1, std::numeric_limits<int>::max(),
                Status::limit_exceeded);
  check_between("rank", rank, 0, height * width - 1);
}

}  // namespace

Layout::Layout(Partition degrees, Partition orders, int rank)
    : space_(Space::coefficients),
      partitions_{std::move(degrees), std::move(orders)},
      height_(partitions_[0].parts()),
      width_(partitions_[1].parts()),
      rank_(rank) {
  check_ranks(height_, width_, rank);
}

Layout::Layout(std::vector<Partition> partitions, std::shared_ptr<const SegmentTable> table, int rank)
    : space_(Space::grid),
      partitions_(std::move(partitions)),
      height_(partitions_.empty() ? table->ranks() : partitions_[0].parts()),
      width_(table->ranks() / height_),
      rank_(rank),
      state_(std::move(table)) {
  check_ranks(height_, width_, rank);
}

Layout::Layout(const Spectrum& spectrum, int height, int width, int rank, bool divides_levels)
    : space_(Space::coefficients),
      height_(height),
      width_(width),
      rank_(rank),
      truncation_(spectrum.truncation()),
      top_order_(std::min(spectrum.truncation(), spectrum.max_order())),
      divides_levels_(divides_levels) {
  check_ranks(height, width, rank);
}

Layout Layout::packed(const Spectrum& spectrum, int ranks, int rank) { return {spectrum, ranks, 1, rank, false}; }

Shape Layout::global_shape() const {
  if (is_packed()) return {(top_order_ + 1) * (2 * truncation_ + 2 - top_order_) / 2};
  if (space_ == Space::coefficients) return {partitions_[0].extent(), partitions_[1].extent()};
  const Grid& grid = state_->grid();
  return grid.is_reduced() ? Shape{grid.points()} : Shape{grid.rings(), grid.longest_ring()};
}

const Partition& Layout::partition(int dim) const {
  if (is_packed()) fail(Status::invalid_argument, "the layout is packed, so it has no partition; ask for its orders()");
  if (is_segmented())
    fail(Status::invalid_argument, "the layout is segmented, so it has no partition; ask for its segments()");
  return partitions_[resolve_dim(dim, static_cast<int>(partitions_.size()))];
}

// Orders are dealt back and forth, so that every two rounds give each rank the same number of coefficients.
template <class Visit>
Index Layout::deal_orders(int rank, const Visit& visit) const {
  const Index seat = rank / width_;
  Index offset = 0;
  for (Index round = 0;; ++round) {
    const Index order = round * height_ + (round % 2 == 0 ? seat : height_ - 1 - seat);
    if (order > top_order_) return offset;
    visit(OrderRun{order, offset, truncation_ - order + 1});
    offset += truncation_ - order + 1;
  }
}

Block Layout::block(int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  if (partitions_.empty()) {
    const Index count = is_packed() ? deal_orders(rank, [](const OrderRun&) {}) : state_->points(rank);
    return {{0}, {count}, {count}};
  }
  Block block;
  for (const Partition& partition : partitions_) {
    const int part = block.offset.size() == 0 ? rank / width_ : rank % width_;
    block.offset.push_back(partition.offset(part));
    block.count.push_back(partition.count(part));
    block.stored.push_back(partition.stored(part));
  }
  return block;
}

std::vector<Segment> Layout::segments(int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  if (space_ != Space::grid) fail(Status::invalid_argument, "the layout is one of coefficients, so it has no segments");
  return {state_->of(rank).begin(), state_->of(rank).end()};
}

std::vector<OrderRun> Layout::orders(int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  if (!is_packed())
    fail(Status::invalid_argument, "the layout is not packed, so it has no list of orders; ask for its block()");
  std::vector<OrderRun> runs;
  deal_orders(rank, [&](const OrderRun& run) { runs.push_back(run); });
  return runs;
}

Block Layout::levels(Index count, int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  check_at_least("the number of levels", count, 0);
  Range own = divides_levels_ ? Range{0, count}.share(rank % width_, width_) : Range{0, count};
  if (level_column_) own = {0, rank % width_ == *level_column_ ? count : 0};
  return {{own.begin}, {own.size()}, {own.size()}};
}

Layout Layout::with_levels_on(int column) const {
  if (!divides_levels_) fail(Status::invalid_argument, "the layout does not divide levels; packed_by_level does");
  check_between("column", column, 0, width_ - 1);
  Layout moved = *this;
  moved.level_column_ = column;
  return moved;
}

}  // namespace tesseral
