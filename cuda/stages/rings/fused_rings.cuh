#pragma once

#include "stages/rings/ring_kernel.cuh"

namespace tesseral::cuda {

/// All of a rank's rings in one launch.
template <class T>
class FusedRings final : public RingStage<T> {
 public:
  FusedRings(const RingPlan<T>& plan, const SegmentTables& segments)
      : classes_(plan.classes),
        segments_(segments.of_rings().segments),
        to_coefficients_(plan.to_coefficients, plan.to_cells),
        to_grid_(plan.to_grid, plan.to_points),
        passes_(plan.passes),
        twiddles_(plan.twiddles),
        pairs_(plan.pairs),
        untanglings_(plan.untanglings),
        order_rows_(plan.order_rows) {}

  Index bytes() const override {
    return to_coefficients_.bytes() + to_grid_.bytes() + passes_.bytes() + twiddles_.bytes() + pairs_.bytes() +
           untanglings_.bytes() + order_rows_.bytes();
  }

  void transform(Direction direction, const GridFields& grid, T* pieces, T* fourier, std::byte* /*scratch*/,
                 Stream stream) const override {
    for_each_access(grid, pieces, {0, grid.size()}, [&](const GridAccess<T>& access) {
      with_direction(direction, [&](auto to_orders) { run<to_orders()>(access, fourier, grid.size(), stream); });
    });
  }

 private:
  struct OneWay {
    OneWay(const std::vector<FusedRing>& given, const RingWindows<T>& windows)
        : rings(given), starts(windows.starts), weights(windows.weights) {}
    Index bytes() const { return rings.bytes() + starts.bytes() + weights.bytes(); }

    DeviceTable<FusedRing> rings;
    DeviceTable<int> starts;
    DeviceTable<T> weights;
  };

  template <bool ToOrders>
  void run(const GridAccess<T>& access, T* fourier, Index series, Stream stream) const {
    constexpr int pack_size = Pack<T>::size;
    const OneWay& way = ToOrders ? to_coefficients_ : to_grid_;
    const bool moves_packs = is_aligned<Pack<T>>(fourier) && series % pack_size == 0 &&
                             access.arrays.begin % pack_size == 0 && access.arrays.end % pack_size == 0;
    TransformRings<T, ToOrders> kernel{access,
                                       {},
                                       way.rings.data(),
                                       segments_,
                                       way.starts.data(),
                                       way.weights.data(),
                                       passes_.data(),
                                       reinterpret_cast<const Pair<T>*>(twiddles_.data()),
                                       pairs_.data(),
                                       untanglings_.data(),
                                       order_rows_.data(),
                                       fourier,
                                       static_cast<int>(series),
                                       moves_packs};
    const Index packs = ceil_div(access.arrays.size(), pack_size);
    Blocks blocks{0, warp_lanes};
    for (int size = 0; size <= most_pack_bits; ++size) {
      const RingClass& own = classes_.at(size);
      const int bits = std::min(size, bits_for(packs));
      const auto groups = static_cast<int>(ceil_div(packs, 1 << bits));
      kernel.classes[size] = {static_cast<int>(blocks.count.x), own.first_ring, bits, groups};
      if (own.rings == 0) continue;
      blocks.count.x += own.rings * groups;
      // A pack has at least the workers that fill a sector of 32 bytes.
      const Index workers = std::max<Index>(8, ceil_div(Index{2} * own.longest_row, held_slots));
      blocks.threads = std::max(blocks.threads, 1 << (bits_for(workers) + bits));
      blocks.shared_bytes = std::max(blocks.shared_bytes, own.shared_bytes.at(bits));
    }
    launch(stream, blocks, kernel);
  }

  std::array<RingClass, most_pack_bits + 1> classes_;
  const SegmentPlace* segments_;
  OneWay to_coefficients_;
  OneWay to_grid_;
  DeviceTable<FftPass> passes_;
  DeviceTable<T> twiddles_;
  DeviceTable<BinPair> pairs_;
  DeviceTable<Untangling<T>> untanglings_;
  DeviceTable<OrderRow> order_rows_;
};

}  // namespace tesseral::cuda
