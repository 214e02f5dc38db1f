// The two ends of a ring FFT: rings in and out of the lanes, and orders in and out of the Fourier buffer.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
void load_rings(const RingPlan<T>& plan, const LaneRings<T>& rings, T* work) {
  const Index points = rings.points;
  // An odd ring is not packed, and gets imaginary parts of zero.
  const Index step = (plan.length % 2 == 0 ? 1 : 2) * lanes<T>;
  if (plan.length % 2 == 1 && rings.first == 0) std::fill_n(work, plan.length * step, T{0});
  work += rings.first * step;
  if (points < lanes<T>) {
    for (Index k = 0; k < points; ++k) {
      for (Index lane = 0; lane < lanes<T>; ++lane) work[k * step + lane] = rings.points_of[lane][k];
    }
    return;
  }
  for (Index next = 0; next < points; next += lanes<T>) {
    // The last square overlaps the one before it.
    const Index k = std::min(next, points - lanes<T>);
    Vector<T> square[lanes<T>];
    TESSERAL_UNROLL
    for (Index lane = 0; lane < lanes<T>; ++lane) square[lane] = load(rings.points_of[lane] + k);
    transpose<T>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) store(square[i], work + (k + i) * step);
  }
}

template <class T>
void store_rings(const RingPlan<T>& plan, const T* work, const LaneRings<T>& rings) {
  const Index points = rings.points;
  const std::int32_t* slots = plan.result_slot.data() + rings.first;
  if (points < lanes<T>) {
    for (Index k = 0; k < points; ++k) {
      for (Index lane = 0; lane < rings.lanes; ++lane) rings.points_of[lane][k] = work[slots[k] * lanes<T> + lane];
    }
    return;
  }
  for (Index next = 0; next < points; next += lanes<T>) {
    const Index k = std::min(next, points - lanes<T>);
    Vector<T> square[lanes<T>];
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) square[i] = load(work + slots[k + i] * lanes<T>);
    transpose<T>(square);
    // Lanes without a ring point at the first lane's, so that one is stored last.
    TESSERAL_UNROLL
    for (Index lane = lanes<T> - 1; lane >= 0; --lane) store(square[lane], rings.points_of[lane] + k);
  }
}

/// The rings have an even length.
template <bool Reads, class T>
void move_columns(const RingPlan<T>& plan, const LaneColumns<T>& given, T* work) {
  constexpr Index points_ahead = 4;
  const LaneColumns<T> columns = given;
  const std::int32_t* slots = plan.result_slot.data();
  for (Index k = 0, length = plan.length; k < length; ++k) {
    T* const in_work = work + (Reads ? k : slots[k]) * lanes<T>;
    Vector<T> square[lanes<T>];
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) {
      T* const points = columns.first_of[i] + k * columns.point_stride;
      prefetch<Cache::second>(points + points_ahead * columns.point_stride, 1);
      square[i] = Reads ? load_first(Tag<T>(), points, columns.rings)
                        : load(in_work + std::min(i, columns.rings - 1) * columns.work_step);
    }
    transpose<T>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) {
      if (!Reads) store_first(square[i], Tag<T>(), columns.first_of[i] + k * columns.point_stride, columns.rings);
      if (Reads && i < columns.rings) store(square[i], in_work + i * columns.work_step);
    }
  }
}

template <bool Reads, class T>
void move_points(const GridSeries& given, Index first, Index count, T* packed) {
  const GridSeries series = given;
  // A block of a model's array is short, and far from the next.
  constexpr Index points_ahead = 512 / Index{sizeof(T)};
  const Index ahead = (points_ahead + series.row_length - 1) / series.row_length * series.row_stride;
  T* row = series.row<T>(first / series.row_length);
  for (Index column = first % series.row_length; count > 0; column = 0, row += series.row_stride) {
    const Index part = std::min(count, series.row_length - column);
    T* points = row + column * series.point_stride;
    if (series.point_stride == 1 && part >= lanes<T>) {
      prefetch_across_lines<Cache::first>(row + ahead, std::min(series.row_length, points_ahead));
      for (Index next = 0; next < part; next += lanes<T>) {
        const Index k = std::min(next, part - lanes<T>);
        store(load(Reads ? points + k : packed + k), Reads ? packed + k : points + k);
      }
    } else {
      for (Index k = 0; k < part; ++k) {
        T& point = points[k * series.point_stride];
        (Reads ? packed[k] : point) = Reads ? point : packed[k];
      }
    }
    packed += part;
    count -= part;
  }
}

/// The series of some batches that keep an order, counted from the first of them, and where they lie.
template <class T>
struct KeptSeries {
  HWY_INLINE KeptSeries(const LaneOrders<T>& orders, Index order) {
    const FourierRow& row = orders.rows[order];
    const Index row_begin = row.rings.begin * orders.fields;
    const Range kept = orders.series.intersect({row_begin, row.rings.end * orders.fields});
    series = {kept.begin - orders.series.begin, kept.end - orders.series.begin};
    real = orders.fourier + row.offset * orders.fields + (kept.begin - row_begin);
    imaginary = real + row.plane * orders.fields;
  }

