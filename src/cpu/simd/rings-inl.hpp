// The two ends of a ring FFT: rings in and out of the lanes, and orders in and out of the Fourier buffer.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
void load_rings(const RingPlan<T>& plan, const LaneRings<T>& rings, T* work) {
  const Index points = rings.points;
  // An odd ring is not packed, and gets imaginary parts of zero.
  const Index step = (plan.length % 2 == 0 ? 1 : 2) * lanes<T>;
  if (plan.length % 2 == 1) std::fill_n(work, points * step, T{0});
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
  const std::int32_t* slots = plan.result_slot.data();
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
    // The spare lanes are overwritten by the first.
    TESSERAL_UNROLL
    for (Index lane = lanes<T> - 1; lane >= 0; --lane) store(square[lane], rings.points_of[lane] + k);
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
      prefetch<Cache::first>(row + ahead, std::min(series.row_length, points_ahead));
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
    if (HWY_LIKELY(part.size() == lanes<T>)) return {load(real + at), load(imaginary + at)};
    T all[2 * lanes<T>] = {};
    std::copy_n(real + at, part.size(), all + (part.begin - first));
    std::copy_n(imaginary + at, part.size(), all + lanes<T> + (part.begin - first));
    return ComplexVector<T>::at(all, 0);
  }

  HWY_INLINE void write(ComplexVector<T> value, Index first, bool streams) const {
    const Range part = series.intersect({first, first + lanes<T>});
    const Index at = part.begin - series.begin;
    if (HWY_LIKELY(part.size() == lanes<T>)) {
      if (streams) {
        stream(value.re, real + at);
        return stream(value.im, imaginary + at);
      }
      store(value.re, real + at);
      return store(value.im, imaginary + at);
    }
    T all[2 * lanes<T>];
    value.put(all, 0);
    std::copy_n(all + (part.begin - first), part.size(), real + at);
    std::copy_n(all + lanes<T> + (part.begin - first), part.size(), imaginary + at);
  }

  Range series;
  T* real;
  T* imaginary;
};

/// Each order is a jump in memory that the hardware cannot foresee.
template <class T>
HWY_INLINE void prefetch_order(const LaneOrders<T>& orders, Index order) {
  constexpr Index distance = 16;
  if (order + distance >= std::ssize(orders.rows)) return;
  const KeptSeries<T> ahead(orders, order + distance);
  prefetch<Cache::second>(ahead.real, ahead.series.size());
  prefetch<Cache::second>(ahead.imaginary, ahead.series.size());
}

template <class T>
void store_orders(const RingPlan<T>& plan, const T* work, const LaneOrders<T>& given) {
  const LaneOrders<T> orders = given;
  const std::int32_t* slot = plan.fft.slot.data();
  const OrderFormula<T>* formulas = plan.formulas.data();
  const Index work_size = plan.work_size();
  for (Index m = 0; m < std::ssize(orders.rows); ++m) {
    const KeptSeries<T> kept(orders, m);
    // A higher order never keeps more rings.
    if (kept.series.empty()) return;
    const bool streams = orders.streams && before_line(kept.real) + before_line(kept.imaginary) == 0 &&
                         kept.series.begin % lanes<T> == 0;
    if (!streams) prefetch_order(orders, m);
    const OrderFormula<T> formula = formulas[m];
    const Index bin = slot[formula.bin];
    const Index mirror = slot[formula.mirror];
    for (Index first = kept.series.begin & -lanes<T>; first < kept.series.end; first += lanes<T>) {
      const T* bins = work + first * work_size;
      ComplexVector<T> value = (ComplexVector<T>::at(bins, bin) * formula.direct)
                                   .plus_conjugate(formula.mirrored, ComplexVector<T>::at(bins, mirror));
      if (m == 0) value.im = zeros<T>();
      kept.write(value, first, streams);
    }
  }
}

/// The transpose of store_orders(), with the bins reversed so that the forward FFT that follows runs backward.
template <class T>
void load_orders(const RingPlan<T>& plan, const LaneOrders<T>& given, T* work) {
  const LaneOrders<T> orders = given;
  const OrderFormula<T>* formulas = plan.formulas.data();
  const Index work_size = plan.work_size();
  // The low orders that every series keeps are the first to reach their two bins, which therefore need no clearing.
  const Index bin_count = plan.fft.length;
  const Range overwriting{
      1, first_false({1, std::clamp<Index>(std::ssize(orders.rows), 1, (bin_count + 1) / 2)},
                     [&](Index m) HWY_ATTR { return KeptSeries<T>(orders, m).series.size() == orders.series.size(); })};
  const ComplexVector<T> zero{zeros<T>(), zeros<T>()};
  for (Index first = 0; first < orders.series.size(); first += lanes<T>) {
    zero.put(work + first * work_size, 0);
    for (Index bin = overwriting.end; bin <= bin_count - overwriting.end; ++bin)
      zero.put(work + first * work_size, bin);
  }
  for (Index m = 0; m < std::ssize(orders.rows); ++m) {
    const KeptSeries<T> kept(orders, m);
    if (kept.series.empty()) return;
    prefetch_order(orders, m);
    const OrderFormula<T> formula = formulas[m];
    for (Index first = kept.series.begin & -lanes<T>; first < kept.series.end; first += lanes<T>) {
      T* bins = work + first * work_size;
      ComplexVector<T> value = kept.read(first);
      if (m == 0) value.im = zeros<T>();
      const auto before = [&](Index bin)
                              HWY_ATTR { return overwriting.contains(m) ? zero : ComplexVector<T>::at(bins, bin); };
      before(formula.mirror).plus_by_conjugate(formula.direct, value).put(bins, formula.mirror);
      before(formula.bin).plus_conjugate(formula.mirrored, value).put(bins, formula.bin);
    }
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
