// Complex FFTs, one in each lane. No lane meets another, so a ring's bits do not depend on its neighbours.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE void butterfly(ComplexVector<T> (&x)[2]) {
  const ComplexVector<T> first = x[0];
  x[0] = first + x[1];
  x[1] = first - x[1];
}

template <class T>
HWY_INLINE void butterfly(ComplexVector<T> (&x)[3]) {
  constexpr auto sine = static_cast<T>(0.86602540378443864676L);
  const ComplexVector<T> sum = x[1] + x[2];
  const ComplexVector<T> across = (x[1] - x[2]) * sine;
  const ComplexVector<T> middle = x[0].plus(T{-0.5}, sum);
  x[0] = x[0] + sum;
  x[1] = middle.minus_i(across);
  x[2] = middle.plus_i(across);
}

template <class T>
HWY_INLINE void butterfly(ComplexVector<T> (&x)[4]) {
  const ComplexVector<T> even_sum = x[0] + x[2];
  const ComplexVector<T> even_difference = x[0] - x[2];
  const ComplexVector<T> odd_sum = x[1] + x[3];
  const ComplexVector<T> odd_difference = x[1] - x[3];
  x[0] = even_sum + odd_sum;
  x[1] = even_difference.minus_i(odd_difference);
  x[2] = even_sum - odd_sum;
  x[3] = even_difference.plus_i(odd_difference);
}

template <class T>
HWY_INLINE void butterfly(ComplexVector<T> (&x)[5]) {
  constexpr auto cos1 = static_cast<T>(0.30901699437494742410L);
  constexpr auto cos2 = static_cast<T>(-0.80901699437494742410L);
  constexpr auto sin1 = static_cast<T>(0.95105651629515357212L);
  constexpr auto sin2 = static_cast<T>(0.58778525229247312917L);
  const ComplexVector<T> sum1 = x[1] + x[4];
  const ComplexVector<T> sum2 = x[2] + x[3];
  const ComplexVector<T> difference1 = x[1] - x[4];
  const ComplexVector<T> difference2 = x[2] - x[3];
  const ComplexVector<T> middle1 = x[0].plus(cos1, sum1).plus(cos2, sum2);
  const ComplexVector<T> middle2 = x[0].plus(cos2, sum1).plus(cos1, sum2);
  const ComplexVector<T> across1 = (difference1 * sin1).plus(sin2, difference2);
  const ComplexVector<T> across2 = (difference1 * sin2).plus(-sin1, difference2);
  x[0] = x[0] + (sum1 + sum2);
  x[1] = middle1.minus_i(across1);
  x[2] = middle2.minus_i(across2);
  x[3] = middle2.plus_i(across2);
  x[4] = middle1.plus_i(across1);
}

template <class T>
HWY_INLINE void butterfly(ComplexVector<T> (&x)[8]) {
  constexpr auto diagonal = static_cast<T>(0.70710678118654752440L);
  ComplexVector<T> even[4] = {x[0], x[2], x[4], x[6]};
  ComplexVector<T> odd[4] = {x[1], x[3], x[5], x[7]};
  butterfly(even);
  butterfly(odd);
  // The eighth roots of unity are (1 - i) and -(1 + i), times the diagonal.
  const ComplexVector<T> first = odd[1].minus_i(odd[1]);
  const ComplexVector<T> third = odd[3].plus_i(odd[3]);
  x[0] = even[0] + odd[0];
  x[4] = even[0] - odd[0];
  x[1] = even[1].plus(diagonal, first);
  x[5] = even[1].plus(-diagonal, first);
  x[2] = even[2].minus_i(odd[2]);
  x[6] = even[2].plus_i(odd[2]);
  x[3] = even[3].plus(-diagonal, third);
  x[7] = even[3].plus(diagonal, third);
}

/// Walks over some rings, so that they arrive from memory during the passes.
template <class T>
class RingLookahead {
 public:
  HWY_INLINE explicit RingLookahead(const LaneRings<T>& rings) : rings_(&rings) {}

  template <Index Lines>
  HWY_INLINE void fetch() {
    if (at_ >= end_) {
      if (lane_ >= rings_->lanes) return;
      at_ = rings_->points_of[lane_++];
      end_ = at_ + rings_->points;
    }
    constexpr Index count = Lines * cache_line / Index{sizeof(T)};
    prefetch<Cache::second>(at_, count);
    at_ += count;
  }

 private:
  const LaneRings<T>* rings_;
  const T* at_ = nullptr;
  const T* end_ = nullptr;
  Index lane_ = 0;
};

