// The recurrence of math/winds.hpp, in float64, with vectors across pairs of fields. Its state stays in registers.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// The compiler's own vector, since the recurrence is compiled for no instruction set and cannot call Highway.
using WindLanes [[gnu::vector_size(double_lanes * sizeof(double))]] = double;

/// Some consecutive pairs among one degree's numbers in the spectral buffer.
template <class T>
class WindNumbers {
 public:
  HWY_INLINE WindNumbers(Index fields, Index first_pair)
      : fields_(fields), first_(first_pair), count_(fields / 2 - first_pair) {}

  HWY_INLINE WindPairOf<WindLanes> get(const T* numbers) const {
    WindPairOf<WindLanes> value;
    get(numbers, first_, value.first_re, value.first_im);
    get(numbers, first_ + fields_ / 2, value.second_re, value.second_im);
    return value;
  }

  HWY_INLINE void set(T* numbers, const WindPairOf<WindLanes>& value) const {
    set(numbers, first_, value.first_re, value.first_im);
    set(numbers, first_ + fields_ / 2, value.second_re, value.second_im);
  }

 private:
  using Narrow = hn::Rebind<T, Tag<double>>;

  HWY_INLINE void get(const T* numbers, Index field, WindLanes& re, WindLanes& im) const {
    Vector<double> parts[2];
    if constexpr (std::is_same_v<T, double>) {
      parts[0] = load(numbers + field);
      parts[1] = load(numbers + fields_ + field);
    } else {
      const Vector<T> words = load(numbers + 2 * field);
      parts[0] = hn::PromoteTo(Tag<double>(), hn::LowerHalf(Narrow(), hn::ConcatEven(Tag<T>(), words, words)));
      parts[1] = hn::PromoteTo(Tag<double>(), hn::LowerHalf(Narrow(), hn::ConcatOdd(Tag<T>(), words, words)));
    }
    std::memcpy(&re, &parts[0], sizeof(re));
    std::memcpy(&im, &parts[1], sizeof(im));
  }

  HWY_INLINE void set(T* numbers, Index field, const WindLanes& re, const WindLanes& im) const {
    const Vector<double> real = load(reinterpret_cast<const double*>(&re));
    const Vector<double> imaginary = load(reinterpret_cast<const double*>(&im));
    if constexpr (std::is_same_v<T, double>) {
      store_first(real, Tag<T>(), numbers + field, count_);
      store_first(imaginary, Tag<T>(), numbers + fields_ + field, count_);
    } else {
      const Vector<T> halves = hn::Combine(Tag<T>(), hn::DemoteTo(Narrow(), imaginary), hn::DemoteTo(Narrow(), real));
      store_first(words_.zip(halves), Tag<T>(), numbers + 2 * field, 2 * count_);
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
  T* edge = job.sums + 2 * (order - 1) * job.fields;
  for (Index pair = 0; 2 * pair < job.fields; pair += double_lanes) {
    const WindNumbers<T> numbers(job.fields, pair);
    WindRecurrenceOf<WindLanes> state;
    if constexpr (ToCoefficients) state.edge = numbers.get(edge);
    for (Index r = 0; r < runs; ++r) {
      const DegreeRun run = job.order.runs[ToCoefficients ? r : runs - 1 - r];
      for (Index i = 0; i < run.degrees.size(); ++i) {
        const Index l = ToCoefficients ? run.degrees.begin + i : run.degrees.end - 1 - i;
        T* sums = job.sums + 2 * l * job.fields;
        T* coefficients = job.spectral + (run.offset + 2 * (l - run.degrees.begin)) * job.fields;
        const double first = job.factors[0] * job.degree_factors[l];
        const double second = job.factors[1] * job.degree_factors[l];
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
