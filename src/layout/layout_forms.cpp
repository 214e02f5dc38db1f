#include <optional>
#include <utility>

#include "base/view_checks.hpp"
#include "layout/layout_form.hpp"
#include "layout/nested_order.hpp"
#include "layout/partitions.hpp"

namespace tesseral {
namespace {

/// Each rank has a box of the field. The first dimension is divided over H, and any second one over W.
class Boxes : public LayoutForm {
 public:
  Boxes(Layout::Space of, std::vector<Partition> partitions)
      : LayoutForm(of, Kind::boxes, Index{partitions[0].parts()} * (partitions.size() > 1 ? partitions[1].parts() : 1)),
        partitions_(std::move(partitions)) {}

  Shape global_shape() const override {
    Shape shape;
    for (const Partition& one : partitions_) shape.push_back(one.extent());
    return shape;
  }
  Block block(int rank) const override {
    const int width = ranks / partitions_[0].parts();
    Block box;
    for (const Partition& one : partitions_) {
      const int part = box.offset.size() == 0 ? rank / width : rank % width;
      box.offset.push_back(one.offset(part));
      box.count.push_back(one.count(part));
      box.stored.push_back(one.stored(part));
    }
    return box;
  }
  Shape fingerprints() const override {
    Shape numbers;
    for (const Partition& one : partitions_) numbers.push_back(fingerprint(one));
    return numbers;
  }
  const Partition& partition(int dim) const override {
    return partitions_[resolve_dim(dim, static_cast<int>(partitions_.size()))];
  }

 private:
  std::vector<Partition> partitions_;
};

class GridBoxes final : public Boxes {
 public:
  GridBoxes(std::vector<Partition> partitions, SegmentTable table)
      : Boxes(Layout::Space::grid, std::move(partitions)), table_(std::move(table)) {}

  const SegmentTable& owners() const override { return table_; }

 private:
  SegmentTable table_;
};

/// Each rank has any list of segments.
class SegmentLists final : public LayoutForm {
 public:
  explicit SegmentLists(SegmentTable table)
      : LayoutForm(Layout::Space::grid, Kind::segmented, table.ranks()), table_(std::move(table)) {}

  Shape global_shape() const override {
    const Grid& grid = table_.grid();
    return grid.is_reduced() ? Shape{grid.points()} : Shape{grid.rings(), grid.longest_ring()};
  }
  Block block(int rank) const override { return {{0}, {table_.points(rank)}, {table_.points(rank)}}; }
  Shape fingerprints() const override { return {table_.fingerprint()}; }
  std::vector<FieldRun> runs(int rank) const override {
    std::vector<FieldRun> all;
    Index taken = 0;
    for (const Segment& segment : table_.of(rank)) {
      const bool is_one_row = table_.grid().is_reduced();
      const Index before = is_one_row ? table_.grid().ring_offset(segment.ring) : 0;
      all.push_back({is_one_row ? 0 : segment.ring, before + segment.first, std::exchange(taken, taken + segment.count),
                     segment.count});
    }
    return all;
  }
  const SegmentTable& owners() const override { return table_; }

 private:
  SegmentTable table_;
};

/// Whole orders are dealt to the rows of the mesh, and each of a row's ranks has some levels of them.
class PackedOrders : public LayoutForm {
 public:
  PackedOrders(const Spectrum& spectrum, int height, int width)
      : LayoutForm(Layout::Space::coefficients, Kind::packed, Index{height} * width),
        spectrum_(spectrum),
        height_(height),
        width_(width) {}

  Shape global_shape() const override { return {place_of(top_order() + 1)}; }
  Block block(int rank) const override {
    const Index count = deal(rank, [](const OrderRun&) {});
    return {{0}, {count}, {count}};
  }
  Shape fingerprints() const override { return {}; }
  std::vector<FieldRun> runs(int rank) const override {
    std::vector<FieldRun> all;
    deal(rank, [&](const OrderRun& run) { all.push_back({0, place_of(run.order), run.offset, run.count}); });
    return all;
  }
  std::vector<OrderRun> orders(int rank) const override {
    std::vector<OrderRun> all;
    deal(rank, [&](const OrderRun& run) { all.push_back(run); });
    return all;
  }

