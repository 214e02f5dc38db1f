// Floats of any width, as vectors of the type in which they are summed.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Vector<Accumulation<T>> load_summed(const T* from) {
  if constexpr (std::is_same_v<T, Accumulation<T>>) {
    return load(from);
  } else {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Tag<float>>(), reinterpret_cast<const std::uint16_t*>(from));
    if constexpr (std::is_same_v<T, BFloat16>) {
      return hn::BitCast(Tag<float>(), hn::ShiftLeft<16>(hn::PromoteTo(Tag<std::uint32_t>(), bits)));
    } else {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
      return hn::PromoteTo(Tag<float>(), hn::BitCast(hn::Rebind<hwy::float16_t, Tag<float>>(), bits));
#else
      // Highway's portable conversion knows neither infinities nor NaN.
      float wide[lanes<float>];
      std::copy_n(from, lanes<float>, wide);
      return load(wide);
#endif
    }
  }
}

/// The first `count` numbers, and zeros after them.
template <class T>
HWY_INLINE Vector<Accumulation<T>> load_summed(const T* from, Index count) {
  if (HWY_LIKELY(count >= lanes<Accumulation<T>>)) return load_summed(from);
  T part[lanes<Accumulation<T>>] = {};
  std::copy_n(from, std::max<Index>(0, count), part);
  return load_summed(part);
}

template <class T>
void widen_row(const T* from, Index count, Accumulation<T>* to) {
  for (Index i = 0; i < count; i += lanes<Accumulation<T>>)
    store_first(load_summed(from + i, count - i), Tag<Accumulation<T>>(), to + i, count - i);
}

/// The compiler makes vectors of this.
template <class T>
void narrow_row(const Accumulation<T>* from, Index count, T* to) {
  for (Index i = 0; i < count; ++i) to[i] = static_cast<T>(from[i]);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
