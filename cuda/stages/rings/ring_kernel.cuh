#pragma once

#include "stages/rings/grid_access.cuh"
#include "stages/rings/ring_slots.cuh"

namespace tesseral::cuda {

/// The blocks of one RingClass in a launch.
struct RingBlocks {
  int first_block;
  int first_ring;
  int pack_bits;
  int groups;  ///< Of packs, on each ring. Their blocks are neighbours, since they share lines of the Fourier buffer.
};

/// The FFTs of rings of any lengths. A ring stays in shared memory from its points to its orders.
template <class T, bool ToOrders>
struct TransformRings {
  static constexpr int most_threads = most_ring_threads;
  static constexpr int resident_blocks = 1;
  static constexpr int pack_size = Pack<T>::size;

  /// The series of one pack.
  struct Columns {
    int first;
    int step;
  };

  /// A thread's part in its block. Each phase finds it anew, since the spreading and the passes need all registers.
  struct Work {
    const FusedRing* ring;
    RowShare share;
    Columns columns;
  };

  TESSERAL_DEVICE void operator()() const {
    if constexpr (ToOrders) {
      const Work points = find_work(true);
      const FusedRing ring = look_up(points.ring);
      load_points(ring, points.share, points.columns);
      if (ring.window.taps > 0) spread();
      const Work cells = find_work(false);
      run_passes<T, true>(cells.share, look_up(&cells.ring->row), passes, twiddles);
      const Work orders = find_work(false);
      store_orders(look_up(orders.ring), orders.share, orders.columns);
    } else {
      const Work orders = find_work(false);
      load_orders(look_up(orders.ring), orders.share, orders.columns);
      run_passes<T, false>(orders.share, look_up(&orders.ring->row), passes, twiddles);
      const Work points = find_work(true);
      const FusedRing ring = look_up(points.ring);
      if (ring.window.taps > 0) line_up_cells(ring.window, orders.share);
      store_points(ring, points.share, points.columns);
    }
  }

  TESSERAL_DEVICE Work find_work(bool runs_along_ring) const {
    const auto number = static_cast<int>(block_index().x);
    RingBlocks own = classes[0];
    TESSERAL_UNROLL()
    for (int size = 1; size <= most_pack_bits; ++size) {
      if (number >= classes[size].first_block) own = classes[size];
    }
    const int block = number - own.first_block;
    const FusedRing* const ring = rings + own.first_ring + block / own.groups;
    const int length = look_up(&ring->row.length);
    const RowShare share =
        runs_along_ring ? RowShare::along_ring(length, own.pack_bits) : RowShare::across_packs(length, own.pack_bits);
    const int first = grid.arrays.begin + (block % own.groups * pack_size << own.pack_bits);
    // Packs that cannot move whole interleave their series, so that neighbouring threads still reach neighbours.
    return {ring, share, {first + share.pack * (moves_packs ? pack_size : 1), moves_packs ? 1 : 1 << own.pack_bits}};
  }

  /// Calls `visit(first, count, address)` for each segment, where `address(v, k)` is its point k of the pack's series
  /// v. The last series stands in for those past the end.
  template <class Visit>
  TESSERAL_DEVICE void for_each_segment(const FusedRing& ring, const Columns& columns, const Visit& visit) const {
    for (int i = ring.first_segment; i < ring.end_segment; ++i) {
      const SegmentPlace segment = look_up(segments + i);
      SegmentPoints<T> points[pack_size];
      bool is_dense = true;
      TESSERAL_UNROLL()
      for (int v = 0; v < pack_size; ++v) {
        points[v] = grid.at_fft(segment, std::min(columns.first + v * columns.step, grid.arrays.end - 1));
        is_dense = is_dense && points[v].is_dense();
      }
      const auto first = static_cast<int>(segment.first);
      const auto count = static_cast<int>(segment.count);
      if (is_dense) {
        visit(first, count, [&](int v, int k) { return points[v].first + k; });
      } else {
        visit(first, count, [&](int v, int k) { return points[v](k); });
      }
    }
  }

  static TESSERAL_DEVICE void put_input(const RingWindow& window, int first, int input, const Pack<T>& value) {
    store_shared(first + input * slot_bytes, value);
    if (input < window.taps) store_shared(first + (window.inputs + input) * slot_bytes, value);
  }

  TESSERAL_DEVICE void load_points(const FusedRing& ring, const RowShare& share, const Columns& columns) const {
    // So many loads are in flight before the first is awaited.
    constexpr int together = held_slots / 2;
    const int inputs = share.inputs(ring.window);
    for_each_segment(ring, columns, [&](int first, int count, const auto& address) {
      for (int start = share.worker; start < count; start += together * share.workers) {
        Pack<T> values[together];
        TESSERAL_UNROLL()
        for (int i = 0, k = start; i < together && k < count; ++i, k += share.workers) {
          TESSERAL_UNROLL()
          for (int v = 0; v < pack_size; ++v) values[i][v] = load(address(v, k));
        }
        TESSERAL_UNROLL()
        for (int i = 0, k = start; i < together && k < count; ++i, k += share.workers) {
          if (ring.window.taps > 0) {
            put_input(ring.window, inputs, first + k, values[i]);
          } else {
            store_shared(share.cell(first + k), values[i]);
          }
        }
      }
    });
  }