 protected:
  Spectrum spectrum_;
  int height_;
  int width_;

 private:
  Index top_order() const { return std::min(spectrum_.truncation(), spectrum_.max_order()); }
  Index place_of(Index order) const { return order * (2 * spectrum_.truncation() + 3 - order) / 2; }

  // Orders are dealt back and forth, so that every two rounds give each rank the same number of coefficients.
  template <class Visit>
  Index deal(int rank, const Visit& visit) const {
    const Index seat = rank / width_;
    Index offset = 0;
    for (Index round = 0;; ++round) {
      const Index order = round * height_ + (round % 2 == 0 ? seat : height_ - 1 - seat);
      if (order > top_order()) return offset;
      visit(OrderRun{order, offset, spectrum_.truncation() - order + 1});
      offset += spectrum_.truncation() - order + 1;
    }
  }
};

/// The levels are divided evenly, unless one column has them all.
class PackedByLevel final : public PackedOrders {
 public:
  PackedByLevel(const Spectrum& spectrum, int height, int width, std::optional<int> column)
      : PackedOrders(spectrum, height, width), column_(column) {}

  Shape fingerprints() const override { return {width_, width_ > 1 ? column_.value_or(-1) : -1}; }
  bool divides_levels() const override { return true; }
  Range levels(Index count, int rank) const override {
    if (column_) return {0, rank % width_ == *column_ ? count : 0};
    return Range{0, count}.share(rank % width_, width_);
  }
  std::shared_ptr<const LayoutForm> with_levels_on(int column) const override {
    check_between("column", column, 0, width_ - 1);
    return std::make_shared<PackedByLevel>(spectrum_, height_, width_, column);
  }

 private:
  std::optional<int> column_;
};

template <class Form, class... Arguments>
Layout layout_of(int rank, Arguments&&... arguments) {
  return Internals::make<Layout>(std::make_shared<const Form>(std::forward<Arguments>(arguments)...), rank);
}

}  // namespace

Layout block_layout(const Grid& grid, const Partition& latitudes, const Partition& longitudes, int rank) {
  SegmentTable table(grid);
  std::vector<Segment> segments;
  for (int h = 0; h < latitudes.parts(); ++h) {
    for (int w = 0; w < longitudes.parts(); ++w) {
      const Range rings = owned_range(latitudes, h);
      const Range points = owned_range(longitudes, w);
      segments.clear();
      for (Index ring = rings.begin; ring < rings.end; ++ring) segments.push_back({ring, points.begin, points.size()});
      table.add_rank(segments);
    }
  }
  return layout_of<GridBoxes>(rank, std::vector{latitudes, longitudes}, std::move(table));
}

Layout run_layout(const Grid& grid, const Partition& points, int rank) {
  SegmentTable table(grid);
  for (int part = 0; part < points.parts(); ++part)
    table.add_rank((grid.is_nested() ? nested_segments : segments_of)(grid, owned_range(points, part)));
  return layout_of<GridBoxes>(rank, std::vector{points}, std::move(table));
}

Layout segmented_layout(SegmentTable table, int rank) { return layout_of<SegmentLists>(rank, std::move(table)); }

Layout rectangular_layout(const Partition& degrees, const Partition& orders, int rank) {
  return layout_of<Boxes>(rank, Layout::Space::coefficients, std::vector{degrees, orders});
}

Layout Layout::packed(const Spectrum& spectrum, int ranks, int rank) {
  return layout_of<PackedOrders>(rank, spectrum, ranks, 1);
}

Layout layout_by_level(const Spectrum& spectrum, int height, int width, int rank) {
  return layout_of<PackedByLevel>(rank, spectrum, height, width, std::nullopt);
}

}  // namespace tesseral
