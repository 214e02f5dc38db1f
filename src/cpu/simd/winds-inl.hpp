// The recurrence of math/winds.hpp, in float64. The loops over pairs of fields are left to the compiler's vectorizer.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// One degree's numbers in the spectral buffer.
template <class T>
struct WindNumbers {
  HWY_INLINE T& at(Index field, Index part) const { return numbers[spectral_index<T>(field, part, 2 * pairs)]; }
  HWY_INLINE WindPair get(Index pair) const {
    return {at(pair, 0), at(pair, 1), at(pairs + pair, 0), at(pairs + pair, 1)};
  }
  HWY_INLINE void set(Index pair, const WindPair& value) const {
    at(pair, 0) = static_cast<T>(value.first_re);
    at(pair, 1) = static_cast<T>(value.first_im);
    at(pairs + pair, 0) = static_cast<T>(value.second_re);
    at(pairs + pair, 1) = static_cast<T>(value.second_im);
  }

  T* numbers;
  Index pairs;
};

/// A WindRecurrence for each pair of fields, stored across the pairs.
class WindStates {
 public:
  HWY_INLINE WindRecurrence get(Index pair) const { return {part(0, pair), part(4, pair), part(8, pair)}; }
  HWY_INLINE void set(Index pair, const WindRecurrence& state) {
    set_part(0, pair, state.edge);
    set_part(4, pair, state.near);
    set_part(8, pair, state.far);
  }

 private:
  HWY_INLINE WindPair part(Index row, Index pair) const {
    return {rows_[row][pair], rows_[row + 1][pair], rows_[row + 2][pair], rows_[row + 3][pair]};
  }
  HWY_INLINE void set_part(Index row, Index pair, const WindPair& value) {
    rows_[row][pair] = value.first_re;
    rows_[row + 1][pair] = value.first_im;
    rows_[row + 2][pair] = value.second_re;
    rows_[row + 3][pair] = value.second_im;
  }

  HWY_ALIGN double rows_[12][max_chunk_fields / 2] = {};
};

template <bool ToCoefficients, class T>
HWY_INLINE void couple_degree(const WindJob<T>& job, const DegreeRun& run, Index degree, WindStates& states) {
  const Index pairs = job.fields / 2;
  const WindNumbers<T> sums{job.sums + 2 * degree * job.fields, pairs};
  const WindNumbers<T> coefficients{job.spectral + (run.offset + 2 * (degree - run.degrees.begin)) * job.fields, pairs};
  if (degree == 0) {
    std::fill_n((ToCoefficients ? coefficients : sums).numbers, 2 * job.fields, T{0});
    return;
  }
  const WindStep step = job.steps[degree - job.order.order];
  const double first = job.factors[0] * job.degree_factors[degree];
  const double second = job.factors[1] * job.degree_factors[degree];
  if (job.order.order == 0) {
    for (Index pair = 0; pair < pairs; ++pair) {
      const WindPair given = (ToCoefficients ? sums : coefficients).get(pair);
      (ToCoefficients ? coefficients : sums).set(pair, zonal_wind(step, given.times(first, second)));
    }
    return;
  }
  TESSERAL_INDEPENDENT
  for (Index pair = 0; pair < pairs; ++pair) {
    WindRecurrence state = states.get(pair);
    if constexpr (ToCoefficients) {
      coefficients.set(pair, state.to_coefficient(step, sums.get(pair)).times(first, second));
    } else {
      sums.set(pair, state.to_sum(step, coefficients.get(pair).times(first, second)));
    }
    states.set(pair, state);
  }
}

template <class T>
void winds_to_coefficients(const WindJob<T>& job) {
  const Index order = job.order.order;
  WindStates states;
  for (Index pair = 0; order > 0 && 2 * pair < job.fields; ++pair)
    states.set(pair, {WindNumbers<T>{job.sums + 2 * (order - 1) * job.fields, job.fields / 2}.get(pair), {}, {}});
  for (const DegreeRun& run : job.order.runs) {
    for (Index l = run.degrees.begin; l < run.degrees.end; ++l) couple_degree<true>(job, run, l, states);
  }
}

template <class T>
void winds_to_sums(const WindJob<T>& job) {
  const Index order = job.order.order;
  WindStates states;
  // At T0, the functions reach a degree that has no coefficient.
  std::fill_n(job.sums + 2 * job.fields, 2 * job.fields, T{0});
  for (auto run = job.order.runs.rbegin(); run != job.order.runs.rend(); ++run) {
    for (Index l = run->degrees.end - 1; l >= run->degrees.begin; --l) couple_degree<false>(job, *run, l, states);
  }
  for (Index pair = 0; order > 0 && 2 * pair < job.fields; ++pair)
    WindNumbers<T>{job.sums + 2 * (order - 1) * job.fields, job.fields / 2}.set(pair, states.get(pair).edge);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
