// One sample of the head's loss. Logits of any dtype and stride are widened a block at a time.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

constexpr Index logit_block = 512;

/// Calls `visit(tokens, widened)`. Up to a whole vector, `padding` follows them.
template <class T, class Visit>
HWY_INLINE void for_each_logit_block(const LogitRow<T>& row, Accumulation<T> padding, const Visit& visit) {
  using Wide = Accumulation<T>;
  alignas(cache_line) Wide widened[logit_block];
  for (Index first = 0; first < row.tokens; first += logit_block) {
    const Range tokens{first, std::min(first + logit_block, row.tokens)};
    const T* const logits = row.logits + first * row.stride;
    const Wide* numbers = widened;
    if (row.stride == 1) prefetch<Cache::second>(logits + 2 * logit_block, logit_block);
    if (std::is_same_v<T, Wide> && row.stride == 1 && tokens.size() == logit_block) {
      numbers = reinterpret_cast<const Wide*>(logits);
    } else if (row.stride == 1) {
      widen_row(logits, tokens.size(), widened);
    } else {
      for (Index i = 0; i < tokens.size(); ++i) widened[i] = logits[i * row.stride];
    }
    std::fill(widened + tokens.size(), widened + round_up(tokens.size(), lanes<Wide>), padding);
    visit(tokens, numbers);
  }
}

/// exp(x) for x <= 0, or NaN. Highway's own gives 0 for NaN.
HWY_INLINE Vector<double> exponential(Vector<double> x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(Tag<double>(), x));
}

/// 2^n exp(r), with |r| <= ln 2 / 2. It takes half the time of Highway's, which also serves positive x.
HWY_INLINE Vector<float> exponential(Vector<float> x) {
  // The sum's low bits are those of the exponent of 2^(n + 32), which is still normal where 2^n is not.
  const Vector<float> shift = splat(0x1.8p23F + 127 + 32);
  const Vector<float> shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), shift);
  const Vector<float> n = hn::Sub(shifted, shift);
  constexpr float ln2_high = 0x1.62e4p-1F;
  const Vector<float> r =
      hn::NegMulAdd(n, splat(static_cast<float>(std::numbers::ln2 - ln2_high)), hn::NegMulAdd(n, splat(ln2_high), x));
  Vector<float> series = splat(0x1p-32F / 5040);
  TESSERAL_UNROLL
  for (const float factorial : {720.F, 120.F, 24.F, 6.F, 2.F, 1.F, 1.F})
    series = hn::MulAdd(series, r, splat(0x1p-32F / factorial));
  const Vector<float> power = hn::BitCast(Tag<float>(), hn::ShiftLeft<23>(hn::BitCast(Tag<std::uint32_t>(), shifted)));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-104.F)), hn::Mul(series, power));
}

/// Two partial sums in float64, so that their additions overlap.
HWY_INLINE void add_widened(Vector<float> terms, Vector<double> (&sums)[2]) {
  const hn::Half<Tag<float>> half;
  sums[0] = hn::Add(sums[0], hn::PromoteTo(Tag<double>(), hn::LowerHalf(half, terms)));
  sums[1] = hn::Add(sums[1], hn::PromoteTo(Tag<double>(), hn::UpperHalf(half, terms)));
}
HWY_INLINE void add_widened(Vector<double> terms, Vector<double> (&sums)[2]) { sums[0] = hn::Add(sums[0], terms); }

