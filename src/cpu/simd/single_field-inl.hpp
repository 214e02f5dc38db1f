// The two ends of one field's sums against stored functions.
//
// The rings are folded into four planes by position: even real, even imaginary, odd real, odd imaginary. The
// coefficients are complex numbers by degree, so each step has the same four in a row.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Vector<T> load_rounded(const double* from) {
  if constexpr (sizeof(T) == 8) {
    return load(from);
  } else {
    const hn::Half<Tag<T>> half;
    return hn::Combine(Tag<T>(), hn::DemoteTo(half, load(from + double_lanes)), hn::DemoteTo(half, load(from)));
  }
}

/// Between one field's rings and the planes. Rings that do not follow each other in memory pass through scratch space.
template <class T>
class SingleRings {
 public:
  HWY_INLINE SingleRings(const OrderJob<T>& job, Index plane_stride)
      : job_(job),
        plane_stride_(plane_stride),
        positions_(job.table.positions()),
        has_equator_(job.latitudes.rings % 2 == 1),
        in_place_(job.fourier_stride == 1 && job.rows.size() == 1 && positions_ >= lanes<T>),
        real_(in_place_ ? job.fourier + job.rows.front().offset : job.scratch.rows.data() + lanes<T>),
        to_imaginary_(in_place_ ? job.rows.front().plane : 2 * (positions_ + lanes<T>)) {}

  /// A vector of zeros follows the last position.
  HWY_INLINE void fold(Index field, T* planes) const {
    if (!in_place_) for_each_number(field, [](const T& given, T& gathered) { gathered = given; });
    for_each_vector(planes, [](T* north, T* south, T* even, T* odd, auto even_weight, auto odd_weight) HWY_ATTR {
      const Vector<T> northern = hn::Reverse(Tag<T>(), load(north));
      const Vector<T> southern = load(south);
      store(hn::Mul(hn::Add(northern, southern), even_weight), even);
      store(hn::Mul(hn::Sub(northern, southern), odd_weight), odd);
    });
    for (Index plane = 0; plane < 4; ++plane) store(zeros<T>(), planes + plane * plane_stride_ + positions_);
    // The equator was taken as its own mirror image.
    if (!has_equator_) return;
    planes[0] /= 2;
    planes[plane_stride_] /= 2;
  }

  HWY_INLINE void unfold(Index field, T* planes) const {
    for_each_vector(planes, [](T* north, T* south, T* even, T* odd, auto even_weight, auto odd_weight) HWY_ATTR {
      const Vector<T> same = hn::Mul(load(even), even_weight);
      const Vector<T> opposite = hn::Mul(load(odd), odd_weight);
      store(hn::Sub(same, opposite), south);
      store(hn::Reverse(Tag<T>(), hn::Add(same, opposite)), north);
    });
    if (!in_place_) for_each_number(field, [](T& wanted, const T& gathered) { wanted = gathered; });
  }

 private:
  template <class Visit>
  HWY_INLINE void for_each_vector(T* planes, const Visit& visit) const {
    T* north_end = real_ + positions_;
    T* south_begin = north_end - (has_equator_ ? 1 : 0);
    const double* even_weights = job_.even_weights;
    const double* odd_weights = job_.odd_weights;
    // The last vector overlaps the one before it.
    const Index last = std::max<Index>(0, positions_ - lanes<T>);
    for (Index next = 0; next < positions_; next += lanes<T>) {
      const Index at = std::min(next, last);
      const Vector<T> even_weight = load_rounded<T>(even_weights + at);
      const Vector<T> odd_weight = load_rounded<T>(odd_weights + at);
      TESSERAL_UNROLL
      for (Index part = 0; part < 2; ++part) {
        T* even = planes + part * plane_stride_ + at;
        visit(north_end + part * to_imaginary_ - at - lanes<T>, south_begin + part * to_imaginary_ + at, even,
              even + 2 * plane_stride_, even_weight, odd_weight);
      }
    }
  }

  template <class Visit>
  HWY_INLINE void for_each_number(Index field, const Visit& visit) const {
    for_each_ring_number(job_.rows, job_.fourier + field, job_.fourier_stride, real_, to_imaginary_, visit);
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
template <bool Stores, class T>
HWY_INLINE void move_single_degrees(const OrderJob<T>& job, Index field, T* sums) {
  const hn::CappedTag<T, 2> pair;
  const Index real = spectral_index<T>(field, 0, job.spectral_stride);
  const Index imaginary = spectral_index<T>(field, 1, job.spectral_stride);
  if (imaginary == real + 1) {
    return for_each_degree(job, [=](Index i, double factor, T* numbers) HWY_ATTR {
      const auto scale = hn::Set(pair, static_cast<T>(factor));
      if constexpr (Stores) {
        hn::StoreU(hn::Mul(hn::LoadU(pair, sums + 2 * i), scale), pair, numbers + real);
      } else {
        hn::StoreU(hn::Mul(hn::LoadU(pair, numbers + real), scale), pair, sums + 2 * i);
      }
    });
  }
  for_each_degree(job, [=](Index i, double factor, T* numbers) HWY_ATTR {
    if constexpr (Stores) {
      numbers[real] = static_cast<T>(sums[2 * i] * factor);
      numbers[imaginary] = static_cast<T>(sums[2 * i + 1] * factor);
    } else {
      sums[2 * i] = static_cast<T>(numbers[real] * factor);
      sums[2 * i + 1] = static_cast<T>(numbers[imaginary] * factor);
    }
  });
}

template <class T>
HWY_INLINE void store_single_degrees(const OrderJob<T>& job, const StoredFunctions<T>& stored, Index field, T* sums) {
  if constexpr (std::is_same_v<T, double>) {
    const hn::CappedTag<double, 2> pair;
    auto below = hn::Zero(pair);
    const DoubleStep* step = stored.double_steps.data();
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
template <class T>
HWY_INLINE void load_single_degrees(const OrderJob<T>& job, const StoredFunctions<T>& stored, Index field, T* terms) {
  const hn::CappedTag<T, 2> pair;
  for (Index i = 0; i < 3; ++i) hn::StoreU(hn::Zero(pair), pair, terms + 2 * (job.table.degrees + i));
  move_single_degrees<false>(job, field, terms);
  if constexpr (std::is_same_v<T, double>) {
    auto above = hn::Zero(pair);
    const DoubleStep* steps = stored.double_steps.data();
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