template <Index Radix, class T>
void fixed_pass(const FftPass<T>& pass, T* data, Index points, RingLookahead<T>& shared) {
  RingLookahead<T> lookahead = shared;
  const Index span = pass.span;
  const std::complex<T>* twiddles = pass.twiddles.data();
  for (Index block = 0; block < points; block += Radix * span) {
    for (Index j = 0; j < span; ++j) {
      ComplexVector<T> x[Radix];
      TESSERAL_UNROLL
      for (Index q = 0; q < Radix; ++q) x[q] = ComplexVector<T>::at(data, block + j + q * span);
      butterfly(x);
      if (span > 1) {
        TESSERAL_UNROLL
        for (Index q = 1; q < Radix; ++q) x[q] = x[q] * twiddles[j * (Radix - 1) + q - 1];
      }
      TESSERAL_UNROLL
      for (Index q = 0; q < Radix; ++q) x[q].put(data, block + j + q * span);
      lookahead.template fetch<(Radix + 1) / 2>();
    }
  }
  shared = lookahead;
}

/// Any odd radix, by direct sums over the mirrored pairs of inputs.
template <class T>
void odd_pass(const FftPass<T>& pass, T* data, Index points) {
  const Index radix = pass.radix;
  const Index span = pass.span;
  ComplexVector<T> sums[max_radix / 2 + 1];
  ComplexVector<T> differences[max_radix / 2 + 1];
  for (Index block = 0; block < points; block += radix * span) {
    for (Index j = 0; j < span; ++j) {
      T* column = data + 2 * (block + j) * lanes<T>;
      const auto first = ComplexVector<T>::at(column, 0);
      ComplexVector<T> total = first;
      for (Index k = 1; 2 * k < radix; ++k) {
        const auto low = ComplexVector<T>::at(column, k * span);
        const auto high = ComplexVector<T>::at(column, (radix - k) * span);
        sums[k] = low + high;
        differences[k] = low - high;
        total = total + sums[k];
      }
      total.put(column, 0);
      const std::complex<T>* twiddles = pass.twiddles.data() + j * (radix - 1);
      for (Index q = 1; 2 * q < radix; ++q) {
        ComplexVector<T> middle = first;
        ComplexVector<T> across{zeros<T>(), zeros<T>()};
        for (Index k = 1, angle = q; 2 * k < radix; ++k, angle += angle + q < radix ? q : q - radix) {
          middle = middle.plus(pass.roots[angle].real(), sums[k]);
          across = across.plus(pass.roots[angle].imag(), differences[k]);
        }
        (middle.minus_i(across) * twiddles[q - 1]).put(column, q * span);
        (middle.plus_i(across) * twiddles[radix - q - 1]).put(column, (radix - q) * span);
      }
    }
  }
}

template <class T>
void run_pass(const FftPass<T>& pass, T* data, Index points, RingLookahead<T>& lookahead) {
  switch (pass.radix) {
    case 2:
      return fixed_pass<2>(pass, data, points, lookahead);
    case 3:
      return fixed_pass<3>(pass, data, points, lookahead);
    case 4:
      return fixed_pass<4>(pass, data, points, lookahead);
    case 5:
      return fixed_pass<5>(pass, data, points, lookahead);
    case 8:
      return fixed_pass<8>(pass, data, points, lookahead);
    default:
      return odd_pass(pass, data, points);
  }
}

/// Depth first, until a block fits in the first-level cache.
template <class T>
void run_passes(std::span<const FftPass<T>> passes, T* data, Index points, RingLookahead<T>& lookahead) {
  constexpr Index cached_points = (Index{24} << 10) / (2 * sizeof(Vector<T>));
  if (points <= cached_points || passes.size() == 1) {
    for (const FftPass<T>& pass : passes) run_pass(pass, data, points, lookahead);
    return;
  }
  run_pass(passes[0], data, points, lookahead);
  const Index span = passes[0].span;
  for (Index block = 0; block < points; block += span)
    run_passes(passes.subspan(1), data + 2 * block * lanes<T>, span, lookahead);
}

template <class T>
void fft(const FftPlan<T>& plan, T* work, const LaneRings<T>& coming) {
  RingLookahead<T> lookahead(coming);
  if (!plan.convolution) return run_passes<T>(plan.passes, work, plan.length, lookahead);
  const FftPlan<T>& inner = *plan.convolution;
  T* product = work + 2 * inner.length * lanes<T>;
  for (Index k = 0; k < plan.length; ++k) (ComplexVector<T>::at(work, k) * plan.chirp[k]).put(work, k);
  std::fill(work + 2 * plan.length * lanes<T>, product, T{0});
  run_passes<T>(inner.passes, work, inner.length, lookahead);
  // Reversing the frequencies makes the second forward transform an inverse one.
  for (Index k = 0; k < inner.length; ++k) {
    (ComplexVector<T>::at(work, inner.slot[k]) * plan.filter[k]).put(product, k == 0 ? 0 : inner.length - k);
  }
  run_passes<T>(inner.passes, product, inner.length, lookahead);
  for (Index k = 0; k < plan.length; ++k) (ComplexVector<T>::at(product, inner.slot[k]) * plan.chirp[k]).put(work, k);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
