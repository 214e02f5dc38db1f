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
HWY_INLINE void butterfly(ComplexVector<T> (&x)[7]) {
  // By the multiple of a seventh of a turn.
  constexpr long double cosines[] = {1, 0.62348980185873353053L, -0.22252093395631440429L, -0.90096886790241912624L};
  constexpr long double sines[] = {0, 0.78183148246802980871L, 0.97492791218182360702L, 0.43388373911755812048L};
  const ComplexVector<T> first = x[0];
  const ComplexVector<T> sums[3] = {x[1] + x[6], x[2] + x[5], x[3] + x[4]};
  const ComplexVector<T> differences[3] = {x[1] - x[6], x[2] - x[5], x[3] - x[4]};
  x[0] = (first + sums[0]) + (sums[1] + sums[2]);
  TESSERAL_UNROLL
  for (Index q = 1; q <= 3; ++q) {
    ComplexVector<T> middle = first.plus(static_cast<T>(cosines[q]), sums[0]);
    ComplexVector<T> across = differences[0] * static_cast<T>(sines[q]);
    TESSERAL_UNROLL
    for (Index k = 2; k <= 3; ++k) {
      const Index turn = k * q % 7;
      middle = middle.plus(static_cast<T>(cosines[std::min(turn, 7 - turn)]), sums[k - 1]);
      across = across.plus(static_cast<T>(turn <= 3 ? sines[turn] : -sines[7 - turn]), differences[k - 1]);
    }
    x[q] = middle.minus_i(across);
    x[7 - q] = middle.plus_i(across);
  }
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
  HWY_INLINE explicit RingLookahead(const Stretches<T>& rings) : rings_(&rings) {}

  template <Index Lines>
  HWY_INLINE void fetch() {
    if (at_ >= end_) {
      if (next_ >= rings_->count) return;
      at_ = rings_->first_of[next_++];
      end_ = at_ + rings_->points;
    }
    constexpr Index count = Lines * cache_line / Index{sizeof(T)};
    prefetch<Cache::second>(at_, count);
    at_ += count;
  }

 private:
  const Stretches<T>* rings_;
  const T* at_ = nullptr;
  const T* end_ = nullptr;
  Index next_ = 0;
};

/// `twiddles` are those of outputs 1 and above.
template <Index Radix, bool HasTwiddles, class T>
HWY_INLINE void fixed_column(T* column, Index span, const std::complex<T>* twiddles, RingLookahead<T>& lookahead) {
  ComplexVector<T> x[Radix];
  TESSERAL_UNROLL
  for (Index q = 0; q < Radix; ++q) x[q] = ComplexVector<T>::at(column, q * span);
  butterfly(x);
  TESSERAL_UNROLL
  for (Index q = 0; q < Radix; ++q) (HasTwiddles && q > 0 ? x[q] * twiddles[q - 1] : x[q]).put(column, q * span);
  lookahead.template fetch<(Radix + 1) / 2>();
}

template <Index Radix, class T>
void fixed_pass(const FftPass<T>& pass, T* data, Index points, RingLookahead<T>& shared) {
  RingLookahead<T> lookahead = shared;
  constexpr Index point = 2 * lanes<T>;
  const Index span = pass.span;
  const std::complex<T>* twiddles = pass.twiddles.data();
  T* const end = data + points * point;
  if (span == 1) {
    for (; data < end; data += Radix * point) fixed_column<Radix, false>(data, 1, twiddles, lookahead);
  }
  for (; data < end; data += Radix * span * point) {
    fixed_column<Radix, false>(data, span, twiddles, lookahead);
    for (Index j = 1; j < span; ++j)
      fixed_column<Radix, true>(data + j * point, span, twiddles + j * (Radix - 1), lookahead);
  }
  shared = lookahead;
}

/// Where the outputs of a prime's pass go, for the column that starts `j` points into a block.
template <class T>
class ColumnOutputs {
 public:
  HWY_INLINE ColumnOutputs(const FftPass<T>& pass, T* column, Index j)
      : column_(column), span_(pass.span), twiddles_(j > 0 ? pass.twiddles.data() + j * (pass.radix - 1) : nullptr) {}

  /// From q = 1 on.
  HWY_INLINE void put(ComplexVector<T> value, Index q) const {
    (twiddles_ != nullptr ? value * twiddles_[q - 1] : value).put(column_, q * span_);
  }

 private:
  T* column_;
  Index span_;
  const std::complex<T>* twiddles_;
};

