// The Legendre sums of many fields: a register-blocked GEMM on regenerated tiles, with vectors across fields.
//
// A vector has one 64-bit word for each field. A word is one float64 position, or two float32 positions side by side,
// so one broadcast feeds two multiply-adds in either precision.
//
// P_lm(-x) = (-1)^(l+m) P_lm(x), so even degrees need only north + south and odd ones north - south. Both panels are
// therefore [step][parity][real, imaginary][vector], where a step is a word of positions or a pair of degrees.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

constexpr Index vector_fields = lanes<double>;
template <class T>
constexpr Index word_positions = 8 / sizeof(T);
template <class T>
constexpr Index step_size = 4 * lanes<T>;

/// The steps of the result that the GEMM holds in registers.
constexpr Index register_steps = 6;

template <class T>
HWY_INLINE Vector<T> splat_word(const T* word) {
  double bits = 0;
  std::memcpy(&bits, word, sizeof(bits));
  return hn::BitCast(Tag<T>(), splat(bits));
}

/// Walks over the next order's rings and degrees, so that they arrive from memory while this one is summed.
template <class T>
class Lookahead {
 public:
  HWY_INLINE explicit Lookahead(const OrderJob<T>& job) : job_(job) {}

  /// The next `bytes` to fetch. They may run past the end of a part, which a prefetch is allowed to.
  HWY_INLINE const char* take(Index bytes) {
    const Index rows = std::ssize(job_.next.rows);
    if (left_ <= 0 && part_ < rows) {
      const FourierRow& row = job_.next.rows[part_++];
      enter(job_.fourier, row.offset, 2 * row.plane);
    } else if (left_ <= 0 && part_ < rows + std::ssize(job_.next.runs)) {
      const DegreeRun& run = job_.next.runs[part_++ - rows];
      enter(job_.next_spectral, run.offset, 2 * run.degrees.size());
    }
    const char* taken = at_;
    left_ -= bytes;
    if (left_ > 0) at_ += bytes;
    return taken;
  }

 private:
  HWY_INLINE void enter(const T* buffer, Index offset, Index count) {
    at_ = reinterpret_cast<const char*>(buffer + offset * job_.fourier_stride);
    left_ = count * job_.fourier_stride * Index{sizeof(T)};
  }

  const OrderJob<T>& job_;
  const char* at_ = nullptr;
  Index left_ = 0;
  Index part_ = 0;
};

/// result[r] += sum over s of functions[r x RowStride + s x StepStride + parity x ParityStride] x panel[s].
/// The sum starts from zero and is added at the end, which keeps the rounding of long sums down.
template <Index RowStride, Index StepStride, Index ParityStride, class T>
HWY_NOINLINE void multiply_add(const T* functions, const T* panel, Index steps, T* result, bool overwrite,
                               Lookahead<T>& lookahead) {
  constexpr Index parities = registers / 16;
  constexpr Index pace = 16 * parities;
  const char* ahead = lookahead.take(steps * 32);
  for (Index first = 0; first < 2; first += parities) {
    ComplexVector<T> sums[register_steps][parities];
    TESSERAL_UNROLL
    for (Index i = 0; i < register_steps * parities; ++i) sums[i / parities][i % parities] = {zeros<T>(), zeros<T>()};
    const T* function = functions + first * ParityStride;
    const T* data = panel + 2 * first * lanes<T>;
    Index left = steps;
    do {
      TESSERAL_UNROLL
      for (Index p = 0; p < parities; ++p) {
        const auto value = ComplexVector<T>::at(data, p);
        TESSERAL_UNROLL
        for (Index r = 0; r < register_steps; ++r) {
          const Vector<T> factor = splat_word(function + r * RowStride + p * ParityStride);
          sums[r][p] = {hn::MulAdd(factor, value.re, sums[r][p].re), hn::MulAdd(factor, value.im, sums[r][p].im)};
        }
      }
      prefetch<Cache::second>(ahead, 1);
      ahead += pace;
      function += StepStride;
      data += step_size<T>;
    } while (--left > 0);
    TESSERAL_UNROLL
    for (Index i = 0; i < register_steps * parities; ++i) {
      const Index at = 2 * (i / parities) + first + i % parities;
      const ComplexVector<T>& sum = sums[i / parities][i % parities];
      (overwrite ? sum : sum + ComplexVector<T>::at(result, at)).put(result, at);
    }
  }
}

