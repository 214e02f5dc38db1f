// Between packed arrays and the spectral buffer. The usual kinds of array go a vector of series at a time.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// One series of any kind.
template <bool Reads, class T>
HWY_INLINE void move_packed_series(const PackedStrip<T>& strip, Index series, Range entries) {
  const CoefficientSeries array = strip.arrays[series];
  const Index fields = std::ssize(strip.arrays);
  const Index imaginary = spectral_index<T>(0, 1, fields);
  const Index twin = spectral_index<T>(array.twin - series, 0, fields);
  if (!Reads && array.data == nullptr) return;
  T* inside = strip.spectral + 2 * entries.begin * fields + spectral_index<T>(series, 0, fields);
  if (fields == 1 && array.data != nullptr && array.is_dense() && !array.accumulates) {
    T* const outside = array.real_part<T>(0, entries.begin);
    return void(std::copy_n(Reads ? outside : inside, 2 * entries.size(), Reads ? inside : outside));
  }
  for (Index entry = entries.begin; entry < entries.end; ++entry, inside += 2 * fields) {
    if constexpr (Reads) {
      inside[0] = array.data != nullptr ? array.real_part<T>(0, entry)[0] : 0;
      inside[imaginary] = array.data != nullptr ? array.real_part<T>(0, entry)[array.imaginary] : 0;
    } else {
      const bool adds = array.twin != CoefficientSeries::no_twin;
      T* outside = array.real_part<T>(0, entry);
      const auto put = [&](T& target, Index part) {
        const T sum = adds ? inside[part] + inside[twin + part] : inside[part];
        target = array.accumulates ? target + sum : sum;
      };
      put(outside[0], 0);
      put(outside[array.imaginary], imaginary);
    }
  }
}

/// Whether a vector of series from `first` on all have arrays to overwrite, with twins that follow each other or with
/// none, and `holds(array, place in the vector)` for each.
template <class T, class Holds>
HWY_INLINE bool is_uniform(const PackedStrip<T>& strip, Index first, const Holds& holds) {
  if (first + vector_fields > std::ssize(strip.arrays)) return false;
  const Index twin = strip.arrays[first].twin;
  for (Index i = 0; i < vector_fields; ++i) {
    const CoefficientSeries& array = strip.arrays[first + i];
    if (array.data == nullptr || array.accumulates ||
        array.twin != (twin == CoefficientSeries::no_twin ? twin : twin + i) || !holds(array, i))
      return false;
  }
  return true;
}

/// A vector of the buffer's words, plus those of the twins, which are `twin` numbers further on.
template <class T>
HWY_INLINE Vector<T> with_twin(const T* words, Index twin) {
  return twin == 0 ? load(words) : hn::Add(load(words), load(words + twin));
}

template <class T>
HWY_INLINE Index twin_offset(const PackedStrip<T>& strip, Index first) {
  const Index twin = strip.arrays[first].twin;
  return twin == CoefficientSeries::no_twin ? 0 : spectral_index<T>(twin - first, 0, 0);
}

/// Series that are neighbours in an array with the level last.
template <bool Reads, class T>
HWY_INLINE void move_neighbours(const PackedStrip<T>& strip, Index first) {
  using Half = hn::Half<Tag<T>>;
  constexpr Index entries_ahead = 16;
  const CoefficientSeries array = strip.arrays[first];
  const Index fields = std::ssize(strip.arrays);
  const Index twin = twin_offset(strip, first);
  const RingWords<T> words;
  for (Index entry = strip.entries.begin; entry < strip.entries.end; ++entry) {
    T* inside = strip.spectral + 2 * entry * fields + spectral_index<T>(first, 0, fields);
    T* real = array.real_part<T>(0, entry);
    T* imaginary = real + array.imaginary;
    prefetch<Cache::first>(real + entries_ahead * array.column_stride, 1);
    prefetch<Cache::first>(imaginary + entries_ahead * array.column_stride, 1);
    if constexpr (sizeof(T) == 8 && Reads) {
      store(load(real), inside);
      store(load(imaginary), inside + fields);
    } else if constexpr (sizeof(T) == 8) {
      store(with_twin(inside, twin), real);
      store(with_twin(inside + fields, twin), imaginary);
    } else if constexpr (Reads) {
      store(words.zip(hn::Combine(Tag<T>(), hn::LoadU(Half(), imaginary), hn::LoadU(Half(), real))), inside);
    } else {
      words.unzip(with_twin(inside, twin), real, imaginary, vector_fields);
    }
  }
}

