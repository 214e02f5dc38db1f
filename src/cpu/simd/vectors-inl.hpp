// Vector types and data movement. Like the other files here, it is part of kernels.cpp, once for each instruction set.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr Index lanes = static_cast<Index>(hn::MaxLanes(Tag<T>()));

constexpr Index registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 32 : 16;

// Loops over arrays of vectors must unroll fully, or the arrays live in memory.
#ifndef TESSERAL_UNROLL
#define TESSERAL_UNROLL _Pragma("GCC unroll 32")
#endif

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vector<T> value, T* to) {
  hn::StoreU(value, Tag<T>(), to);
}

/// Stores past the caches, at an address that is a multiple of the vector's size.
template <class T>
HWY_INLINE void stream(Vector<T> value, T* to) {
#ifdef __SANITIZE_ADDRESS__
  // The sanitizers check an aligned store, and do not see one that streams.
  hn::Store(value, Tag<T>(), to);
#else
  hn::Stream(value, Tag<T>(), to);
#endif
}

inline void finish_streaming() { hwy::FlushStream(); }

/// The values are those of __builtin_prefetch. More lines can be on their way to the second level than to the first.
enum class Cache : int { first = 3, second = 2 };

/// Asks for `count` numbers, which need not exist.
template <Cache Level, class T>
HWY_INLINE void prefetch(const T* first, Index count) {
  for (Index at = 0; at < count; at += cache_line / Index{sizeof(T)})
    __builtin_prefetch(first + at, 0, static_cast<int>(Level));
}

/// The same for numbers that need not start on a cache line, and so may end on one more.
template <Cache Level, class T>
HWY_INLINE void prefetch_across_lines(const T* first, Index count) {
  prefetch<Level>(first, count);
  if (count > 1) prefetch<Level>(first + count - 1, 1);
}

/// The numbers from `at` to the start of a cache line.
template <class T>
HWY_INLINE Index before_line(const T* at) {
  return static_cast<Index>(-reinterpret_cast<std::uintptr_t>(at) % cache_line / sizeof(T));
}

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T>
HWY_INLINE Vector<T> zeros() {
  return hn::Zero(Tag<T>());
}

/// Stores the first `count` lanes of a vector of any width, and touches nothing after them.
template <class D>
HWY_INLINE void store_first(hn::Vec<D> value, D tag, hn::TFromD<D>* to, Index count) {
  if (HWY_LIKELY(count >= static_cast<Index>(hn::MaxLanes(tag)))) return hn::StoreU(value, tag, to);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(tag, count), tag, to);
#else
  // Elsewhere a blended store is slow, or rewrites the other lanes, which can belong to another thread.
  if constexpr (hn::MaxLanes(D()) > 1) {
    const hn::Half<D> half;
    constexpr auto size = static_cast<Index>(hn::MaxLanes(D()) / 2);
    store_first(hn::LowerHalf(half, value), half, to, count);
    if (count > size) store_first(hn::UpperHalf(half, value), half, to + size, count - size);
  }
#endif
}

/// The first `count` numbers, and zeros after them. It reads no others.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D tag, const hn::TFromD<D>* from, Index count) {
  if (HWY_LIKELY(count >= static_cast<Index>(hn::MaxLanes(tag)))) return hn::LoadU(tag, from);
#if HWY_MEM_OPS_MIGHT_FAULT
  hn::TFromD<D> part[hn::MaxLanes(D())] = {};
  std::copy_n(from, std::max<Index>(0, count), part);
  return hn::LoadU(tag, part);
#else
  return hn::MaskedLoad(hn::FirstN(tag, std::max<Index>(0, count)), tag, from);
#endif
}

/// The same, as doubles.
template <class T>
HWY_INLINE Vector<double> load_widened(const T* from, Index count) {
  const auto narrow = load_first(hn::Rebind<T, Tag<double>>(), from, count);
  if constexpr (std::is_same_v<T, double>) {
    return narrow;
  } else {
    return hn::PromoteTo(Tag<double>(), narrow);
  }
}