/// Moves between the words of a vector and the rings of the Fourier buffer.
template <class T>
class RingWords {
 public:
  using Half = hn::Half<Tag<T>>;

  HWY_INLINE RingWords() {
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      zip_[lane] = static_cast<Lane>(lane / 2 + lane % 2 * (lanes<T> / 2));
      unzip_[zip_[lane]] = static_cast<Lane>(lane);
    }
  }

  HWY_INLINE ComplexVector<T> read(const RingAddress<T>* rings, Index field) const {
    if constexpr (word_positions<T> == 1) {
      return {load(rings->real + field), load(rings->imaginary + field)};
    } else {
      return {zip(rings[0].real + field, rings[1].real + field),
              zip(rings[0].imaginary + field, rings[1].imaginary + field)};
    }
  }

  HWY_INLINE void write(ComplexVector<T> value, const RingAddress<T>* rings, Index field, Index count) const {
    if constexpr (word_positions<T> == 1) {
      store_first(value.re, Tag<T>(), rings->real + field, count);
      store_first(value.im, Tag<T>(), rings->imaginary + field, count);
    } else {
      unzip(value.re, rings[0].real + field, rings[1].real + field, count);
      unzip(value.im, rings[0].imaginary + field, rings[1].imaginary + field, count);
    }
  }

  /// Two vectors of float32 words are one whole vector of each ring.
  static HWY_INLINE void write_two(ComplexVector<T> low, ComplexVector<T> high, const RingAddress<T>* rings,
                                   Index field) {
    store(hn::ConcatEven(Tag<T>(), high.re, low.re), rings[0].real + field);
    store(hn::ConcatOdd(Tag<T>(), high.re, low.re), rings[1].real + field);
    store(hn::ConcatEven(Tag<T>(), high.im, low.im), rings[0].imaginary + field);
    store(hn::ConcatOdd(Tag<T>(), high.im, low.im), rings[1].imaginary + field);
  }

  /// Each word gets a lane of the lower half, and the same lane of the upper one.
  HWY_INLINE Vector<T> zip(Vector<T> halves) const {
    return hn::TableLookupLanes(halves, hn::SetTableIndices(Tag<T>(), zip_));
  }

  HWY_INLINE Vector<T> zip(const T* first, const T* second) const {
    return zip(hn::Combine(Tag<T>(), hn::LoadU(Half(), second), hn::LoadU(Half(), first)));
  }

  HWY_INLINE void unzip(Vector<T> words, T* first, T* second, Index count) const {
    const Vector<T> halves = hn::TableLookupLanes(words, hn::SetTableIndices(Tag<T>(), unzip_));
    store_first(hn::LowerHalf(Half(), halves), Half(), first, count);
    store_first(hn::UpperHalf(Half(), halves), Half(), second, count);
  }

  static HWY_INLINE ComplexVector<T> weigh(ComplexVector<T> value, Vector<T> weight) {
    return {hn::Mul(value.re, weight), hn::Mul(value.im, weight)};
  }

  static HWY_INLINE Vector<T> weight(const double* weights) {
    if constexpr (word_positions<T> == 1) {
      return splat(*weights);
    } else {
      const T word[2] = {static_cast<T>(weights[0]), static_cast<T>(weights[1])};
      return splat_word(word);
    }
  }

 private:
  using Lane = hwy::MakeSigned<T>;

  Lane zip_[lanes<T>];
  Lane unzip_[lanes<T>];
};

/// Moves between one degree's numbers in a spectral buffer of `stride` series, and vectors with a field in each lane.
/// `count` is the number of fields from `field` on.
template <class T>
class SpectralLanes {
 public:
  HWY_INLINE explicit SpectralLanes(Index stride) : stride_(stride) {}

