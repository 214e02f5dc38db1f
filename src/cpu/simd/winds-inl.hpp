// The recurrence of math/winds.hpp, with vectors across pairs of fields. Its state stays in registers.
//
// It remembers about l / m degrees, over which K grows to sqrt(l m) r. So its rounding stays near that of d, which is
// l r, and the fields' own precision is enough.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

// The compiler's own vectors, since the recurrence is compiled for no instruction set and cannot call Highway.
using FloatLanes [[gnu::vector_size(sizeof(Vector<float>))]] = float;
using DoubleLanes [[gnu::vector_size(sizeof(Vector<double>))]] = double;

/// A vector of a job's pairs among one degree's numbers, in a buffer of `stride` series.
template <class T>
class WindNumbers {
 public:
  using Lanes = std::conditional_t<sizeof(T) == 4, FloatLanes, DoubleLanes>;
  using Pair = WindPairOf<Lanes, T>;
  using Recurrence = WindRecurrenceOf<Lanes, T>;

  HWY_INLINE WindNumbers(const WindJob<T>& job, Index stride, Index first_pair)
      : lanes_(stride),
        first_(first_pair),
        second_(first_pair + (job.has_first ? job.count : 0)),
        count_(job.count - first_pair) {}

  template <bool HasFirst>
  HWY_INLINE Pair get(const T* numbers) const {
    Pair value;
    if constexpr (HasFirst) get(numbers, first_, value.first_re, value.first_im);
    get(numbers, second_, value.second_re, value.second_im);
    return value;
  }

  template <bool HasFirst>
  HWY_INLINE void set(T* numbers, const Pair& value) const {
    if constexpr (HasFirst) set(numbers, first_, value.first_re, value.first_im);
    set(numbers, second_, value.second_re, value.second_im);
  }

 private:
  HWY_INLINE void get(const T* numbers, Index field, Lanes& re, Lanes& im) const {
    const ComplexVector<T> value = lanes_.get(numbers, field, count_);
    std::memcpy(&re, &value.re, sizeof(re));
    std::memcpy(&im, &value.im, sizeof(im));
  }

  HWY_INLINE void set(T* numbers, Index field, const Lanes& re, const Lanes& im) const {
    lanes_.set({load(reinterpret_cast<const T*>(&re)), load(reinterpret_cast<const T*>(&im))}, numbers, field, count_);
  }

  SpectralLanes<T> lanes_;
  Index first_;
  Index second_;
  Index count_;
};

template <class T>
HWY_INLINE void set_real(T* numbers, Index field, Index stride, double value) {
  numbers[spectral_index<T>(field, 0, stride)] = static_cast<T>(value);
  numbers[spectral_index<T>(field, 1, stride)] = 0;
}

template <bool ToCoefficients, class T>
HWY_INLINE void couple_zonal_winds(const WindJob<T>& job) {
  const Index to_stride = ToCoefficients ? job.spectral_stride : job.sums_stride;
  const Index second = job.has_first ? job.count : 0;
  for (const DegreeRun& run : job.order.runs) {
    for (Index l = run.degrees.begin; l < run.degrees.end; ++l) {
      T* sums = job.sums + 2 * l * job.sums_stride;
      T* coefficients = job.spectral + (run.offset + 2 * (l - run.degrees.begin)) * job.spectral_stride;
      const auto real_part = [&](Index field) {
        return (ToCoefficients ? sums : coefficients)[spectral_index<T>(field, 0, 0)];
      };
      for (Index pair = 0; pair < job.count; ++pair) {
        WindPair result;
        if (l > 0) {
          const WindPair given{real_part(pair), 0, real_part(second + pair), 0};
          result = zonal_wind(job.steps[l], given.times(job.factors[0] * job.degree_factors[l],
                                                        job.factors[1] * job.degree_factors[l]));
        }
        if (job.has_first) set_real(ToCoefficients ? coefficients : sums, pair, to_stride, result.first_re);
        set_real(ToCoefficients ? coefficients : sums, second + pair, to_stride, result.second_re);
      }
    }
  }
}

template <bool ToCoefficients, bool HasFirst, class T>
HWY_INLINE void couple_winds(const WindJob<T>& shared_job) {
  const WindJob<T> job = shared_job;
  const Index order = job.order.order;
  const Index runs = std::ssize(job.order.runs);
  const Index ahead = 2 * (ToCoefficients ? 12 : -12) * job.spectral_stride;
  T* edge = job.sums + 2 * (order - 1) * job.sums_stride;
  for (Index pair = 0; pair < job.count; pair += lanes<T>) {
    const WindNumbers<T> in_sums(job, job.sums_stride, pair);
    const WindNumbers<T> in_spectral(job, job.spectral_stride, pair);
    typename WindNumbers<T>::Recurrence state;
    if constexpr (ToCoefficients) state.edge = in_sums.template get<HasFirst>(edge);
    for (Index r = 0; r < runs; ++r) {
      const DegreeRun run = job.order.runs[ToCoefficients ? r : runs - 1 - r];
      for (Index i = 0; i < run.degrees.size(); ++i) {
        const Index l = ToCoefficients ? run.degrees.begin + i : run.degrees.end - 1 - i;
        T* sums = job.sums + 2 * l * job.sums_stride;
        T* coefficients = job.spectral + (run.offset + 2 * (l - run.degrees.begin)) * job.spectral_stride;
        const WindStep& step = job.steps[l - order];
        const double first = job.factors[0] * job.degree_factors[l];
        const double second = job.factors[1] * job.degree_factors[l];
        if (pair == 0) prefetch<Cache::first>(coefficients + ahead, 2 * job.spectral_stride);
        if constexpr (ToCoefficients) {
          const auto given = in_sums.template get<HasFirst>(sums);
          in_spectral.template set<HasFirst>(coefficients, state.to_coefficient(step, given).times(first, second));
        } else {
          const auto given = in_spectral.template get<HasFirst>(coefficients);
          in_sums.template set<HasFirst>(sums, state.to_sum(step, given.times(first, second)));
        }
      }
    }
    if constexpr (!ToCoefficients) in_sums.template set<HasFirst>(edge, state.edge);
  }
}

template <bool ToCoefficients, class T>
HWY_INLINE void couple_order(const WindJob<T>& job) {
  if (job.order.order == 0) return couple_zonal_winds<ToCoefficients>(job);
  if (job.has_first) return couple_winds<ToCoefficients, true>(job);
  couple_winds<ToCoefficients, false>(job);
}

template <class T>
HWY_FLATTEN void winds_to_coefficients(const WindJob<T>& job) {
  couple_order<true>(job);
}

template <class T>
HWY_FLATTEN void winds_to_sums(const WindJob<T>& job) {
  couple_order<false>(job);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