/// Transposes a square of lanes.
template <class T>
HWY_INLINE void transpose(Vector<T> (&rows)[lanes<T>]) {
  constexpr Index half = lanes<T> / 2;
  Vector<T> next[lanes<T>];
#if HWY_TARGET == HWY_AVX2
  // Shuffles across a vector's halves are slow here, so each quarter of the square is transposed where it lies.
  TESSERAL_UNROLL
  for (Index bit = 1; bit < half; bit *= 2) {
    TESSERAL_UNROLL
    for (Index i = 0; i < half; ++i) {
      const Index row = i + i / (half / 2) * (half / 2);
      next[2 * i] = hn::InterleaveLower(Tag<T>(), rows[row], rows[row + half / 2]);
      next[2 * i + 1] = hn::InterleaveUpper(Tag<T>(), rows[row], rows[row + half / 2]);
    }
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) rows[i] = next[i];
  }
  TESSERAL_UNROLL
  for (Index i = 0; i < half; ++i) {
    rows[i] = hn::ConcatLowerLower(Tag<T>(), next[half + i], next[i]);
    rows[half + i] = hn::ConcatUpperUpper(Tag<T>(), next[half + i], next[i]);
  }
#else
  // As many perfect unshuffles as the lane index has bits.
  TESSERAL_UNROLL
  for (Index bit = 1; bit < lanes<T>; bit *= 2) {
    TESSERAL_UNROLL
    for (Index i = 0; i < half; ++i) {
      next[i] = hn::ConcatEven(Tag<T>(), rows[2 * i + 1], rows[2 * i]);
      next[half + i] = hn::ConcatOdd(Tag<T>(), rows[2 * i + 1], rows[2 * i]);
    }
    TESSERAL_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) rows[i] = next[i];
  }
#endif
}

/// A complex number in each lane. In memory, the real vector is followed by the imaginary one.
template <class T>
struct ComplexVector {
  // An implicit constructor would not be compiled for the vectors' instruction set, which GCC refuses on NEON.
  HWY_INLINE ComplexVector() {}
  HWY_INLINE ComplexVector(Vector<T> real, Vector<T> imaginary) : re(real), im(imaginary) {}

  Vector<T> re;
  Vector<T> im;

  static HWY_INLINE ComplexVector at(const T* array, Index index) {
    return {load(array + 2 * index * lanes<T>), load(array + (2 * index + 1) * lanes<T>)};
  }
  HWY_INLINE void put(T* array, Index index) const {
    store(re, array + 2 * index * lanes<T>);
    store(im, array + (2 * index + 1) * lanes<T>);
  }

  HWY_INLINE ComplexVector operator+(ComplexVector other) const {
    return {hn::Add(re, other.re), hn::Add(im, other.im)};
  }
  HWY_INLINE ComplexVector operator-(ComplexVector other) const {
    return {hn::Sub(re, other.re), hn::Sub(im, other.im)};
  }
  HWY_INLINE ComplexVector plus_i(ComplexVector other) const { return {hn::Sub(re, other.im), hn::Add(im, other.re)}; }
  HWY_INLINE ComplexVector minus_i(ComplexVector other) const { return {hn::Add(re, other.im), hn::Sub(im, other.re)}; }
  HWY_INLINE ComplexVector operator*(T factor) const {
    return {hn::Mul(re, splat(factor)), hn::Mul(im, splat(factor))};
  }
  HWY_INLINE ComplexVector operator*(const std::complex<T>& factor) const {
    const Vector<T> c = splat(factor.real());
    const Vector<T> s = splat(factor.imag());
    return {hn::NegMulAdd(im, s, hn::Mul(re, c)), hn::MulAdd(re, s, hn::Mul(im, c))};
  }
  /// This plus factor x other.
  HWY_INLINE ComplexVector plus(T factor, ComplexVector other) const {
    return {hn::MulAdd(splat(factor), other.re, re), hn::MulAdd(splat(factor), other.im, im)};
  }
  /// This plus factor x conj(other).
  HWY_INLINE ComplexVector plus_conjugate(const std::complex<T>& factor, ComplexVector other) const {
    const Vector<T> c = splat(factor.real());
    const Vector<T> s = splat(factor.imag());
    return {hn::MulAdd(s, other.im, hn::MulAdd(c, other.re, re)),
            hn::NegMulAdd(c, other.im, hn::MulAdd(s, other.re, im))};
  }
  /// This plus conj(factor) x other.
  HWY_INLINE ComplexVector plus_by_conjugate(const std::complex<T>& factor, ComplexVector other) const {
    const Vector<T> c = splat(factor.real());
    const Vector<T> s = splat(factor.imag());
    return {hn::MulAdd(s, other.im, hn::MulAdd(c, other.re, re)),
            hn::MulAdd(c, other.im, hn::NegMulAdd(s, other.re, im))};
  }
};

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
