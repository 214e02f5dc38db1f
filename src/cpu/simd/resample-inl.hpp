// The operator of exact analysis on regular grids, with one order of one field in each lane.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// Interpolates half a step forward, or applies the transpose of that. The result is in the FFT's scrambled order.
template <bool Forward, class T>
void shift_half_step(const ResamplingPlan<T>& plan, T* source, T* target) {
  const Index circle = plan.fft.length;
  fft(plan.fft, source, {});
  // Reversing the frequencies makes the second forward transform an inverse one.
  for (Index k = 0; k < circle; ++k) {
    const std::complex<T> phase = Forward ? plan.half_step[k] : std::conj(plan.half_step[k]);
    (ComplexVector<T>::at(source, plan.fft.slot[k]) * phase).put(target, k == 0 ? 0 : circle - k);
  }
  fft(plan.fft, target, {});
}

template <class T>
void resample(const ResamplingPlan<T>& plan, const T* signs, T* work) {
  const Index circle = plan.fft.length;
  T* first = work + 2 * plan.rings * lanes<T>;
  T* second = first + 2 * plan.fft.work_size() * lanes<T>;
  const Vector<T> sign = load(signs);
  const auto is_pole = [&](Index ring) { return plan.has_poles && (ring == 0 || ring == plan.rings - 1); };
  // A pole is its own mirror image, so an odd profile is zero there.
  const auto at_pole = [&](ComplexVector<T> value) HWY_ATTR {
    const auto even = hn::Gt(sign, zeros<T>());
    return ComplexVector<T>{hn::IfThenElseZero(even, value.re), hn::IfThenElseZero(even, value.im)};
  };
  for (Index ring = 0; ring < plan.rings; ++ring) {
    const auto value = ComplexVector<T>::at(work, ring);
    (is_pole(ring) ? at_pole(value) : value).put(first, ring);
    if (!is_pole(ring))
      ComplexVector<T>{hn::Mul(value.re, sign), hn::Mul(value.im, sign)}.put(first,
                                                                             circle - ring - (plan.has_poles ? 0 : 1));
  }
  shift_half_step<true>(plan, first, second);
  for (Index k = 0; k < circle; ++k)
    (ComplexVector<T>::at(second, plan.fft.slot[k]) * plan.midpoint_weights[k]).put(first, k);
  shift_half_step<false>(plan, first, second);
  for (Index ring = 0; ring < plan.rings; ++ring) {
    const ComplexVector<T> sum = ComplexVector<T>::at(second, plan.fft.slot[ring])
                                     .plus(plan.node_weights[ring], ComplexVector<T>::at(work, ring));
    (is_pole(ring) ? at_pole(sum * T{0.5}) : sum).put(work, ring);
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