/// Series that are each an array of complex numbers, or one of each part: a square of 64-bit words is transposed at a
/// time.
template <bool Reads, bool HasPlanes, class T>
HWY_INLINE void move_squares(const PackedStrip<T>& strip, Index first) {
  constexpr Index square_entries = double_lanes / coefficient_words<T>;
  const Index fields = std::ssize(strip.arrays);
  const Index twin = twin_offset(strip, first);
  T* rows[double_lanes];
  for (Index i = 0; i < double_lanes; ++i) rows[i] = strip.arrays[first + i].template real_part<T>(0, 0);
  const Index imaginary = strip.arrays[first].imaginary;
  const RingWords<T> words;
  Index entry = strip.entries.begin;
  const auto read = [&](const T* row) HWY_ATTR {
    if constexpr (HasPlanes) return words.zip(row + entry, row + entry + imaginary);
    return load(row + 2 * entry);
  };
  for (; entry + square_entries <= strip.entries.end; entry += square_entries) {
    // In either precision, the next word of a series is a whole row of words further on.
    T* inside = strip.spectral + 2 * entry * fields + spectral_index<T>(first, 0, fields);
    const Index word_stride = fields * word_positions<T>;
    Vector<double> square[double_lanes];
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      prefetch<Cache::second>(rows[i] + 2 * entry + strip.ahead, 1);
      square[i] = hn::BitCast(Tag<double>(), Reads ? read(rows[i]) : with_twin(inside + i * word_stride, twin));
    }
    transpose<double>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      const Vector<T> numbers = hn::BitCast(Tag<T>(), square[i]);
      if constexpr (HasPlanes && !Reads) {
        words.unzip(numbers, rows[i] + entry, rows[i] + entry + imaginary, square_entries);
      } else {
        store(numbers, Reads ? inside + i * word_stride : rows[i] + 2 * entry);
      }
    }
  }
  for (Index i = 0; i < double_lanes; ++i) move_packed_series<Reads>(strip, first + i, {entry, strip.entries.end});
}

template <bool Reads, class T>
void move_packed(const PackedStrip<T>& shared_strip) {
  const PackedStrip<T> strip = shared_strip;
  for (Index first = 0; first < std::ssize(strip.arrays);) {
    const CoefficientSeries& lead = strip.arrays[first];
    const auto is_dense = [](const CoefficientSeries& array, Index) { return array.is_dense(); };
    const auto has_planes = [&](const CoefficientSeries& array, Index) {
      return array.column_stride == 1 && array.imaginary == lead.imaginary;
    };
    const auto is_neighbour = [&](const CoefficientSeries& array, Index place) {
      return array.data == lead.data + place * sizeof(T) && array.column_stride == lead.column_stride &&
             array.imaginary == lead.imaginary;
    };
    if (is_uniform(strip, first, is_dense)) {
      move_squares<Reads, false>(strip, first);
      first += vector_fields;
    } else if (is_uniform(strip, first, has_planes)) {
      move_squares<Reads, true>(strip, first);
      first += vector_fields;
    } else if (is_uniform(strip, first, is_neighbour)) {
      move_neighbours<Reads>(strip, first);
      first += vector_fields;
    } else {
      move_packed_series<Reads>(strip, first++, strip.entries);
    }
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
