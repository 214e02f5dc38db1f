// The Legendre recurrence of legendre_tables.hpp, with vectors across latitudes.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

constexpr Index double_lanes = lanes<double>;

/// The recurrence of some consecutive positions, which all lie on one side of Latitudes::polar_from.
struct RecurrenceState {
  const double* argument;
  double* even;
  double* odd;
  bool polar;
};

template <class T>
HWY_INLINE void store_rounded(Vector<double> value, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    const hn::Rebind<float, Tag<double>> narrow;
    hn::StoreU(hn::DemoteTo(narrow, value), narrow, to);
  } else {
    store(value, to);
  }
}

// Several vectors advance together, because each step waits for the one before it.
template <Index Vectors, bool Polar, Index Stride, class T>
HWY_INLINE void advance_vectors(const double* step, const RecurrenceState& state, Index first, T* tile) {
  Vector<double> argument[Vectors];
  Vector<double> even[Vectors];
  Vector<double> odd[Vectors];
  TESSERAL_UNROLL
  for (Index v = 0; v < Vectors; ++v) {
    argument[v] = load(state.argument + first + v * double_lanes);
    even[v] = load(state.even + first + v * double_lanes);
    odd[v] = load(state.odd + first + v * double_lanes);
  }
  TESSERAL_UNROLL
  for (Index k = 0; k < tile_steps; ++k) {
    const Vector<double> to_odd = splat(step[2 * k]);
    const Vector<double> to_even = splat(step[2 * k + 1]);
    TESSERAL_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      odd[v] = hn::MulSub(to_odd, even[v], odd[v]);
      if constexpr (Stride > 0) {
        store_rounded(even[v], tile + 2 * k * Stride + first + v * double_lanes);
        store_rounded(odd[v], tile + (2 * k + 1) * Stride + first + v * double_lanes);
      }
      even[v] = hn::MulSub(Polar ? hn::MulAdd(to_even, argument[v], to_even) : hn::Mul(to_even, argument[v]), odd[v],
                           even[v]);
    }
  }
  TESSERAL_UNROLL
  for (Index v = 0; v < Vectors; ++v) {
    store(even[v], state.even + first + v * double_lanes);
    store(odd[v], state.odd + first + v * double_lanes);
  }
}

template <bool Polar, Index Stride, class T>
HWY_NOINLINE void advance_positions(const double* step, const RecurrenceState state, Index positions, T* tile) {
  constexpr Index most = registers == 32 ? 6 : 4;
  Index first = 0;
  for (; first + (most - 1) * double_lanes < positions; first += most * double_lanes)
    advance_vectors<most, Polar, Stride>(step, state, first, tile);
  for (; first + 2 * double_lanes < positions; first += 3 * double_lanes)
    advance_vectors<3, Polar, Stride>(step, state, first, tile);
  if (first + double_lanes < positions) return advance_vectors<2, Polar, Stride>(step, state, first, tile);
  if (first < positions) advance_vectors<1, Polar, Stride>(step, state, first, tile);
}

/// Moves the first `positions`, rounded up to whole vectors, past one tile. Unless Stride is 0, the functions are
/// stored as tile[degree][Stride].
template <Index Stride, class T>
HWY_INLINE void advance_tile(const double* step, const RecurrenceState& state, Index positions, T* tile) {
  if (state.polar) return advance_positions<true, Stride>(step, state, positions, tile);
  advance_positions<false, Stride>(step, state, positions, tile);
}

/// The positions whose first tile this is.
HWY_INLINE Range starting_positions(const OrderTable& table, Index tile) {
  return {tile == 0 ? 0 : table.active[tile - 1], table.active[tile]};
}

/// The first tile, from `tile` on, that matters at a position below table.positions().
HWY_INLINE Index first_tile_of(const OrderTable& table, Index position, Index tile = 0) {
  while (table.active[tile] <= position) ++tile;
  return tile;
}

/// Produces the tiles of one order on a block of up to Size positions. A position is 0 until its first tile.
template <Index Size>
class TileSource {
 public:
  HWY_INLINE TileSource(const Latitudes& latitudes, const OrderTable& table, Index first_position, Index first_tile)
      : table_(table),
        block_{first_position, first_position + Size},
        state_{latitudes.argument.data() + first_position, even_, odd_, first_position >= latitudes.polar_from} {
    plant(first_tile);
  }

