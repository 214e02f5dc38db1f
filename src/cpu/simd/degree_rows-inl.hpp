// Transposes squares of 64-bit words between the spectral buffer and rows of coefficients.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// The words that one coefficient takes.
template <class T>
constexpr Index coefficient_words = sizeof(T) / 4;

/// Where a word of a row lies in the spectral buffer, for the first field. Null if m > l.
template <class T>
HWY_INLINE double* spectral_word(const DegreeRows<T>& job, Index word, Index degree) {
  const Index order = word / coefficient_words<T>;
  if (order >= std::ssize(job.runs) || !job.runs[order].degrees.contains(degree)) return nullptr;
  const DegreeRun& run = job.runs[order];
  return reinterpret_cast<double*>(job.spectral + (run.offset + 2 * (degree - run.degrees.begin)) * job.fields +
                                   spectral_index<T>(0, word % coefficient_words<T>, job.fields));
}

/// A vector of words of one degree: where each lies in the spectral buffer.
struct SpectralWords {
  double* of[double_lanes];
};

template <class T>
HWY_INLINE SpectralWords locate_words(const DegreeRows<T>& job, Index first, Index degree) {
  constexpr Index distance = 2 * double_lanes;
  SpectralWords words;
  TESSERAL_UNROLL
  for (Index i = 0; i < double_lanes; ++i) {
    words.of[i] = spectral_word(job, first + i, degree);
    if (job.streams) continue;
    const double* ahead = spectral_word(job, first + i + distance, degree);
    if (job.fields <= double_lanes) {
      prefetch<Cache::first>(ahead, 1);
    } else if (ahead != nullptr) {
      prefetch<Cache::second>(ahead, job.fields);
    }
  }
  return words;
}

/// Each square is a vector of words in each of a vector of fields.
template <class T>
HWY_INLINE void squares_to_rows(const DegreeRows<T>& job, const SpectralWords& words, Index row, Index first) {
  for (Index field = 0; field < job.fields; field += double_lanes) {
    Vector<double> square[double_lanes];
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i)
      square[i] = words.of[i] != nullptr ? load(words.of[i] + field) : zeros<double>();
    transpose<double>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      if (field + i < job.fields)
        store(square[i], reinterpret_cast<double*>(job.rows + (row + field + i) * job.row_stride) + first);
    }
  }
}

template <class T>
HWY_INLINE void squares_to_runs(const DegreeRows<T>& job, const SpectralWords& words, Index row, Index first) {
  constexpr Index distance = 2 * cache_line / 8;
  const bool in_place = first < job.orders_in_place * coefficient_words<T>;
  for (Index field = 0; field < job.fields; field += double_lanes) {
    Vector<double> square[double_lanes];
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      const Index at = row + std::min(field + i, job.fields - 1);
      const auto* source =
          reinterpret_cast<const double*>(in_place ? job.places[at] : job.rows + at * job.row_stride) + first;
      prefetch<Cache::second>(source + distance, 1);
      square[i] = load(source);
    }
    transpose<double>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      if (words.of[i] == nullptr) continue;
      double* target = words.of[i] + field;
      if (job.streams) {
        stream(square[i], target);
      } else {
        store_first(square[i], Tag<double>(), target, job.fields - field);
      }
    }
  }
}

template <bool ToRows, class T>
HWY_INLINE void move_degree_rows(const DegreeRows<T>& shared_job) {
  const DegreeRows<T> job = shared_job;
  for (Index first = 0; first < std::ssize(job.runs) * coefficient_words<T>; first += double_lanes) {
    for (Index l = job.degrees.begin, row = 0; l < job.degrees.end; ++l, row += job.fields) {
      const SpectralWords words = locate_words(job, first, l);
      if constexpr (ToRows) {
        squares_to_rows(job, words, row, first);
      } else {
        squares_to_runs(job, words, row, first);
      }
    }
  }
}

/// With one field, an order's degrees are consecutive complex numbers, and the vectors would be nearly empty.
template <bool ToRows, class T>
void move_one_field(const DegreeRows<T>& shared_job) {
  const DegreeRows<T> job = shared_job;
  constexpr Index distance = 6;
  const auto first_of = [&](const DegreeRun& run, Index degree) {
    return job.spectral + run.offset + 2 * (degree - run.degrees.begin);
  };
  for (Index order = 0; order < std::ssize(job.runs); ++order) {
    const DegreeRun& ahead = job.runs[std::min(order + distance, std::ssize(job.runs) - 1)];
    const Range coming = ahead.degrees.intersect(job.degrees);
    for (Index l = coming.begin; l < coming.end; l += cache_line / Index{2 * sizeof(T)})
      __builtin_prefetch(first_of(ahead, l), ToRows ? 0 : 1);
    const Range degrees = job.runs[order].degrees.intersect(job.degrees);
    T* number = first_of(job.runs[order], degrees.begin);
    T* entry = job.rows + (degrees.begin - job.degrees.begin) * job.row_stride + 2 * order;
    for (Index l = degrees.begin; l < degrees.end; ++l, number += 2, entry += job.row_stride)
      std::memcpy(ToRows ? entry : number, ToRows ? number : entry, 2 * sizeof(T));
  }
}

template <class T>
void stream_row(const T* from, Index count, T* to, Index total) {
  const Index head = std::min(total, before_line(to));
  const Index tail = head + round_down(total - head, cache_line / Index{sizeof(T)});
  Index at = 0;
  for (; at < head; ++at) to[at] = at < count ? from[at] : 0;
  for (const Index end = std::min(count, tail); at < end; at += lanes<T>)
    stream(hn::IfThenElseZero(hn::FirstN(Tag<T>(), std::min(count - at, lanes<T>)), load(from + at)), to + at);
  for (; at < tail; at += lanes<T>) stream(zeros<T>(), to + at);
  for (; at < total; ++at) to[at] = at < count ? from[at] : 0;
}

template <class T>
void runs_to_rows(const DegreeRows<T>& job) {
  if (job.fields == 1) return move_one_field<true>(job);
  move_degree_rows<true>(job);
}

template <class T>
void rows_to_runs(const DegreeRows<T>& job) {
  if (job.fields == 1) return move_one_field<false>(job);
  move_degree_rows<false>(job);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