template <class T>
LogitSummary summarize_logit_row(const LogitRow<T>& row) {
  using Wide = Accumulation<T>;
  constexpr Wide lowest = -std::numeric_limits<Wide>::infinity();
  const Tag<Wide> tag;
  LogitSummary summary{lowest, 0, 0, 0, 0};
  Vector<double> sums[2] = {zeros<double>(), zeros<double>()};
  const auto take_sum = [&]() HWY_ATTR {
    const double sum = hn::GetLane(hn::SumOfLanes(Tag<double>(), hn::Add(sums[0], sums[1])));
    sums[0] = sums[1] = zeros<double>();
    return sum;
  };
  for_each_logit_block(row, lowest, [&](Range tokens, const Wide* logits) HWY_ATTR {
    Vector<Wide> largest = splat(lowest);
    Vector<double> own[2] = {sums[0], sums[1]};
    for (Index i = 0; i < tokens.size(); i += lanes<Wide>) {
      const Vector<Wide> some = load(logits + i);
      largest = hn::Max(largest, some);
      add_widened(HWY_LIKELY(i + lanes<Wide> <= tokens.size())
                      ? some
                      : hn::IfThenElseZero(hn::FirstN(tag, tokens.size() - i), some),
                  own);
    }
    sums[0] = own[0];
    sums[1] = own[1];
    if (HWY_UNLIKELY(!hn::AllFalse(Tag<double>(), hn::IsNaN(hn::Add(own[0], own[1]))))) {
      // The first NaN counts as the largest.
      for (Index i = 0; i < tokens.size() && !std::isnan(summary.largest); ++i) {
        if (logits[i] <= summary.largest) continue;
        summary.largest = logits[i];
        summary.largest_at = static_cast<double>(tokens.begin + i);
      }
      return;
    }
    largest = hn::MaxOfLanes(tag, largest);
    if (hn::GetLane(largest) <= summary.largest) return;
    Index at = 0;
    while (hn::AllFalse(tag, hn::Eq(load(logits + at), largest))) at += lanes<Wide>;
    summary.largest = hn::GetLane(largest);
    summary.largest_at =
        static_cast<double>(tokens.begin + at + hn::FindFirstTrue(tag, hn::Eq(load(logits + at), largest)));
  });
  summary.sum = take_sum();
  // A rank whose tokens are all masked adds nothing.
  if (summary.largest == lowest) return summary;
  for_each_logit_block(row, lowest, [&](Range tokens, const Wide* logits) HWY_ATTR {
    const Vector<Wide> largest = splat(static_cast<Wide>(summary.largest));
    Vector<double> own[2] = {sums[0], sums[1]};
    for (Index i = 0; i < tokens.size(); i += lanes<Wide>)
      add_widened(exponential(hn::Sub(load(logits + i), largest)), own);
    sums[0] = own[0];
    sums[1] = own[1];
  });
  summary.exponentials = take_sum();
  return summary;
}

template <class T>
void find_logit_gradients(const LogitRow<T>& row, const LogitTerms& given, T* gradients, Index stride) {
  using Wide = Accumulation<T>;
  const LogitTerms terms = given;
  const bool has_target = terms.target >= 0 && terms.target < static_cast<double>(row.tokens);
  const auto target = static_cast<Index>(has_target ? terms.target : 0);
  // The gradients may take the logits' place.
  const double of_target = row.logits[target * row.stride];
  const double of_exponential = terms.weight * std::exp(-terms.log_sum);
  for_each_logit_block(row, 0, [&](Range tokens, const Wide* logits) HWY_ATTR {
    const Vector<Wide> largest = splat(static_cast<Wide>(terms.largest));
    const Vector<Wide> factor = splat(static_cast<Wide>(of_exponential));
    const Vector<Wide> uniform = splat(static_cast<Wide>(terms.weight * terms.uniform));
    alignas(cache_line) Wide numbers[logit_block];
    for (Index i = 0; i < tokens.size(); i += lanes<Wide>)
      store(hn::Sub(hn::Mul(factor, exponential(hn::Sub(load(logits + i), largest))), uniform), numbers + i);
    T* const to = gradients + tokens.begin * stride;
    if (stride == 1) return narrow_row(numbers, tokens.size(), to);
    for (Index i = 0; i < tokens.size(); ++i) to[i * stride] = static_cast<T>(numbers[i]);
  });
  if (!has_target) return;
  // Here two nearly equal numbers are subtracted, if the prediction is good.
  gradients[target * stride] = static_cast<T>(
      terms.weight * (std::exp(of_target - terms.largest - terms.log_sum) - (terms.uniform + terms.peak)));
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
