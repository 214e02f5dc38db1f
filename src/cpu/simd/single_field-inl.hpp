// The two ends of one field's Legendre sums, which are made in the precision W.
//
// The rings are folded into four planes by position: even real, even imaginary, odd real, odd imaginary. The
// coefficients are complex numbers by degree, so each step has the same four in a row.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// As many numbers as the tag has lanes, in its precision.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_as(D tag, const T* from) {
  if constexpr (sizeof(hn::TFromD<D>) == sizeof(T)) {
    return hn::LoadU(tag, from);
  } else if constexpr (sizeof(T) == 4) {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, D>(), from));
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, hn::DemoteTo(half, load(from + double_lanes)), hn::DemoteTo(half, load(from)));
  }
}

template <class D, class T>
HWY_INLINE void store_as(hn::Vec<D> value, D tag, T* to) {
  if constexpr (sizeof(hn::TFromD<D>) == sizeof(T)) {
    hn::StoreU(value, tag, to);
  } else {
    const hn::Rebind<T, D> narrow;
    hn::StoreU(hn::DemoteTo(narrow, value), narrow, to);
  }
}

/// Between one field's rings and the planes. Rings that do not follow each other in memory pass through scratch space.
template <class W, class T>
class SingleRings {
 public:
  HWY_INLINE SingleRings(const OrderJob<T>& job, Index plane_stride)
      : job_(job),
        plane_stride_(plane_stride),
        positions_(job.table.positions()),
        has_equator_(job.latitudes.rings % 2 == 1),
        in_place_(job.fourier_stride == 1 && job.rows.size() == 1 && positions_ >= lanes<W>),
        real_(in_place_ ? job.fourier + job.rows.front().offset : job.scratch.single_rings.data() + lanes<W>),
        to_imaginary_(in_place_ ? job.rows.front().plane : 2 * (positions_ + lanes<W>)) {}

  /// A vector of zeros follows the last position.
  HWY_INLINE void fold(Index field, W* planes) const {
    if (!in_place_) for_each_number(field, [](const T& given, T& gathered) { gathered = given; });
    for_each_vector(planes, [](T* north, T* south, W* even, W* odd, auto even_weight, auto odd_weight) HWY_ATTR {
      const Vector<W> northern = hn::Reverse(Tag<W>(), load_as(Tag<W>(), north));
      const Vector<W> southern = load_as(Tag<W>(), south);
      store(hn::Mul(hn::Add(northern, southern), even_weight), even);
      store(hn::Mul(hn::Sub(northern, southern), odd_weight), odd);
    });
    for (Index plane = 0; plane < 4; ++plane) store(zeros<W>(), planes + plane * plane_stride_ + positions_);
    // The equator was taken as its own mirror image.
    if (!has_equator_) return;
    planes[0] /= 2;
    planes[plane_stride_] /= 2;
  }

  HWY_INLINE void unfold(Index field, W* planes) const {
    for_each_vector(planes, [](T* north, T* south, W* even, W* odd, auto even_weight, auto odd_weight) HWY_ATTR {
      const Vector<W> same = hn::Mul(load(even), even_weight);
      const Vector<W> opposite = hn::Mul(load(odd), odd_weight);
      store_as(hn::Sub(same, opposite), Tag<W>(), south);
      store_as(hn::Reverse(Tag<W>(), hn::Add(same, opposite)), Tag<W>(), north);
    });
    if (!in_place_) for_each_number(field, [](T& wanted, const T& gathered) { wanted = gathered; });
  }

 private:
  template <class Visit>
  HWY_INLINE void for_each_vector(W* planes, const Visit& visit) const {
    T* north_end = real_ + positions_;
    T* south_begin = north_end - (has_equator_ ? 1 : 0);
    const double* even_weights = job_.even_weights;
    const double* odd_weights = job_.odd_weights;
    // The last vector overlaps the one before it.
    const Index last = std::max<Index>(0, positions_ - lanes<W>);
    for (Index next = 0; next < positions_; next += lanes<W>) {
      const Index at = std::min(next, last);
      const Vector<W> even_weight = load_as(Tag<W>(), even_weights + at);
      const Vector<W> odd_weight = load_as(Tag<W>(), odd_weights + at);
      TESSERAL_UNROLL
      for (Index part = 0; part < 2; ++part) {
        W* even = planes + part * plane_stride_ + at;
        visit(north_end + part * to_imaginary_ - at - lanes<W>, south_begin + part * to_imaginary_ + at, even,
              even + 2 * plane_stride_, even_weight, odd_weight);
      }
    }
  }

