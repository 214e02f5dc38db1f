// One sample of the head's loss. Logits of any dtype and stride are widened a block at a time.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

constexpr Index logit_block = 512;

/// The type of the exponentials. Their sums are doubles.
template <class T>
using Exponential = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Calls `visit(tokens, widened)`. Up to a whole vector, `padding` follows them.
template <class Wide, class T, class Visit>
HWY_INLINE void for_each_logit_block(const LogitRow<T>& row, Wide padding, const Visit& visit) {
  alignas(cache_line) Wide widened[logit_block];
  for (Index first = 0; first < row.tokens; first += logit_block) {
    const Index count = std::min(logit_block, row.tokens - first);
    const T* const logits = row.logits + first * row.stride;
    if (row.stride == 1) {
      for (Index i = 0; i < count; ++i) widened[i] = logits[i];
    } else {
      for (Index i = 0; i < count; ++i) widened[i] = logits[i * row.stride];
    }
    std::fill(widened + count, widened + round_up(count, lanes<Wide>), padding);
    visit(Range{first, first + count}, widened);
  }
}

/// exp(logit - largest) for a vector of logits. Highway's own gives 0 for NaN.
template <class Wide>
HWY_INLINE Vector<Wide> exponential(const Wide* logits, double largest) {
  const Vector<Wide> x = hn::Sub(load(logits), splat(static_cast<Wide>(largest)));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(Tag<Wide>(), x));
}

template <class T>
LogitSummary summarize_logit_row(const LogitRow<T>& row) {
  constexpr double lowest = -std::numeric_limits<double>::infinity();
  const Tag<double> tag;
  LogitSummary summary{lowest, 0, 0, 0, 0};
  Vector<double> sums = zeros<double>();
  for_each_logit_block(row, lowest, [&](Range tokens, const double* logits) HWY_ATTR {
    Vector<double> largest = splat(lowest);
    auto has_nan = hn::FirstN(tag, 0);
    for (Index i = 0; i < tokens.size(); i += double_lanes) {
      const Vector<double> some = load(logits + i);
      largest = hn::Max(largest, some);
      has_nan = hn::Or(has_nan, hn::IsNaN(some));
      sums = hn::Add(sums, i + double_lanes <= tokens.size()
                               ? some
                               : hn::IfThenElseZero(hn::FirstN(tag, tokens.size() - i), some));
    }
    if (hn::AllFalse(tag, has_nan) && hn::GetLane(hn::MaxOfLanes(tag, largest)) <= summary.largest) return;
    for (Index i = 0; i < tokens.size() && !std::isnan(summary.largest); ++i) {
      if (logits[i] <= summary.largest) continue;
      summary.largest = logits[i];
      summary.largest_at = static_cast<double>(tokens.begin + i);
    }
  });
  summary.sum = hn::GetLane(hn::SumOfLanes(tag, sums));
  // A rank whose tokens are all masked adds nothing.
  if (summary.largest == lowest) return summary;
  sums = zeros<double>();
  using Wide = Exponential<T>;
  for_each_logit_block<Wide>(row, lowest, [&](Range tokens, Wide* numbers) HWY_ATTR {
    for (Index i = 0; i < tokens.size(); i += lanes<Wide>)
      store(exponential(numbers + i, summary.largest), numbers + i);
    for (Index i = 0; i < tokens.size(); i += double_lanes)
      sums = hn::Add(sums, load_widened(numbers + i, double_lanes));
  });
  summary.exponentials = hn::GetLane(hn::SumOfLanes(tag, sums));
  return summary;
}

template <class T>
void find_logit_gradients(const LogitRow<T>& row, const LogitTerms& given, T* gradients, Index stride) {
  using Wide = Exponential<T>;
  const LogitTerms terms = given;
  const bool has_target = terms.target >= 0 && terms.target < static_cast<double>(row.tokens);
  const auto target = static_cast<Index>(has_target ? terms.target : 0);
  // The gradients may take the logits' place.
  const double of_target = row.logits[target * row.stride];
  const double of_exponential = terms.weight * std::exp(-terms.log_sum);
  for_each_logit_block<Wide>(row, 0, [&](Range tokens, Wide* numbers) HWY_ATTR {
    const Vector<Wide> factor = splat(static_cast<Wide>(of_exponential));
    const Vector<Wide> uniform = splat(static_cast<Wide>(terms.weight * terms.uniform));
    for (Index i = 0; i < tokens.size(); i += lanes<Wide>)
      store(hn::Sub(hn::Mul(factor, exponential(numbers + i, terms.largest)), uniform), numbers + i);
    T* const to = gradients + tokens.begin * stride;
    if (stride == 1) {
      for (Index i = 0; i < tokens.size(); ++i) to[i] = static_cast<T>(numbers[i]);
    } else {
      for (Index i = 0; i < tokens.size(); ++i) to[i * stride] = static_cast<T>(numbers[i]);
    }
  });
  if (!has_target) return;
  // Here two nearly equal numbers are subtracted, if the prediction is good.
  gradients[target * stride] = static_cast<T>(
      terms.weight * (std::exp(of_target - terms.largest - terms.log_sum) - (terms.uniform + terms.peak)));
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
