#pragma once

#include "stages/legendre/order_rows.cuh"
#include "stages/legendre/tile_arithmetic.cuh"

namespace tesseral::cuda {

/// A block has eight warps: two parities, by `ColumnWarps`, by the rest. A warp takes both parts of 16 series, and
/// `WarpTiles` tiles of outputs.
template <int ColumnWarps, int WarpTiles>
struct BlockShape {
  static constexpr int threads = 256;
  static constexpr int column_warps = ColumnWarps;
  static constexpr int warp_tiles = WarpTiles;
  static constexpr int warp_series = 16;
  static constexpr int series = warp_series * ColumnWarps;
  static constexpr int tiles = 4 / ColumnWarps * WarpTiles;
};

template <class T>
struct SumsJob {
  OrderRows<T> rows;
  const Product* products;
  const std::byte* table;
  bool moves_packs;  ///< Whether both buffers have whole packs at aligned places.
};

/// One product, on a block's series. The hemispheres are folded on the way.
///
/// A *step* takes one tile of terms. Its *stage* in shared memory has the table's tiles, and then a tile of northern
/// and one of southern rows, or of even and of odd degrees. The next step's stage is copied meanwhile. A row is
/// [warp][part] [series]. The places of the rows in the buffers are found for a *batch* of steps at once, one by each
/// thread.
template <class T, class Arithmetic, class Shape, bool ToDegrees>
class ProductBlock {
  using Real = typename Arithmetic::Real;
  using Row = BufferRow<Real>;
  using Sums = TileSums<Real, Arithmetic::tile>;
  static constexpr int tile = Arithmetic::tile;
  static constexpr int threads = Shape::threads;
  static constexpr int columns = 2 * Shape::series;
  static constexpr int outputs = Shape::tiles * tile;
  static constexpr int batch_steps = threads / (2 * tile);
  static constexpr int place_bytes = sizeof(Row);
  // The 16 spread a warp's rows over the banks.
  static constexpr int term_row_bytes = columns * sizeof(T) + 16;
  static constexpr int sum_row_bytes = columns * sizeof(Real) + 16;
  static constexpr int table_bytes = 2 * Shape::tiles * Arithmetic::tile_bytes;
  static constexpr int stage_bytes = table_bytes + 2 * tile * term_row_bytes;
  // Shared memory has the product, the places of the outputs and of two batches, and two stages or the finished sums.
  static constexpr int output_places = 128;
  static constexpr int term_places = output_places + threads * place_bytes;
  static constexpr int stages = term_places + 2 * threads * place_bytes;

 public:
  static constexpr int shared_bytes = stages + std::max(2 * stage_bytes, 2 * outputs * sum_row_bytes);

  TESSERAL_DEVICE explicit ProductBlock(const SumsJob<T>& job) : job_(job), rows_(job.rows) {}

  template <bool IsRough>
  TESSERAL_DEVICE void run(Product product) const {
    const int thread = thread_index();
    if (thread == 0) store_shared(0, product);
    if (product.steps > 0) copy_table<IsRough>(product, 0);
    find_terms(product, 0);
    if (thread < 2 * outputs) {
      store_shared(output_places + thread * place_bytes,
                   find<!ToDegrees>(product, product.first_output * tile + thread % outputs, thread / outputs));
    }
    sync_block();
    if (product.steps > 0) copy_terms(0);
    Sums sums[Shape::warp_tiles];
    for (int step = 0; step < product.steps; ++step) {
      finish_copies();
      sync_block();
      // The sums leave no registers to keep it in.
      product = load_shared<Product>(0);
      if (step + 1 < product.steps) {
        copy_table<IsRough>(product, step + 1);
        copy_terms(step + 1);
      }
      if ((step + 2) % batch_steps == 0 && step + 2 < product.steps) find_terms(product, step + 2);
      if (has_series()) add_step<IsRough>(active_tiles(product, step), step, sums);
    }
    sync_block();
    if (has_series()) put_sums(sums);
    sync_block();
    if (job_.moves_packs) {
      store_outputs<Pack<T>::size>();
    } else {
      store_outputs<1>();
    }
  }

