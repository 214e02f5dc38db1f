// The recurrence of math/winds.hpp, with vectors across pairs of fields. Its state stays in registers.
//
// It remembers about l / m degrees, over which K grows to sqrt(l m) r. So its rounding stays near that of d, which is
// l r, and the fields' own precision is enough.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

// The compiler's own vectors, since the recurrence is compiled for no instruction set and cannot call Highway.
using FloatLanes [[gnu::vector_size(sizeof(Vector<float>))]] = float;
using DoubleLanes [[gnu::vector_size(sizeof(Vector<double>))]] = double;

/// Some consecutive pairs among one degree's numbers in the spectral buffer.
template <class T>
class WindNumbers {
 public:
  using Lanes = std::conditional_t<sizeof(T) == 4, FloatLanes, DoubleLanes>;
  using Pair = WindPairOf<Lanes, T>;
  using Recurrence = WindRecurrenceOf<Lanes, T>;

  HWY_INLINE WindNumbers(Index fields, Index first_pair)
      : fields_(fields), first_(first_pair), count_(fields / 2 - first_pair) {}

  HWY_INLINE Pair get(const T* numbers) const {
    Pair value;
    get(numbers, first_, value.first_re, value.first_im);
    get(numbers, first_ + fields_ / 2, value.second_re, value.second_im);
    return value;
  }

  HWY_INLINE void set(T* numbers, const Pair& value) const {
    set(numbers, first_, value.first_re, value.first_im);
    set(numbers, first_ + fields_ / 2, value.second_re, value.second_im);
  }

 private:
  HWY_INLINE void get(const T* numbers, Index field, Lanes& re, Lanes& im) const {
    ComplexVector<T> value;
    if constexpr (std::is_same_v<T, double>) {
      value = {load(numbers + field), load(numbers + fields_ + field)};
    } else {
      const Vector<T> low = load(numbers + 2 * field);
      const Vector<T> high = count_ > vector_fields ? load(numbers + 2 * field + lanes<T>) : low;
      value = {hn::ConcatEven(Tag<T>(), high, low), hn::ConcatOdd(Tag<T>(), high, low)};
    }
    std::memcpy(&re, &value.re, sizeof(re));
    std::memcpy(&im, &value.im, sizeof(im));
  }

  HWY_INLINE void set(T* numbers, Index field, const Lanes& re, const Lanes& im) const {
    const ComplexVector<T> value{load(reinterpret_cast<const T*>(&re)), load(reinterpret_cast<const T*>(&im))};
    if constexpr (std::is_same_v<T, double>) {
      store_first(value.re, Tag<T>(), numbers + field, count_);
      store_first(value.im, Tag<T>(), numbers + fields_ + field, count_);
    } else {
      const Vector<T> low = words_.zip(hn::ConcatLowerLower(Tag<T>(), value.im, value.re));
      const Vector<T> high = words_.zip(hn::ConcatUpperUpper(Tag<T>(), value.im, value.re));
      store_first(low, Tag<T>(), numbers + 2 * field, 2 * count_);
      if (count_ > vector_fields) store_first(high, Tag<T>(), numbers + 2 * field + lanes<T>, 2 * count_ - lanes<T>);
    }
  }

  RingWords<T> words_;
  Index fields_;
  Index first_;
  Index count_;
};

template <bool ToCoefficients, class T>
HWY_INLINE void couple_zonal_winds(const WindJob<T>& job) {
  const Index pairs = job.fields / 2;
  for (const DegreeRun& run : job.order.runs) {
    for (Index l = run.degrees.begin; l < run.degrees.end; ++l) {
      T* sums = job.sums + 2 * l * job.fields;
      T* coefficients = job.spectral + (run.offset + 2 * (l - run.degrees.begin)) * job.fields;
      const T* from = ToCoefficients ? sums : coefficients;
      T* to = ToCoefficients ? coefficients : sums;
      std::fill_n(to, 2 * job.fields, T{0});
      for (Index pair = 0; l > 0 && pair < pairs; ++pair) {
        const Index first = spectral_index<T>(pair, 0, job.fields);
        const Index second = spectral_index<T>(pairs + pair, 0, job.fields);
        const WindPair given = WindPair{from[first], 0, from[second], 0}.times(job.factors[0] * job.degree_factors[l],
                                                                               job.factors[1] * job.degree_factors[l]);
        const WindPair result = zonal_wind(job.steps[l], given);
        to[first] = static_cast<T>(result.first_re);
        to[second] = static_cast<T>(result.second_re);
      }
    }
  }
}

template <bool ToCoefficients, class T>
HWY_INLINE void couple_winds(const WindJob<T>& shared_job) {
  const WindJob<T> job = shared_job;
  const Index order = job.order.order;
  const Index runs = std::ssize(job.order.runs);
  constexpr Index degrees_ahead = ToCoefficients ? 12 : -12;
  T* edge = job.sums + 2 * (order - 1) * job.fields;
  for (Index pair = 0; 2 * pair < job.fields; pair += lanes<T>) {
    const WindNumbers<T> numbers(job.fields, pair);
    typename WindNumbers<T>::Recurrence state;
    if constexpr (ToCoefficients) state.edge = numbers.get(edge);
    for (Index r = 0; r < runs; ++r) {
      const DegreeRun run = job.order.runs[ToCoefficients ? r : runs - 1 - r];
      for (Index i = 0; i < run.degrees.size(); ++i) {
        const Index l = ToCoefficients ? run.degrees.begin + i : run.degrees.end - 1 - i;
        T* sums = job.sums + 2 * l * job.fields;
        T* coefficients = job.spectral + (run.offset + 2 * (l - run.degrees.begin)) * job.fields;
        const double first = job.factors[0] * job.degree_factors[l];
        const double second = job.factors[1] * job.degree_factors[l];
        if (pair == 0) prefetch<Cache::first>(coefficients + 2 * degrees_ahead * job.fields, 2 * job.fields);
        if constexpr (ToCoefficients) {
          numbers.set(coefficients, state.to_coefficient(job.steps[l - order], numbers.get(sums)).times(first, second));
        } else {
          numbers.set(sums, state.to_sum(job.steps[l - order], numbers.get(coefficients).times(first, second)));
        }
      }
    }
    if constexpr (!ToCoefficients) numbers.set(edge, state.edge);
  }
}

template <class T>
HWY_FLATTEN void winds_to_coefficients(const WindJob<T>& job) {
  job.order.order == 0 ? couple_zonal_winds<true>(job) : couple_winds<true>(job);
}

template <class T>
HWY_FLATTEN void winds_to_sums(const WindJob<T>& job) {
  // At T0, the functions reach a degree that has no coefficient.
  std::fill_n(job.sums + 2 * job.fields, 2 * job.fields, T{0});
  job.order.order == 0 ? couple_zonal_winds<false>(job) : couple_winds<false>(job);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