  /// The vector whose first lane is series `first`. Lanes that are not kept are zero.
  HWY_INLINE ComplexVector<T> read(Index first) const {
    const Range part = series.intersect({first, first + lanes<T>});
    const Index at = part.begin - series.begin;
    if (part.begin == first) {
      const auto is_kept = hn::FirstN(Tag<T>(), part.size());
      return {hn::IfThenElseZero(is_kept, load(real + at)), hn::IfThenElseZero(is_kept, load(imaginary + at))};
    }
    // The row starts inside the vector, and what lies before it may be outside the buffer.
    const auto is_kept = hn::AndNot(hn::FirstN(Tag<T>(), part.begin - first), hn::FirstN(Tag<T>(), part.end - first));
    const auto up = lanes_from(first - part.begin);
    return {hn::IfThenElseZero(is_kept, hn::TableLookupLanes(load(real), up)),
            hn::IfThenElseZero(is_kept, hn::TableLookupLanes(load(imaginary), up))};
  }

  /// The whole vectors among them.
  HWY_INLINE Range vectors() const { return {(series.begin + lanes<T> - 1) & -lanes<T>, series.end & -lanes<T>}; }

  /// Calls `visit(first)` for the vectors at either end that are only partly kept.
  template <class Visit>
  HWY_INLINE void for_each_edge(const Visit& visit) const {
    const Range whole = vectors();
    if (HWY_UNLIKELY(series.begin < whole.begin)) visit(whole.begin - lanes<T>);
    if (HWY_UNLIKELY(whole.end < series.end && whole.end >= whole.begin)) visit(whole.end);
  }

  HWY_INLINE void write(ComplexVector<T> value, Index first) const {
    const Range part = series.intersect({first, first + lanes<T>});
    const Index at = part.begin - series.begin;
    const auto down = lanes_from(part.begin - first);
    store_first(hn::TableLookupLanes(value.re, down), Tag<T>(), real + at, part.size());
    store_first(hn::TableLookupLanes(value.im, down), Tag<T>(), imaginary + at, part.size());
  }

  /// Lane i takes lane i + offset, around the end.
  static HWY_INLINE auto lanes_from(Index offset) {
    using Lane = hwy::MakeSigned<T>;
    const Tag<Lane> tag;
    return hn::IndicesFromVec(Tag<T>(),
                              hn::And(hn::Iota(tag, static_cast<Lane>(offset)), hn::Set(tag, Lane{lanes<T> - 1})));
  }

  Range series;
  T* real;
  T* imaginary;
};

/// Each order is a jump in memory that the hardware cannot foresee.
template <class T>
HWY_INLINE void prefetch_order(const LaneOrders<T>& orders, Index order) {
  const Index distance = orders.series.size() * Index{sizeof(T)} > 4 * cache_line ? 8 : 16;
  if (!orders.fetches || order + distance >= std::ssize(orders.rows)) return;
  const KeptSeries<T> ahead(orders, order + distance);
  prefetch_across_lines<Cache::second>(ahead.real, ahead.series.size());
  prefetch_across_lines<Cache::second>(ahead.imaginary, ahead.series.size());
}

/// Turns each lane of an order from its ring's first longitude to longitude 0, or back.
template <bool Back, class T>
HWY_INLINE ComplexVector<T> turned(ComplexVector<T> value, const LaneOrders<T>& orders, Index m, Index first) {
  const auto own = hn::IndicesFromVec(Tag<T>(), hn::LoadU(Tag<LaneNumber<T>>(), orders.longitude_of + first));
  const T* turns = orders.turns + 2 * m * orders.longitudes;
  const Vector<T> re = hn::TableLookupLanes(load(turns), own);
  const Vector<T> im = hn::TableLookupLanes(load(turns + orders.longitudes), own);
  if constexpr (Back) {
    return {hn::MulAdd(value.im, im, hn::Mul(value.re, re)), hn::NegMulAdd(value.re, im, hn::Mul(value.im, re))};
  } else {
    return {hn::NegMulAdd(value.im, im, hn::Mul(value.re, re)), hn::MulAdd(value.re, im, hn::Mul(value.im, re))};
  }
}