/// A prime radix, by direct sums over the mirrored pairs of inputs.
template <class T>
void direct_pass(const FftPass<T>& pass, T* data, Index points) {
  const Index radix = pass.radix;
  const Index span = pass.span;
  const Index half = radix / 2;
  ComplexVector<T> folded[max_direct_radix];
  for (Index block = 0; block < points; block += radix * span) {
    for (Index j = 0; j < span; ++j) {
      T* column = data + 2 * (block + j) * lanes<T>;
      const auto first = ComplexVector<T>::at(column, 0);
      ComplexVector<T> total = first;
      for (Index k = 0; k < half; ++k) {
        const auto low = ComplexVector<T>::at(column, (k + 1) * span);
        const auto high = ComplexVector<T>::at(column, (radix - 1 - k) * span);
        folded[2 * k] = low + high;
        folded[2 * k + 1] = low - high;
        total = total + folded[2 * k];
      }
      total.put(column, 0);
      const ColumnOutputs<T> outputs(pass, column, j);
      const T* wave = pass.waves.data();
      for (Index output = 1; output <= half; output += direct_outputs) {
        ComplexVector<T> middle[direct_outputs];
        ComplexVector<T> across[direct_outputs];
        TESSERAL_UNROLL
        for (Index i = 0; i < direct_outputs; ++i) {
          middle[i] = first;
          across[i] = {zeros<T>(), zeros<T>()};
        }
        Index k = 0;
        do {
          TESSERAL_UNROLL
          for (Index i = 0; i < direct_outputs; ++i) middle[i] = middle[i].plus(wave[i], folded[2 * k]);
          TESSERAL_UNROLL
          for (Index i = 0; i < direct_outputs; ++i)
            across[i] = across[i].plus(wave[direct_outputs + i], folded[2 * k + 1]);
          wave += 2 * direct_outputs;
        } while (++k < half);
        TESSERAL_UNROLL
        for (Index i = 0; i < direct_outputs; ++i) {
          if (output + i > half) break;
          outputs.put(middle[i].minus_i(across[i]), output + i);
          outputs.put(middle[i].plus_i(across[i]), radix - output - i);
        }
      }
    }
  }
}

template <class T>
void run_passes(std::span<const FftPass<T>> passes, T* data, Index points, T* scratch, RingLookahead<T>& lookahead);

template <class T>
void rader_pass(const FftPass<T>& pass, T* data, Index points, T* scratch, RingLookahead<T>& lookahead) {
  const RaderPlan<T>& rader = *pass.rader;
  const Index padded = rader.convolution.length;
  const std::int32_t* slot = rader.convolution.slot.data();
  const std::int32_t* powers = rader.powers.data();
  const std::complex<T>* filter = rader.filter.data();
  const Index cycle = pass.radix - 1;
  const Index span = pass.span;
  T* product = scratch + 2 * padded * lanes<T>;
  for (Index block = 0; block < points; block += pass.radix * span) {
    for (Index j = 0; j < span; ++j) {
      T* column = data + 2 * (block + j) * lanes<T>;
      for (Index k = 0; k < cycle; ++k) ComplexVector<T>::at(column, powers[k] * span).put(scratch, k);
      for (Index k = cycle; k < padded; ++k) ComplexVector<T>{zeros<T>(), zeros<T>()}.put(scratch, k);
      run_passes<T>(rader.convolution.passes, scratch, padded, nullptr, lookahead);
      const auto first = ComplexVector<T>::at(column, 0);
      const auto others = ComplexVector<T>::at(scratch, 0);
      (first + others).put(column, 0);
      (first + others * filter[0]).put(product, 0);
      // Reversing the frequencies makes the second forward transform an inverse one.
      for (Index k = 1; k < padded; ++k) (ComplexVector<T>::at(scratch, slot[k]) * filter[k]).put(product, padded - k);
      run_passes<T>(rader.convolution.passes, product, padded, nullptr, lookahead);
      const ColumnOutputs<T> outputs(pass, column, j);
      for (Index k = 0; k < cycle; ++k) outputs.put(ComplexVector<T>::at(product, slot[k]), powers[cycle - k]);
    }
  }
}

template <class T>
void run_pass(const FftPass<T>& pass, T* data, Index points, T* scratch, RingLookahead<T>& lookahead) {
  switch (pass.radix) {
    case 2:
      return fixed_pass<2>(pass, data, points, lookahead);
    case 3:
      return fixed_pass<3>(pass, data, points, lookahead);
    case 4:
      return fixed_pass<4>(pass, data, points, lookahead);
    case 5:
      return fixed_pass<5>(pass, data, points, lookahead);
    case 7:
      return fixed_pass<7>(pass, data, points, lookahead);
    case 8:
      return fixed_pass<8>(pass, data, points, lookahead);
    default:
      if (pass.rader) return rader_pass(pass, data, points, scratch, lookahead);
      return direct_pass(pass, data, points);
  }
}

/// Depth first, until a block fits in the first-level cache.
template <class T>
void run_passes(std::span<const FftPass<T>> passes, T* data, Index points, T* scratch, RingLookahead<T>& lookahead) {
  constexpr Index cached_points = (Index{24} << 10) / (2 * sizeof(Vector<T>));
  if (points <= cached_points || passes.size() == 1) {
    for (const FftPass<T>& pass : passes) run_pass(pass, data, points, scratch, lookahead);
    return;
  }
  run_pass(passes[0], data, points, scratch, lookahead);
  const Index span = passes[0].span;
  for (Index block = 0; block < points; block += span)
    run_passes(passes.subspan(1), data + 2 * block * lanes<T>, span, scratch, lookahead);
}

template <class T>
void fft(const FftPlan<T>& plan, T* work, const Stretches<T>& coming) {
  RingLookahead<T> lookahead(coming);
  run_passes<T>(plan.passes, work, plan.length, work + 2 * plan.length * lanes<T>, lookahead);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