  /// The next term of one output of a window.
  struct Taps {
    int input;  ///< In shared memory.
    unsigned weight;
  };

  TESSERAL_DEVICE Taps taps_of(const RingWindow& window, float over_period, int inputs, int output) const {
    const int repeat = quotient(output, over_period);
    const int phase = output - repeat * window.period;
    const int start = look_up(starts + static_cast<unsigned>(window.first_start + phase)) + repeat * window.advance;
    return {inputs + (start < window.inputs ? start : start - window.inputs) * slot_bytes,
            static_cast<unsigned>(window.first_weight + phase)};
  }

  TESSERAL_DEVICE void add_tap(const RingWindow& window, Taps& taps, Pack<T>& sum) const {
    const T weight = look_up(weights + taps.weight);
    const auto input = load_shared<Pack<T>>(taps.input);
    taps = {taps.input + slot_bytes, taps.weight + window.period};
    TESSERAL_UNROLL()
    for (int v = 0; v < pack_size; ++v) sum[v] += weight * input[v];
  }

  /// The cells wait in registers until all points have been read, and then take their place.
  TESSERAL_DEVICE void spread() const {
    const Work work = find_work(false);
    const RowShare& share = work.share;
    const RingWindow window = look_up(&work.ring->window);
    constexpr int together = pack_size;
    const float over_period = 1.0F / static_cast<float>(window.period);
    const int inputs = share.inputs(window);
    Pack<T> cells[held_slots];
    sync_block();
    TESSERAL_UNROLL()
    for (int round = 0; round < held_slots; round += together) {
      const int first = share.worker + round * share.workers;
      if (first >= window.outputs) break;
      Taps taps[together];
      TESSERAL_UNROLL()
      for (int i = 0; i < together; ++i) {
        taps[i] = taps_of(window, over_period, inputs, std::min(first + i * share.workers, window.outputs - 1));
        cells[round + i] = {};
      }
      TESSERAL_UNROLL(2)
      for (int tap = 0; tap < window.taps; ++tap) {
        TESSERAL_UNROLL()
        for (int i = 0; i < together; ++i) add_tap(window, taps[i], cells[round + i]);
      }
    }
    sync_block();
    const RowShare row = find_work(false).share;
    TESSERAL_UNROLL()
    for (int i = 0, cell = row.worker; i < held_slots && cell < window.outputs; ++i, cell += row.workers)
      store_shared(row.cell(cell), cells[i]);
  }

  /// Each cell is read by several points, which is cheaper without the swizzle and the ring's end.
  static TESSERAL_DEVICE void line_up_cells(const RingWindow& window, const RowShare& share) {
    Pack<T> cells[held_slots];
    TESSERAL_UNROLL()
    for (int i = 0, cell = share.worker; i < held_slots && cell < window.inputs; ++i, cell += share.workers)
      cells[i] = load_shared<Pack<T>>(share.cell(cell));
    sync_block();
    TESSERAL_UNROLL()
    for (int i = 0, cell = share.worker; i < held_slots && cell < window.inputs; ++i, cell += share.workers)
      put_input(window, share.inputs(window), cell, cells[i]);
    sync_block();
  }

  TESSERAL_DEVICE void store_points(const FusedRing& ring, const RowShare& share, const Columns& columns) const {
    if (columns.first >= grid.arrays.end) return;
    const float over_period = 1.0F / static_cast<float>(std::max(1, ring.window.period));
    const int inputs = share.inputs(ring.window);
    for_each_segment(ring, columns, [&](int first, int count, const auto& address) {
      TESSERAL_UNROLL(2)
      for (int k = share.worker; k < count; k += share.workers) {
        Pack<T> value = {};
        if (ring.window.taps > 0) {
          Taps taps = taps_of(ring.window, over_period, inputs, first + k);
          TESSERAL_UNROLL()
          for (int tap = 0; tap < window_width<T>; ++tap) add_tap(ring.window, taps, value);
        } else {
          value = load_shared<Pack<T>>(share.cell(first + k));
        }
        TESSERAL_UNROLL()
        for (int v = 0; v < pack_size; ++v) {
          if (columns.first + v * columns.step < grid.arrays.end) store(address(v, k), value[v]);
        }
      }
    });
  }