template <bool Turns, class T>
HWY_NOINLINE void store_orders_of(const RingPlan<T>& plan, const T* work, const LaneOrders<T>& given) {
  const LaneOrders<T> orders = given;
  const std::int32_t* slot = plan.fft.slot.data();
  const OrderFormula<T>* formulas = plan.formulas.data();
  const Index work_size = plan.work_size();
  for (Index m = 0; m < std::ssize(orders.rows); ++m) {
    const KeptSeries<T> kept(orders, m);
    // A higher order never keeps more rings.
    if (kept.series.empty()) return;
    const bool streams = orders.streams && before_line(kept.real) + before_line(kept.imaginary) == 0 &&
                         kept.series.begin % lanes<T> == 0 && kept.series.size() * Index{sizeof(T)} >= cache_line;
    if (!streams) prefetch_order(orders, m);
    const OrderFormula<T> formula = formulas[m];
    const Index bin = slot[formula.bin];
    const Index mirror = slot[formula.mirror];
    const auto order_of = [&](Index first) HWY_ATTR {
      const T* bins = work + first * work_size;
      ComplexVector<T> value = (ComplexVector<T>::at(bins, bin) * formula.direct)
                                   .plus_conjugate(formula.mirrored, ComplexVector<T>::at(bins, mirror));
      if constexpr (Turns) value = turned<false>(value, orders, m, first);
      if (m == 0) value.im = zeros<T>();
      return value;
    };
    const Range whole = kept.vectors();
    T* real = kept.real - kept.series.begin;
    T* imaginary = kept.imaginary - kept.series.begin;
    if (streams) {
      for (Index first = whole.begin; first < whole.end; first += lanes<T>) {
        const ComplexVector<T> value = order_of(first);
        stream(value.re, real + first);
        stream(value.im, imaginary + first);
      }
    } else {
      for (Index first = whole.begin; first < whole.end; first += lanes<T>) {
        const ComplexVector<T> value = order_of(first);
        store(value.re, real + first);
        store(value.im, imaginary + first);
      }
    }
    kept.for_each_edge([&](Index first) HWY_ATTR { kept.write(order_of(first), first); });
  }
}

/// The transpose, with the bins reversed so that the forward FFT that follows runs backward.
template <bool Turns, class T>
HWY_NOINLINE void load_orders_of(const RingPlan<T>& plan, const LaneOrders<T>& given, T* work) {
  const LaneOrders<T> orders = given;
  const OrderFormula<T>* formulas = plan.formulas.data();
  const Index work_size = plan.work_size();
  // The orders below half the length are the first to reach their two bins, which therefore need no clearing.
  const Index bin_count = plan.fft.length;
  const Range overwriting{1, std::clamp<Index>(std::ssize(orders.rows), 1, (bin_count + 1) / 2)};
  const ComplexVector<T> zero{zeros<T>(), zeros<T>()};
  const auto clear = [&](Index first, Index bin) HWY_ATTR { zero.put(work + first * work_size, bin); };
  const Index lane_count = orders.series.size();
  for (Index first = 0; first < lane_count; first += lanes<T>) {
    clear(first, 0);
    for (Index bin = overwriting.end; bin <= bin_count - overwriting.end; ++bin) clear(first, bin);
  }
  Index m = 0;
  for (; m < std::ssize(orders.rows); ++m) {
    const KeptSeries<T> kept(orders, m);
    if (kept.series.empty()) break;
    prefetch_order(orders, m);
    const OrderFormula<T> formula = formulas[m];
    const auto spread = [&](auto overwrites, ComplexVector<T> value, Index first) HWY_ATTR {
      T* bins = work + first * work_size;
      if (!overwrites && m == 0) value.im = zeros<T>();
      if constexpr (Turns) value = turned<true>(value, orders, m, first);
      const auto before = [&](Index bin) HWY_ATTR { return overwrites ? zero : ComplexVector<T>::at(bins, bin); };
      before(formula.mirror).plus_by_conjugate(formula.direct, value).put(bins, formula.mirror);
      before(formula.bin).plus_conjugate(formula.mirrored, value).put(bins, formula.bin);
    };
    const auto spread_all = [&](auto overwrites) HWY_ATTR {
      const T* real = kept.real - kept.series.begin;
      const T* imaginary = kept.imaginary - kept.series.begin;
      for (Index first = kept.vectors().begin, end = kept.vectors().end; first < end; first += lanes<T>)
        spread(overwrites, {load(real + first), load(imaginary + first)}, first);
      kept.for_each_edge([&](Index first) HWY_ATTR { spread(overwrites, kept.read(first), first); });
    };
    if (!overwriting.contains(m)) {
      spread_all(std::false_type());
      continue;
    }
    spread_all(std::true_type());
    if (HWY_LIKELY(kept.series.size() == lane_count)) continue;
    for (Index first = 0; first < lane_count; first += lanes<T>) {
      if (first + lanes<T> > kept.series.begin && first < kept.series.end) continue;
      clear(first, formula.mirror);
      clear(first, formula.bin);
    }
  }
  for (m = std::max<Index>(m, 1); m < overwriting.end; ++m) {
    for (Index first = 0; first < lane_count; first += lanes<T>) {
      clear(first, m);
      clear(first, bin_count - m);
    }
  }
}

template <class T>
void store_orders(const RingPlan<T>& plan, const T* work, const LaneOrders<T>& orders) {
  (orders.turns != nullptr ? store_orders_of<true, T> : store_orders_of<false, T>)(plan, work, orders);
}

template <class T>
void load_orders(const RingPlan<T>& plan, const LaneOrders<T>& orders, T* work) {
  (orders.turns != nullptr ? load_orders_of<true, T> : load_orders_of<false, T>)(plan, orders, work);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