  HWY_INLINE ComplexVector<T> get(const T* numbers, Index field, Index count) const {
    if constexpr (std::is_same_v<T, double>) {
      return {load(numbers + field), load(numbers + stride_ + field)};
    } else {
      const Vector<T> low = load(numbers + 2 * field);
      const Vector<T> high = count > vector_fields ? load(numbers + 2 * field + lanes<T>) : low;
      return {hn::ConcatEven(Tag<T>(), high, low), hn::ConcatOdd(Tag<T>(), high, low)};
    }
  }

  HWY_INLINE void set(ComplexVector<T> value, T* numbers, Index field, Index count) const {
    if constexpr (std::is_same_v<T, double>) {
      store_first(value.re, Tag<T>(), numbers + field, count);
      store_first(value.im, Tag<T>(), numbers + stride_ + field, count);
    } else {
      const Vector<T> low = words_.zip(hn::ConcatLowerLower(Tag<T>(), value.im, value.re));
      const Vector<T> high = words_.zip(hn::ConcatUpperUpper(Tag<T>(), value.im, value.re));
      store_first(low, Tag<T>(), numbers + 2 * field, 2 * count);
      if (count > vector_fields) store_first(high, Tag<T>(), numbers + 2 * field + lanes<T>, 2 * count - lanes<T>);
    }
  }

 private:
  RingWords<T> words_;
  Index stride_;
};

/// Rings to panels of `panel_size` numbers, one for each vector of fields.
template <class T>
void fold_rings(const OrderJob<T>& job, Range positions, T* panels, Index panel_size) {
  const RingWords<T> words;
  const Index fields = job.fields;
  const RingAddress<T>* northern = job.scratch.north.data();
  const RingAddress<T>* southern = job.scratch.south.data();
  for (Index at = positions.begin; at < positions.end; at += word_positions<T>, panels += step_size<T>) {
    const Vector<T> even = words.weight(job.even_weights + at);
    const Vector<T> odd = words.weight(job.odd_weights + at);
    T* panel = panels;
    for (Index field = 0; field < fields; field += vector_fields, panel += panel_size) {
      const ComplexVector<T> north = words.read(northern + at, field);
      const ComplexVector<T> south = words.read(southern + at, field);
      words.weigh(north + south, even).put(panel, 0);
      words.weigh(north - south, odd).put(panel, 1);
    }
  }
}

template <class T>
void unfold_rings(const OrderJob<T>& job, Range positions, const T* panels, Index panel_size) {
  const RingWords<T> words;
  const Index fields = job.fields;
  const RingAddress<T>* northern = job.scratch.north.data();
  const RingAddress<T>* southern = job.scratch.south.data();
  for (Index at = positions.begin; at < positions.end; at += word_positions<T>, panels += step_size<T>) {
    const Vector<T> even_weight = words.weight(job.even_weights + at);
    const Vector<T> odd_weight = words.weight(job.odd_weights + at);
    const T* panel = panels;
    Index field = 0;
    if constexpr (word_positions<T> == 2) {
      for (; field + lanes<T> <= fields; field += lanes<T>, panel += 2 * panel_size) {
        const ComplexVector<T> even[2] = {words.weigh(ComplexVector<T>::at(panel, 0), even_weight),
                                          words.weigh(ComplexVector<T>::at(panel + panel_size, 0), even_weight)};
        const ComplexVector<T> odd[2] = {words.weigh(ComplexVector<T>::at(panel, 1), odd_weight),
                                         words.weigh(ComplexVector<T>::at(panel + panel_size, 1), odd_weight)};
        words.write_two(even[0] + odd[0], even[1] + odd[1], northern + at, field);
        words.write_two(even[0] - odd[0], even[1] - odd[1], southern + at, field);
      }
    }
    for (; field < fields; field += vector_fields, panel += panel_size) {
      const ComplexVector<T> even = words.weigh(ComplexVector<T>::at(panel, 0), even_weight);
      const ComplexVector<T> odd = words.weigh(ComplexVector<T>::at(panel, 1), odd_weight);
      words.write(even + odd, northern + at, field, fields - field);
      words.write(even - odd, southern + at, field, fields - field);
    }
  }
}