  /// Between registers and one part of an order in the Fourier buffer.
  TESSERAL_DEVICE void move_pack(int row, const Columns& columns, Pack<T>& value, TESSERAL_SITE) const {
    T* const first = fourier + Index{row} * series + columns.first;
    if (moves_packs) {
      if constexpr (ToOrders) store(reinterpret_cast<Pack<T>*>(first), value, site);
      if constexpr (!ToOrders) value = load(reinterpret_cast<Pack<T>*>(first), site);
      return;
    }
    TESSERAL_UNROLL()
    for (int v = 0; v < pack_size; ++v) {
      if (columns.first + v * columns.step >= grid.arrays.end) break;
      if constexpr (ToOrders) store(first + v * columns.step, value[v], site);
      if constexpr (!ToOrders) value[v] = load(first + v * columns.step, site);
    }
  }

  TESSERAL_DEVICE void store_orders(const FusedRing& ring, const RowShare& share, const Columns& columns) const {
    if (columns.first >= grid.arrays.end) return;
    TESSERAL_UNROLL(2)
    for (int i = share.worker; i <= ring.row.length / 2; i += share.workers) {
      const BinPair pair = look_up(pairs + (ring.row.first_pair + i));
      const ComplexPack<T> bins[2] = {share.get<T>(pair.own_place), share.get<T>(pair.mirrored_place)};
      TESSERAL_UNROLL()
      for (int side = 0; side < 2; ++side) {
        const int m = side == 0 ? pair.order : ring.row.length - pair.order;
        if (m >= ring.orders || (side == 1 && m == pair.order)) continue;
        const Untangling<T> factors = look_up(untanglings + (2 * (ring.row.first_pair + i) + side));
        const OrderRow row = look_up(order_rows + m);
        ComplexPack<T> order = bins[side].times(factors.own_re, factors.own_im);
        order.template add<true>(factors.mirrored_re, factors.mirrored_im, bins[1 - side]);
        if (m == 0) order.im = {};
        move_pack(row.first + ring.number, columns, order.re);
        move_pack(row.first + ring.number + row.plane, columns, order.im);
      }
    }
  }

  TESSERAL_DEVICE void load_orders(const FusedRing& ring, const RowShare& share, const Columns& columns) const {
    constexpr int together = 3;
    const int count = ring.row.length / 2 + 1;
    const int kept = columns.first < grid.arrays.end ? ring.orders : 0;
    for (int start = share.worker; start < count; start += together * share.workers) {
      BinPair own[together];
      ComplexPack<T> orders[together][2] = {};
      TESSERAL_UNROLL()
      for (int j = 0, i = start; j < together && i < count; ++j, i += share.workers) {
        own[j] = look_up(pairs + (ring.row.first_pair + i));
        TESSERAL_UNROLL()
        for (int side = 0; side < 2; ++side) {
          const int m = side == 0 ? own[j].order : ring.row.length - own[j].order;
          if (m >= kept || (side == 1 && m == own[j].order)) continue;
          const OrderRow row = look_up(order_rows + m);
          move_pack(row.first + ring.number, columns, orders[j][side].re);
          if (m > 0) move_pack(row.first + ring.number + row.plane, columns, orders[j][side].im);
        }
      }
      TESSERAL_UNROLL()
      for (int j = 0, i = start; j < together && i < count; ++j, i += share.workers)
        tangle(own[j], untanglings + 2 * (ring.row.first_pair + i), orders[j], share);
    }
  }

  /// The transpose of a pair's untanglings.
  static TESSERAL_DEVICE void tangle(const BinPair& pair, const Untangling<T>* table, const ComplexPack<T> (&orders)[2],
                                     const RowShare& share) {
    const Untangling<T> factors[2] = {look_up(table), look_up(table + 1)};
    ComplexPack<T> bins[2];
    TESSERAL_UNROLL()
    for (int side = 0; side < 2; ++side) {
      bins[side] = orders[side].times(factors[side].own_re, -factors[side].own_im);
      bins[side].template add<true>(factors[1 - side].mirrored_re, factors[1 - side].mirrored_im, orders[1 - side]);
    }
    if (pair.own_place == pair.mirrored_place) {
      bins[0].add(1, 0, bins[1]);
    } else {
      share.put(pair.mirrored_place, bins[1]);
    }
    share.put(pair.own_place, bins[0]);
  }

  GridAccess<T> grid;
  RingBlocks classes[most_pack_bits + 1];
  const FusedRing* rings;
  const SegmentPlace* segments;
  const int* starts;
  const T* weights;
  const FftPass* passes;
  const Pair<T>* twiddles;
  const BinPair* pairs;
  const Untangling<T>* untanglings;
  const OrderRow* order_rows;
  T* fourier;
  int series;        ///< In the Fourier buffer.
  bool moves_packs;  ///< Whether that buffer has whole packs at aligned places.
};

}  // namespace tesseral::cuda