  template <class Visit>
  HWY_INLINE void for_each_number(Index field, const Visit& visit) const {
    const Index stride = job_.fourier_stride;
    for (const FourierRow& row : job_.rows) {
      T* number = job_.fourier + row.offset * stride + field;
      const Index plane = row.plane * stride;
      T* gathered = real_ + (row.rings.begin - (job_.latitudes.positions - positions_));
#pragma GCC unroll 2
      for (Index i = 0, count = row.rings.size(); i < count; ++i, number += stride) {
        visit(number[0], gathered[i]);
        visit(number[plane], gathered[to_imaginary_ + i]);
      }
    }
  }

  const OrderJob<T>& job_;
  Index plane_stride_;
  Index positions_;
  bool has_equator_;
  bool in_place_;
  T* real_;
  Index to_imaginary_;
};

/// Between one field's degrees in the spectral buffer and `sums`, with the scaling.
template <bool Stores, class W, class T>
HWY_INLINE void move_single_degrees(const OrderJob<T>& job, Index field, W* sums) {
  const hn::CappedTag<W, 2> pair;
  const Index real = spectral_index<T>(field, 0, job.spectral_stride);
  const Index imaginary = spectral_index<T>(field, 1, job.spectral_stride);
  if (imaginary == real + 1) {
    return for_each_degree(job, [=](Index i, double factor, T* numbers) HWY_ATTR {
      const auto scale = hn::Set(pair, static_cast<W>(factor));
      if constexpr (Stores) {
        store_as(hn::Mul(hn::LoadU(pair, sums + 2 * i), scale), pair, numbers + real);
      } else {
        hn::StoreU(hn::Mul(load_as(pair, numbers + real), scale), pair, sums + 2 * i);
      }
    });
  }
  for_each_degree(job, [=](Index i, double factor, T* numbers) HWY_ATTR {
    if constexpr (Stores) {
      numbers[real] = static_cast<T>(sums[2 * i] * factor);
      numbers[imaginary] = static_cast<T>(sums[2 * i + 1] * factor);
    } else {
      sums[2 * i] = static_cast<W>(numbers[real] * factor);
      sums[2 * i + 1] = static_cast<W>(numbers[imaginary] * factor);
    }
  });
}

// In float64, both parities are summed against the U_k of DoubleStep alone, and E_k = (O_k + O_(k-1)) / step[2k] is
// applied to the coefficients. That cancellation is too costly for float32 sums.

template <class W, class T>
HWY_INLINE void store_single_degrees(const OrderJob<T>& job, Index field, W* sums) {
  if constexpr (std::is_same_v<W, double>) {
    const hn::CappedTag<double, 2> pair;
    auto below = hn::Zero(pair);
    const DoubleStep* step = job.table.double_steps;
    for (double *even = sums, *end = sums + 2 * job.table.degrees; even < end; even += 4, ++step) {
      const auto size = hn::Set(pair, step->size);
      const auto here = hn::Mul(hn::LoadU(pair, even), size);
      hn::StoreU(hn::Mul(hn::Add(here, below), hn::Set(pair, step->to_even)), pair, even);
      hn::StoreU(hn::Mul(hn::LoadU(pair, even + 2), size), pair, even + 2);
      below = here;
    }
  }
  move_single_degrees<true>(job, field, sums);
}

/// The transpose of store_single_degrees(). Zeros fill up the last pair of steps.
template <class W, class T>
HWY_INLINE void load_single_degrees(const OrderJob<T>& job, Index field, W* terms) {
  const hn::CappedTag<W, 2> pair;
  for (Index i = 0; i < 3; ++i) hn::StoreU(hn::Zero(pair), pair, terms + 2 * (job.table.degrees + i));
  move_single_degrees<false>(job, field, terms);
  if constexpr (std::is_same_v<W, double>) {
    auto above = hn::Zero(pair);
    const DoubleStep* steps = job.table.double_steps;
    for (Index k = (job.table.degrees - 1) / 2; k >= 0; --k) {
      const auto size = hn::Set(pair, steps[k].size);
      const auto here = hn::Mul(hn::LoadU(pair, terms + 4 * k), hn::Set(pair, steps[k].to_even));
      hn::StoreU(hn::Mul(hn::Add(here, above), size), pair, terms + 4 * k);
      hn::StoreU(hn::Mul(hn::LoadU(pair, terms + 4 * k + 2), size), pair, terms + 4 * k + 2);
      above = here;
    }
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