/// Calls `visit(i, factor, numbers)` for each degree order + i, with its scaling and its place in the spectral buffer.
template <class T, class Visit>
HWY_INLINE void for_each_degree(const OrderJob<T>& job, const Visit& visit) {
  const Index order = job.table.order;
  const Index stride = job.spectral_stride;
  const double* scale = job.table.scale;
  const double* degree_factors = job.degree_factors;
  const double order_factor = job.order_factor;
  for (const DegreeRun& run : job.runs) {
    T* numbers = job.spectral + run.offset * stride;
    for (Index l = run.degrees.begin, end = run.degrees.end; l < end; ++l, numbers += 2 * stride) {
      visit(l - order, scale[l - order] * degree_factors[l] * order_factor, numbers);
    }
  }
}

template <class T>
void store_degrees(const OrderJob<T>& job, const T* panels, Index panel_size) {
  const Index fields = job.fields;
  const Index stride = job.spectral_stride;
  for_each_degree(job, [=](Index i, double factor, T* numbers) HWY_ATTR {
    const T* panel = panels;
    for (Index field = 0; field < fields; field += vector_fields, panel += panel_size) {
      const auto sum = ComplexVector<T>::at(panel, i);
      const Vector<T> scale = splat(static_cast<T>(factor));
      if constexpr (word_positions<T> == 1) {
        store_first(hn::Mul(sum.re, scale), Tag<T>(), numbers + field, fields - field);
        store_first(hn::Mul(sum.im, scale), Tag<T>(), numbers + stride + field, fields - field);
      } else {
        // Adds the two halves of each word, leaving (real, imaginary) in it.
        const Vector<T> pairs =
            hn::Add(hn::OddEven(sum.im, sum.re), hn::Reverse2(Tag<T>(), hn::OddEven(sum.re, sum.im)));
        store_first(hn::Mul(pairs, scale), Tag<T>(), numbers + 2 * field, 2 * (fields - field));
      }
    }
  });
}

template <class T>
void load_degrees(const OrderJob<T>& job, T* panels, Index panel_size) {
  const Index fields = job.fields;
  const Index stride = job.spectral_stride;
  for_each_degree(job, [=](Index i, double factor, const T* numbers) HWY_ATTR {
    T* panel = panels;
    for (Index field = 0; field < fields; field += vector_fields, panel += panel_size) {
      if constexpr (word_positions<T> == 1) {
        (ComplexVector<T>{load(numbers + field), load(numbers + stride + field)} * factor).put(panel, i);
      } else {
        const Vector<T> pairs = hn::Mul(load(numbers + 2 * field), splat(static_cast<T>(factor)));
        ComplexVector<T>{hn::DupEven(pairs), hn::DupOdd(pairs)}.put(panel, i);
      }
    }
  });
  if (job.table.degrees % 2 == 0) return;
  for (Index field = 0; field < fields; field += vector_fields, panels += panel_size) {
    ComplexVector<T>{zeros<T>(), zeros<T>()}.put(panels, job.table.degrees);
  }
}

