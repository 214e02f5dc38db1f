#include <limits>
#include <utility>

#include "layout/layout_form.hpp"

namespace tesseral {

LayoutForm::LayoutForm(Layout::Space space, Kind kind, Index ranks)
    : space(space), kind(kind), ranks(static_cast<int>(ranks)) {
  check_between("a layout's number of blocks", ranks, 1, std::numeric_limits<int>::max(), Status::limit_exceeded);
}

const Partition& LayoutForm::partition(int /*dim*/) const {
  const bool is_packed = kind == Kind::packed;
  fail(Status::invalid_argument, "the layout is ", is_packed ? "packed" : "segmented",
       ", so it has no partition; ask for its ", is_packed ? "orders()" : "segments()");
}

const SegmentTable& LayoutForm::owners() const {
  fail(Status::invalid_argument, "the layout is one of coefficients, so it has no segments");
}

std::vector<OrderRun> LayoutForm::orders(int /*rank*/) const {
  fail(Status::invalid_argument, "the layout is not packed, so it has no list of orders; ask for its block()");
}

std::shared_ptr<const LayoutForm> LayoutForm::with_levels_on(int /*column*/) const {
  fail(Status::invalid_argument, "the layout does not divide levels; packed_by_level does");
}

Layout::Layout(std::shared_ptr<const LayoutForm> form, int rank) : state_(std::move(form)), rank_(rank) {
  check_between("rank", rank, 0, ranks() - 1);
}

Layout::Space Layout::space() const noexcept { return state_->space; }
int Layout::ranks() const noexcept { return state_->ranks; }
bool Layout::is_packed() const noexcept { return state_->kind == LayoutForm::Kind::packed; }
bool Layout::is_segmented() const noexcept { return state_->kind == LayoutForm::Kind::segmented; }
bool Layout::divides_levels() const noexcept { return state_->divides_levels(); }
Shape Layout::global_shape() const { return state_->global_shape(); }
const Partition& Layout::partition(int dim) const { return state_->partition(dim); }
Layout Layout::with_levels_on(int column) const { return {state_->with_levels_on(column), rank_}; }

Block Layout::block(int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  return state_->block(rank);
}

std::vector<Segment> Layout::segments(int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  const SegmentTable& table = state_->owners();
  if (table.grid().is_nested())
    fail(Status::invalid_argument, "the grid is nested, so its arrays are no segments of rings; ask for its block()");
  return {table.of(rank).begin(), table.of(rank).end()};
}

std::vector<OrderRun> Layout::orders(int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  return state_->orders(rank);
}

Block Layout::levels(Index count, int rank) const {
  check_between("rank", rank, 0, ranks() - 1);
  check_at_least("the number of levels", count, 0);
  const Range own = state_->levels(count, rank);
  return {{own.begin}, {own.size()}, {own.size()}};
}

}  // namespace tesseral
