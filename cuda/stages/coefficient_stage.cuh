#pragma once

#include "stages/series_runs.cuh"

namespace tesseral::cuda {

/// The degrees of one order of the caller's block that hold coefficients. Degree l is row `first + 2 l` of the buffer.
struct alignas(16) BlockOrder {
  int first;
  int begin;
  int end;
};

/// Transposes between the spectral buffer, which is [order][degree][part][series], and the caller's arrays. A block
/// takes a tile of entries by series. Entries are numbered in the order in which they lie in those arrays.
template <class T, bool ToArrays>
struct MoveCoefficients {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = 4;
  static constexpr int each = 4;  ///< A thread's coefficients.
  static constexpr int tile_bits = 10;
  static constexpr int most_series_bits = 5;
  static constexpr int shared_bytes = ((1 << tile_bits) + 32) * sizeof(Pair<T>);

  struct Entry {
    int row;
    int column;
    int buffer_row;  ///< Negative if it holds no coefficient.
    bool exists;
  };

  /// One of a thread's places in the tile.
  struct Place {
    int entry;
    int series;
  };

  TESSERAL_DEVICE void operator()() const {
    const auto block = static_cast<int>(block_index().x);
    const int first_series = arrays.begin + (block % series_tiles << series_bits);
    const int first_entry = block / series_tiles << (tile_bits - series_bits);
    const int slow = first_entry / fast_extent;
    const Tile tile{*this, first_series, slow, first_entry - slow * fast_extent};
    Pair<T> values[each];
    TESSERAL_UNROLL()
    for (int i = 0; i < each; ++i)
      values[i] = ToArrays ? tile.from_buffer(place(i, true)) : tile.from_array(place(i, series_are_fast));
    TESSERAL_UNROLL()
    for (int i = 0; i < each; ++i) store_shared(offset_of(place(i, ToArrays || series_are_fast)), values[i]);
    sync_block();
    TESSERAL_UNROLL()
    for (int i = 0; i < each; ++i) {
      const Place own = place(i, !ToArrays || series_are_fast);
      const auto value = load_shared<Pair<T>>(offset_of(own));
      if constexpr (ToArrays) tile.to_array(own, value);
      if constexpr (!ToArrays) tile.to_buffer(own, value);
    }
  }

  TESSERAL_DEVICE Place place(int i, bool along_series) const {
    const int number = i * most_threads + thread_index();
    const int entry_bits = tile_bits - series_bits;
    if (along_series) return {number >> series_bits, number & ((1 << series_bits) - 1)};
    return {number & ((1 << entry_bits) - 1), number >> entry_bits};
  }

  /// The padding lets a warp's lanes reach all banks, whichever way they run.
  TESSERAL_DEVICE int offset_of(const Place& own) const {
    const int pitch = (1 << (tile_bits - series_bits)) + std::max(1, int{128 / sizeof(Pair<T>)} >> series_bits);
    return (own.series * pitch + own.entry) * int{sizeof(Pair<T>)};
  }

  struct Tile {
    TESSERAL_DEVICE Entry find(const Place& own) const {
      int fast = first_fast + own.entry;
      int slow = first_slow;
      if (fast >= kernel.fast_extent) {
        slow += fast / kernel.fast_extent;
        fast %= kernel.fast_extent;
      }
      Entry entry{kernel.rows_are_fast ? fast : slow, kernel.rows_are_fast ? slow : fast, -1,
                  slow < kernel.slow_extent && first_series + own.series < kernel.arrays.end};
      if (entry.exists && kernel.orders == nullptr) entry.buffer_row = 2 * entry.column;
      if (entry.exists && entry.column < kernel.order_count) {
        const BlockOrder order = look_up(kernel.orders + entry.column);
        if (entry.row >= order.begin && entry.row < order.end) entry.buffer_row = order.first + 2 * entry.row;
      }
      return entry;
    }

    TESSERAL_DEVICE T* in_buffer(const Entry& entry, Index series) const {
      return kernel.spectral + Index{entry.buffer_row} * kernel.series + series;
    }

    TESSERAL_DEVICE Pair<T> from_buffer(const Place& own) const {
      const Entry entry = find(own);
      if (entry.buffer_row < 0) return {0, 0};
      const T* real = in_buffer(entry, first_series + own.series);
      Pair<T> value{load(real), load(real + kernel.series)};
      if (!kernel.has_twins) return value;
      if (const Index twin = kernel.arrays[first_series + own.series].twin; twin != CoefficientSeries::no_twin) {
        real = in_buffer(entry, twin);
        value = {value.re + load(real), value.im + load(real + kernel.series)};
      }
      return value;
    }

    TESSERAL_DEVICE void to_buffer(const Place& own, const Pair<T>& value) const {
      const Entry entry = find(own);
      if (entry.buffer_row < 0) return;
      store(in_buffer(entry, first_series + own.series), value.re);
      store(in_buffer(entry, first_series + own.series) + kernel.series, value.im);
    }

    TESSERAL_DEVICE Pair<T> read(const CoefficientSeries& array, const T* real) const {
      if (kernel.moves_pairs) return load(reinterpret_cast<const Pair<T>*>(real));
      return {load(real), load(real + array.imaginary)};
    }