 private:
  static TESSERAL_DEVICE int first_series() { return static_cast<int>(block_index().x) * Shape::series; }
  static TESSERAL_DEVICE int lane() { return thread_index() % warp_lanes; }
  static TESSERAL_DEVICE int warp() { return thread_index() / warp_lanes; }
  static TESSERAL_DEVICE int parity() { return warp() / 4; }
  static TESSERAL_DEVICE int column_warp() { return warp() % Shape::column_warps; }
  static TESSERAL_DEVICE int first_tile() { return warp() % 4 / Shape::column_warps * Shape::warp_tiles; }
  static TESSERAL_DEVICE int stage_of(int step) { return stages + (step & 1) * stage_bytes; }
  static TESSERAL_DEVICE int places_of(int step) {
    return term_places + (step & (2 * batch_steps - 1)) * 2 * tile * place_bytes;
  }
  /// The place in a row of the first of a lane's columns in one of its packs.
  static TESSERAL_DEVICE int lane_column(int pack) {
    return 2 * Shape::warp_series * column_warp() + (lane() / 4 + 8 * pack) * Pack<T>::size;
  }
  static TESSERAL_DEVICE int part_of(int column) { return column / Shape::warp_series % 2; }
  static TESSERAL_DEVICE int series_of(int column) {
    return first_series() + column / (2 * Shape::warp_series) * Shape::warp_series + column % Shape::warp_series;
  }
  TESSERAL_DEVICE bool has_series() const { return first_series() + column_warp() * Shape::warp_series < rows_.series; }

  /// A bit for each output tile that has terms in a step.
  static TESSERAL_DEVICE unsigned active_tiles(const Product& product, int step) {
    unsigned active = 0;
    TESSERAL_UNROLL()
    for (int i = 0; i < Shape::tiles; ++i)
      active |= (product.first_term + step < product.bounds[i]) == ToDegrees ? 1U << i : 0;
    return active;
  }

  /// `half` is the hemisphere of a ring, or the parity of a degree.
  template <bool IsRing>
  TESSERAL_DEVICE Row find(const Product& product, int number, int half) const {
    const OrderPlace place = look_up(rows_.places + product.order);
    if constexpr (IsRing) return rows_.template ring<Real>(place, number, half == 1);
    Row row = rows_.template degree<Real>(place, number, half);
    // The imaginary parts of order 0 may hold anything.
    if (!ToDegrees && place.order == 0) row.imaginary = Row::absent;
    return row;
  }

  TESSERAL_DEVICE void find_terms(const Product& product, int first_step) const {
    const int thread = thread_index();
    const int term = (product.first_term + first_step + thread / (2 * tile)) * tile + thread % tile;
    store_shared(places_of(first_step) + thread * place_bytes, find<ToDegrees>(product, term, thread / tile % 2));
  }

  template <bool IsRough>
  TESSERAL_DEVICE void copy_table(const Product& product, int step) const {
    const int thread = thread_index() % threads;
    const int own = 16 * thread % Arithmetic::tile_bytes;
    if (IsRough && own >= Arithmetic::tile_bytes / 2) return;
    const std::byte* const first =
        job_.table + product.offset + Index{product.first_term + step} * product.term_bytes + own;
    const unsigned active = active_tiles(product, step);
    TESSERAL_UNROLL()
    for (int done = 0; done < table_bytes; done += 16 * threads) {
      const int offset = done + 16 * thread;
      const int number = done / Arithmetic::tile_bytes + 16 * thread / Arithmetic::tile_bytes;
      const int output = number % Shape::tiles;
      if ((active >> output & 1U) == 0) continue;
      start_copy<16>(
          stage_of(step) + offset,
          first + static_cast<unsigned>(number / Shape::tiles * product.parity_bytes + output * product.output_bytes),
          true);
    }
  }

  TESSERAL_DEVICE void copy_terms(int step) const {
    if (job_.moves_packs) {
      copy_terms_by<Pack<T>::size>(step);
    } else {
      copy_terms_by<1>(step);
    }
  }