/// Latitudes go in blocks whose panel stays in the first-level cache while all tiles pass over it.
template <class T>
void batch_to_degrees(const OrderJob<T>& job) {
  constexpr Index word = word_positions<T>;
  constexpr Index block_size = position_unit * word;
  constexpr Index ring_panel = position_unit * step_size<T>;
  const OrderTable& table = job.table;
  const Index vectors = ceil_div(job.fields, vector_fields);
  const Index degree_panel = table.tiles * tile_steps * step_size<T>;
  T* rings = job.scratch.latitudes.data();
  T* degrees = job.scratch.degrees.data();
  T nothing[max_chunk_fields] = {};
  locate_rings(job, nothing);

  // Only the first block overwrites, so the tiles that it skips start from zero.
  const Index skipped = table.positions() == 0 ? table.tiles : first_tile_of(table, 0);
  for (Index v = 0; v < vectors; ++v)
    std::fill_n(degrees + v * degree_panel, skipped * tile_steps * step_size<T>, T{0});

  Lookahead<T> lookahead(job);
  HWY_ALIGN T functions[tile_degrees * block_size];
  for (Index begin = 0; begin < table.positions(); begin += block_size) {
    fold_rings(job, {begin, std::min(begin + block_size, table.positions())}, rings, ring_panel);
    const Index first_tile = first_tile_of(table, begin);
    TileSource<block_size> source(job.latitudes, table, begin, first_tile);
    for (Index tile = first_tile; tile < table.tiles; ++tile) {
      const Index active = source.active(tile);
      source.produce(tile, active, functions);
      for (Index v = 0; v < vectors; ++v) {
        multiply_add<2 * block_size, word, block_size>(functions, rings + v * ring_panel, ceil_div(active, word),
                                                       degrees + v * degree_panel + tile * tile_steps * step_size<T>,
                                                       begin == 0, lookahead);
      }
    }
  }
  store_degrees(job, degrees, degree_panel);
}

/// Latitudes go in narrow strips, so that the functions of many degrees fit in the first-level cache.
template <class T>
void batch_to_latitudes(const OrderJob<T>& job) {
  constexpr Index word = word_positions<T>;
  constexpr Index strip_size = position_unit / 2;
  constexpr Index span_tiles = 4 * word;
  constexpr Index slice_size = register_steps * word;
  constexpr Index ring_panel = strip_size / word * step_size<T>;
  const OrderTable& table = job.table;
  const Index vectors = ceil_div(job.fields, vector_fields);
  const Index degree_panel = table.tiles * tile_steps * step_size<T>;
  T* rings = job.scratch.latitudes.data();
  T* degrees = job.scratch.degrees.data();
  T discarded[max_chunk_fields];
  locate_rings(job, discarded);
  load_degrees(job, degrees, degree_panel);

  Lookahead<T> lookahead(job);
  HWY_ALIGN T functions[span_tiles * tile_degrees * strip_size];
  Index first_tiles[strip_size / slice_size];
  Index reached = 0;
  for (Index begin = 0; begin < table.positions(); begin += strip_size) {
    const Range strip{begin, std::min(begin + strip_size, table.positions())};
    const Index slices = ceil_div(strip.size(), slice_size);
    for (Index slice = 0; slice < slices; ++slice)
      reached = first_tiles[slice] = first_tile_of(table, begin + slice * slice_size, reached);
    TileSource<strip_size> source(job.latitudes, table, begin, first_tiles[0]);
    const Range tiles{first_tiles[0], table.tiles};
    const Index spans = ceil_div(tiles.size(), span_tiles);
    for (Index index = 0; index < spans; ++index) {
      const Range span = tiles.share(index, spans);
      for (Index tile = span.begin; tile < span.end; ++tile) {
        source.produce(tile, round_up(source.active(tile), slice_size),
                       functions + (tile - span.begin) * tile_degrees * strip_size);
      }
      const Index end_step = std::min(span.end * tile_steps, ceil_div(table.degrees, 2));
      for (Index v = 0; v < vectors; ++v) {
        for (Index slice = 0; slice < slices && first_tiles[slice] < span.end; ++slice) {
          const Index step = std::max(first_tiles[slice], span.begin) * tile_steps;
          multiply_add<word, 2 * strip_size, strip_size>(
              functions + (step - span.begin * tile_steps) * 2 * strip_size + slice * slice_size,
              degrees + v * degree_panel + step * step_size<T>, end_step - step,
              rings + v * ring_panel + slice * register_steps * step_size<T>, first_tiles[slice] >= span.begin,
              lookahead);
        }
      }
    }
    unfold_rings(job, strip, rings, ring_panel);
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