  /// The positions of the block on which a tile matters.
  HWY_INLINE Index active(Index tile) const { return std::min<Index>(table_.active[tile], block_.end) - block_.begin; }

  /// Tiles are taken in order.
  template <class T>
  HWY_INLINE void produce(Index tile, Index positions, T* functions) {
    advance_tile<Size>(table_.step + tile * tile_degrees, state_, positions, functions);
    // Planted early, so that these scalar stores have landed when the next tile loads them as vectors.
    if (tile + 1 < table_.tiles) plant(tile + 1);
  }

 private:
  HWY_INLINE void plant(Index tile) {
    const Range starting = starting_positions(table_, tile).intersect(block_);
    for (Index position = starting.begin; position < starting.end; ++position) {
      even_[position - block_.begin] = table_.seeds[position].even;
      odd_[position - block_.begin] = table_.seeds[position].odd;
    }
  }

  HWY_ALIGN double even_[Size] = {};
  HWY_ALIGN double odd_[Size] = {};
  const OrderTable& table_;
  Range block_;
  RecurrenceState state_;
};

/// Moves factors of 2^256 from the values into the exponents. One tile grows by far less.
HWY_INLINE void rescale_seeds(const SeedScratch& scratch, Range positions) {
  for (Index at = positions.begin; at < positions.end; at += double_lanes) {
    const Vector<double> even = load(&scratch.even[at]);
    const auto large = hn::Gt(hn::Abs(even), splat(0x1p256));
    if (hn::AllFalse(Tag<double>(), large)) continue;
    const Vector<double> factor = hn::IfThenElse(large, splat(0x1p-256), splat(1.0));
    store(hn::Mul(even, factor), &scratch.even[at]);
    store(hn::Mul(load(&scratch.odd[at]), factor), &scratch.odd[at]);
    store(hn::Add(load(&scratch.exponent[at]), hn::IfThenElseZero(large, splat(256.0))), &scratch.exponent[at]);
  }
}

inline void grow_seeds(const Latitudes& latitudes, const OrderTable& table, const SeedScratch& scratch) {
  for (Index tile = 0; tile < table.tiles; ++tile) {
    const Range starting = starting_positions(table, tile);
    for (Index position = starting.begin; position < starting.end; ++position) {
      const auto exponent = static_cast<int>(scratch.exponent[position]);
      table.seeds[position] = {std::ldexp(scratch.even[position], exponent),
                               std::ldexp(scratch.odd[position], exponent)};
    }
    if (starting.end == table.positions()) return;
    const Range waiting{round_down(starting.end, double_lanes), table.positions()};
    for (const bool polar : {false, true}) {
      const Range part =
          waiting.intersect(polar ? Range{latitudes.polar_from, waiting.end} : Range{0, latitudes.polar_from});
      if (part.empty()) continue;
      const RecurrenceState state{&latitudes.argument[part.begin], &scratch.even[part.begin], &scratch.odd[part.begin],
                                  polar};
      advance_tile<0, double>(table.step + tile * tile_degrees, state, part.size(), nullptr);
    }
    rescale_seeds(scratch, waiting);
  }
}

/// Finds each position's rings in the Fourier buffer. Rings that do not exist, or are cut off, get `spare`.
template <class T>
void locate_rings(const OrderJob<T>& job, T* spare) {
  const Index positions = job.latitudes.positions;
  const Index fields = job.fourier_stride;
  RingAddress<T>* north = job.scratch.north.data();
  RingAddress<T>* south = job.scratch.south.data();
  // The equator has no mirror image, and the last word of float32 may lack its second position.
  south[0] = {spare, spare};
  if (job.table.positions() % 2 == 1) north[job.table.positions()] = south[job.table.positions()] = {spare, spare};
  for (const FourierRow& row : job.rows) {
    T* real = job.fourier + row.offset * fields;
    const Index plane = row.plane * fields;
    const Index southern = job.latitudes.rings - positions;
    Index ring = row.rings.begin;
    for (const Index end = std::min(row.rings.end, positions); ring < end; ++ring, real += fields)
      north[positions - 1 - ring] = {real, real + plane};
    for (const Index end = row.rings.end; ring < end; ++ring, real += fields)
      south[ring - southern] = {real, real + plane};
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