  template <int Width>
  TESSERAL_DEVICE void copy_terms_by(int step) const {
    constexpr int row_threads = columns / Width;
    const Columns<T>& buffer = ToDegrees ? rows_.fourier : rows_.degrees;
    const int column = thread_index() % row_threads * Width;
    const int series = series_of(column);
    const int first_row = thread_index() / row_threads;
    const int target = stage_of(step) + table_bytes + first_row * term_row_bytes + column * int{sizeof(T)};
    const int places = places_of(step) + first_row * place_bytes + part_of(column) * int{sizeof(int)};
    const auto* const first = reinterpret_cast<const std::byte*>(buffer.first + (series < rows_.series ? series : 0));
    const unsigned stride_bytes = buffer.stride * sizeof(T);
    constexpr int pass_rows = threads / row_threads;
    constexpr int together = std::min(8, 2 * tile / pass_rows);
    TESSERAL_UNROLL(1)
    for (int done = 0; done < 2 * tile; done += together * pass_rows) {
      int rows[together];
      TESSERAL_UNROLL()
      for (int i = 0; i < together; ++i) rows[i] = load_shared<int>(places + (done + i * pass_rows) * place_bytes);
      TESSERAL_UNROLL()
      for (int i = 0; i < together; ++i) {
        const std::size_t offset = std::size_t{static_cast<unsigned>(std::max(rows[i], 0))} * stride_bytes;
        start_copy<Width * sizeof(T)>(target + (done + i * pass_rows) * term_row_bytes, first + offset,
                                      rows[i] >= 0 && series < rows_.series);
      }
    }
  }

  template <bool IsRough>
  TESSERAL_DEVICE void add_step(unsigned block_active, int step, Sums (&sums)[Shape::warp_tiles]) const {
    const unsigned active = block_active >> first_tile() & ((1U << Shape::warp_tiles) - 1);
    // With one tile, only the later branch keeps the compiler from loading the table too early for the registers.
    if (Shape::warp_tiles > 1 && active == 0) return;
    TESSERAL_UNROLL(1)
    for (int term = 0; term < tile; term += Arithmetic::held_terms) {
      const Arithmetic held = terms_of(step, term);
      const int table = stage_of(step) + (parity() * Shape::tiles + first_tile()) * Arithmetic::tile_bytes;
      TESSERAL_UNROLL()
      for (int t = 0; t < Shape::warp_tiles; ++t) {
        if ((active >> t & 1U) != 0)
          held.template add_tile<ToDegrees, IsRough>(table + t * Arithmetic::tile_bytes, term, sums[t]);
      }
    }
  }

  /// A lane's terms, with their factors. Rings are folded to the warp's parity.
  static TESSERAL_DEVICE Arithmetic terms_of(int step, int first_term) {
    const int first_row = first_term + 2 * (lane() % 4) + (ToDegrees ? 0 : parity() * tile);
    const int own = stage_of(step) + table_bytes + first_row * term_row_bytes;
    const Real sign = parity() == 0 ? 1 : -1;
    Real terms[Arithmetic::held_terms / 4][lane_columns];
    TESSERAL_UNROLL()
    for (int i = 0; i < Arithmetic::held_terms / 4; ++i) {
      const int row = i % 2 + i / 2 * 8;
      const auto factor = load_shared<Real>(places_of(step) + (first_row + row) * place_bytes + offsetof(Row, factor));
      TESSERAL_UNROLL()
      for (int c = 0; c < lane_columns; c += Pack<T>::size) {
        const int offset = own + row * term_row_bytes + lane_column(c / Pack<T>::size) * int{sizeof(T)};
        const auto given = load_shared<Pack<T>>(offset);
        Pack<T> south = {};
        if constexpr (ToDegrees) south = load_shared<Pack<T>>(offset + tile * term_row_bytes);
        TESSERAL_UNROLL()
        for (int v = 0; v < Pack<T>::size; ++v)
          terms[i][c + v] = factor * (ToDegrees ? given[v] + sign * south[v] : given[v]);
      }
    }
    return Arithmetic(terms);
  }