    TESSERAL_DEVICE Pair<T> from_array(const Place& own) const {
      const Entry entry = find(own);
      if (entry.buffer_row < 0) return {0, 0};
      const CoefficientSeries array = kernel.arrays[first_series + own.series];
      return array.data == nullptr ? Pair<T>{0, 0} : read(array, array.real_part<T>(entry.row, entry.column));
    }

    TESSERAL_DEVICE void to_array(const Place& own, Pair<T> value) const {
      const Entry entry = find(own);
      if (!entry.exists) return;
      const CoefficientSeries array = kernel.arrays[first_series + own.series];
      if (array.data == nullptr) return;
      T* const real = array.real_part<T>(entry.row, entry.column);
      if (array.accumulates && entry.buffer_row >= 0) {
        const Pair<T> earlier = read(array, real);
        value = {earlier.re + value.re, earlier.im + value.im};
      }
      if (kernel.moves_pairs) return store(reinterpret_cast<Pair<T>*>(real), value);
      store(real, value.re);
      store(real + array.imaginary, value.im);
    }

    const MoveCoefficients& kernel;
    int first_series;
    int first_slow;
    int first_fast;
  };

  SeriesRuns<CoefficientSeries> arrays;
  const BlockOrder* orders;  ///< Null for a packed array, whose entries are the buffer's.
  int order_count;
  T* spectral;
  int series;  ///< In the buffer.
  int fast_extent = 0;
  int slow_extent = 0;
  int series_bits = 0;
  int series_tiles = 0;
  bool rows_are_fast = false;
  bool series_are_fast = false;
  bool moves_pairs = true;  ///< Whether all coefficients are aligned complex numbers.
  bool has_twins = false;
};

template <class T>
class CoefficientStage {
 public:
  explicit CoefficientStage(const Schedule& schedule)
      : packed_(schedule.packed),
        rows_(packed_ ? 1 : schedule.coefficient_block.stored[0]),
        columns_(packed_ ? schedule.coefficient_block.count[0] : schedule.coefficient_block.stored[1]),
        order_count_(static_cast<int>(schedule.links.front().block_runs.size())) {
    const Index first_degree = schedule.coefficient_block.offset[0];
    for (const TeamLink& link : schedule.links) {
      std::vector<BlockOrder> orders;
      orders.reserve(link.block_runs.size());
      for (const DegreeRun& run : link.block_runs) {
        const auto begin = static_cast<int>(run.degrees.begin - first_degree);
        orders.push_back(
            {static_cast<int>(run.offset) - 2 * begin, begin, begin + static_cast<int>(run.degrees.size())});
      }
      orders_.emplace_back(orders);
    }
  }

  Index bytes() const { return std::ssize(orders_) * orders_.front().bytes(); }

  void move(Direction direction, int team, const CoefficientFields& coefficients, T* spectral, Stream stream) const {
    for_each_runs(coefficients.arrays, {0, coefficients.size()}, [&](const SeriesRuns<CoefficientSeries>& arrays) {
      with_direction(direction, [&](auto to_arrays) {
        using Kernel = MoveCoefficients<T, to_arrays()>;
        Kernel kernel{arrays, packed_ ? nullptr : orders_[team].data(), order_count_, spectral,
                      static_cast<int>(coefficients.size())};
        follow_strides(kernel);
        kernel.series_bits = std::min(int{Kernel::most_series_bits}, bits_for(arrays.size()));
        kernel.series_tiles = static_cast<int>(ceil_div(arrays.size(), 1 << kernel.series_bits));
        const Index blocks =
            kernel.series_tiles * ceil_div(rows_ * columns_, 1 << (Kernel::tile_bits - kernel.series_bits));
        launch(stream, {static_cast<unsigned>(blocks), Kernel::most_threads, Kernel::shared_bytes}, kernel);
      });
    });
  }

 private:
  /// Lanes run the way that the last array with entries does. The others' strides only cost time.
  template <class Kernel>
  void follow_strides(Kernel& kernel) const {
    for (const auto& run : std::span(kernel.arrays.runs).first(kernel.arrays.count)) {
      const CoefficientSeries& array = run.first;
      if (array.data == nullptr) continue;
      kernel.rows_are_fast = rows_ > 1 && std::abs(array.row_stride) < std::abs(array.column_stride);
      const Index entry_bytes = (kernel.rows_are_fast ? array.row_stride : array.column_stride) * Index{sizeof(T)};
      kernel.series_are_fast = run.step_bytes != 0 && std::abs(run.step_bytes) < std::abs(entry_bytes);
      kernel.has_twins = kernel.has_twins || array.twin != CoefficientSeries::no_twin;
      kernel.moves_pairs = kernel.moves_pairs && array.imaginary == 1 && is_aligned<Pair<T>>(array.data) &&
                           (array.row_stride | array.column_stride) % 2 == 0 &&
                           run.step_bytes % Index{sizeof(Pair<T>)} == 0;
    }
    kernel.fast_extent = static_cast<int>(kernel.rows_are_fast ? rows_ : columns_);
    kernel.slow_extent = static_cast<int>(kernel.rows_are_fast ? columns_ : rows_);
  }

  bool packed_;
  Index rows_;
  Index columns_;
  int order_count_;
  std::vector<DeviceTable<BlockOrder>> orders_;  ///< By team.
};

}  // namespace tesseral::cuda
