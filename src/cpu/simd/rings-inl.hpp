// The two ends of a ring FFT: rings in and out of the lanes, and orders in and out of the Fourier buffer.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
void load_rings(const RingPlan<T>& plan, const LaneRings<T>& rings, T* work) {
  const Index points = rings.points.size();
  // An odd ring is not packed, and gets imaginary parts of zero.
  const Index step = (plan.length % 2 == 0 ? 1 : 2) * lanes<T>;
  T* first = work + rings.points.begin * step;
  if (plan.length % 2 == 1 || rings.lanes < lanes<T>) std::fill_n(first, points * step, T{0});
  if (rings.stride != 1 || points < lanes<T> || rings.lanes < lanes<T>) {
    for (Index lane = 0; lane < rings.lanes; ++lane) {
      for (Index k = 0; k < points; ++k) first[k * step + lane] = rings.first_point[lane][k * rings.stride];
    }
    return;
  }
  for (Index next = 0; next < points; next += lanes<T>) {
    // The last square overlaps the one before it.
    const Index k = std::min(next, points - lanes<T>);
    Vector<T> square[lanes<T>];
    TESSERAL_UNROLL
    for (Index lane = 0; lane < lanes<T>; ++lane) square[lane] = load(rings.first_point[lane] + k);
    transpose<T>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) store(square[i], first + (k + i) * step);
  }
}

template <class T>
void store_rings(const RingPlan<T>& plan, const T* work, const LaneRings<T>& rings) {
  const Index points = rings.points.size();
  const std::int32_t* slots = plan.result_slot.data() + rings.points.begin;
  if (rings.stride != 1 || points < lanes<T> || rings.lanes < lanes<T>) {
    for (Index lane = 0; lane < rings.lanes; ++lane) {
      for (Index k = 0; k < points; ++k) rings.first_point[lane][k * rings.stride] = work[slots[k] * lanes<T> + lane];
    }
    return;
  }
  for (Index next = 0; next < points; next += lanes<T>) {
    const Index k = std::min(next, points - lanes<T>);
    Vector<T> square[lanes<T>];
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) square[i] = load(work + slots[k + i] * lanes<T>);
    transpose<T>(square);
    TESSERAL_UNROLL
    for (Index lane = 0; lane < lanes<T>; ++lane) store(square[lane], rings.first_point[lane] + k);
  }
}

/// The lanes of a batch that keep an order, and where the first of them lies.
template <class T>
struct KeptLanes {
  HWY_INLINE KeptLanes(const LaneOrders<T>& orders, Index order) {
    const FourierRow& row = orders.rows[order];
    const Index row_begin = row.rings.begin * orders.fields;
    const Range kept = orders.series.intersect({row_begin, row.rings.end * orders.fields});
    first = kept.begin - orders.series.begin;
    count = kept.size();
    real = orders.fourier + row.offset * orders.fields + (kept.begin - row_begin);
    imaginary = real + row.plane * orders.fields;
  }

  Index first;
  Index count;
  T* real;
  T* imaginary;
};

/// Each order is a jump in memory that the hardware cannot foresee.
template <int Writing, class T>
HWY_INLINE void prefetch_order(const LaneOrders<T>& orders, Index order) {
  constexpr Index distance = 16;
  if (order + distance >= std::ssize(orders.rows)) return;
  const KeptLanes<T> ahead(orders, order + distance);
  __builtin_prefetch(ahead.real, Writing);
  __builtin_prefetch(ahead.imaginary, Writing);
}

template <class T>
void store_orders(const RingPlan<T>& plan, const T* work, const LaneOrders<T>& batch) {
  const LaneOrders<T> orders = batch;
  const std::int32_t* position = plan.fft.position.data();
  const OrderFormula<T>* formulas = plan.formulas.data();
  for (Index m = 0; m < std::ssize(orders.rows); ++m) {
    const KeptLanes<T> kept(orders, m);
    // A higher order never keeps more rings.
    if (kept.count == 0) return;
    prefetch_order<1>(orders, m);
    const OrderFormula<T>& formula = formulas[m];
    ComplexVector<T> value =
        (ComplexVector<T>::at(work, position[formula.bin]) * formula.direct)
            .plus_conjugate(formula.mirrored, ComplexVector<T>::at(work, position[formula.mirror]));
    if (m == 0) value.im = zeros<T>();
    if (HWY_LIKELY(kept.count == lanes<T>)) {
      store(value.re, kept.real);
      store(value.im, kept.imaginary);
    } else {
      T all[2 * lanes<T>];
      value.put(all, 0);
      std::copy_n(all + kept.first, kept.count, kept.real);
      std::copy_n(all + lanes<T> + kept.first, kept.count, kept.imaginary);
    }
  }
}

/// The transpose of store_orders(), with the bins reversed so that the forward FFT that follows runs backward.
template <class T>
void load_orders(const RingPlan<T>& plan, const LaneOrders<T>& batch, T* work) {
  const LaneOrders<T> orders = batch;
  const OrderFormula<T>* formulas = plan.formulas.data();
  std::fill_n(work, 2 * plan.fft.length * lanes<T>, T{0});
  for (Index m = 0; m < std::ssize(orders.rows); ++m) {
    const KeptLanes<T> kept(orders, m);
    if (kept.count == 0) return;
    prefetch_order<0>(orders, m);
    ComplexVector<T> value;
    if (HWY_LIKELY(kept.count == lanes<T>)) {
      value = {load(kept.real), load(kept.imaginary)};
    } else {
      T all[2 * lanes<T>] = {};
      std::copy_n(kept.real, kept.count, all + kept.first);
      std::copy_n(kept.imaginary, kept.count, all + lanes<T> + kept.first);
      value = ComplexVector<T>::at(all, 0);
    }
    if (m == 0) value.im = zeros<T>();
    const OrderFormula<T>& formula = formulas[m];
    ComplexVector<T>::at(work, formula.mirror).plus_by_conjugate(formula.direct, value).put(work, formula.mirror);
    ComplexVector<T>::at(work, formula.bin).plus_conjugate(formula.mirrored, value).put(work, formula.bin);
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