  /// The sums go out through shared memory, where the parities meet and whole rows form.
  TESSERAL_DEVICE void put_sums(const Sums (&sums)[Shape::warp_tiles]) const {
    const int own = stages + (parity() * outputs + first_tile() * tile + 2 * (lane() % 4)) * sum_row_bytes;
    TESSERAL_UNROLL()
    for (int i = 0; i < Shape::warp_tiles * tile / 4; ++i) {
      TESSERAL_UNROLL()
      for (int c = 0; c < lane_columns; c += Pack<Real>::size) {
        Pack<Real> values;
        TESSERAL_UNROLL()
        for (int v = 0; v < Pack<Real>::size; ++v)
          values[v] = sums[i / (tile / 4)].at(i % (tile / 4) / 2, i % 2, c + v);
        const int column = lane_column(c / Pack<T>::size) + c % Pack<T>::size;
        store_shared(own + (i % 2 + i / 2 * 8) * sum_row_bytes + column * int{sizeof(Real)}, values);
      }
    }
  }

  template <int Width>
  TESSERAL_DEVICE void store_outputs() const {
    constexpr int row_threads = columns / Width;
    constexpr int piece = std::min(Width, int{Pack<Real>::size});
    const Columns<T>& buffer = ToDegrees ? rows_.degrees : rows_.fourier;
    const int column = thread_index() % row_threads * Width;
    const int series = series_of(column);
    if (series >= rows_.series) return;
    TESSERAL_UNROLL(2)
    for (int output = thread_index() / row_threads; output < outputs; output += threads / row_threads) {
      Pack<T, Width> values[2];
      const Row places[2] = {load_shared<Row>(output_places + output * place_bytes),
                             load_shared<Row>(output_places + (outputs + output) * place_bytes)};
      if (places[0].real == Row::absent) break;
      TESSERAL_UNROLL()
      for (int c = 0; c < Width; c += piece) {
        const int offset = stages + output * sum_row_bytes + (column + c) * int{sizeof(Real)};
        const auto even = load_shared<Pack<Real, piece>>(offset);
        const auto odd = load_shared<Pack<Real, piece>>(offset + outputs * sum_row_bytes);
        TESSERAL_UNROLL()
        for (int v = 0; v < piece; ++v) {
          values[0][c + v] = static_cast<T>(places[0].factor * (ToDegrees ? even[v] : even[v] + odd[v]));
          values[1][c + v] = static_cast<T>(places[1].factor * (ToDegrees ? odd[v] : even[v] - odd[v]));
        }
      }
      TESSERAL_UNROLL()
      for (int half = 0; half < 2; ++half) {
        if (places[half].real == Row::absent) continue;
        T* const target = buffer.at(part_of(column) == 0 ? places[half].real : places[half].imaginary, series);
        store(reinterpret_cast<Pack<T, Width>*>(target), values[half]);
      }
    }
  }

  const SumsJob<T>& job_;
  const OrderRows<T>& rows_;
};

/// The Legendre sums of some products. A block's x is its series, so the blocks that share a product's tiles run
/// together, and all but one find them in the cache.
template <class T, class Shape, bool ToDegrees, bool IsRough>
struct SumOrders {
  using Precise = ProductBlock<T, Doubles, Shape, ToDegrees>;
  using Usual = std::conditional_t<sizeof(T) == 4, ProductBlock<T, SplitHalves, Shape, ToDegrees>, Precise>;
  static constexpr int most_threads = Shape::threads;
  static constexpr int resident_blocks = 2;
  static constexpr int shared_bytes = std::max(Precise::shared_bytes, Usual::shared_bytes);

  TESSERAL_DEVICE void operator()() const {
    const Product product = look_up(job.products + block_index().y);
    if (sizeof(T) == 8 || product.is_precise != 0) {
      Precise(job).template run<false>(product);
    } else {
      Usual(job).template run<IsRough>(product);
    }
  }

  SumsJob<T> job;
};

}  // namespace tesseral::cuda
