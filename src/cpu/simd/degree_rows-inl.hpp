// Transposes squares of 64-bit words between the spectral buffer and rows of coefficients.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// The words that one coefficient takes.
template <class T>
constexpr Index coefficient_words = sizeof(T) / 4;

/// Where a word of a row lies in the spectral buffer, for the job's first field. Null if m > l.
template <class T>
HWY_INLINE double* spectral_word(const DegreeRows<T>& job, Index word, Index degree) {
  const Index order = word / coefficient_words<T>;
  if (order >= std::ssize(job.runs) || !job.runs[order].degrees.contains(degree)) return nullptr;
  const DegreeRun& run = job.runs[order];
  return reinterpret_cast<double*>(job.spectral + (run.offset + 2 * (degree - run.degrees.begin)) * job.chunk_fields +
                                   spectral_index<T>(job.fields.begin, word % coefficient_words<T>, job.chunk_fields));
}

template <bool ToRows, class T>
HWY_INLINE void move_degree_rows(const DegreeRows<T>& shared_job) {
  const DegreeRows<T> job = shared_job;
  const Index fields = job.fields.size();
  const Index words = std::ssize(job.runs) * coefficient_words<T>;
  const Index row_words = job.row_stride * Index{sizeof(T)} / 8;
  constexpr Index distance = 2 * double_lanes;
  for (Index first = 0; first < words; first += double_lanes) {
    double* rows = reinterpret_cast<double*>(job.rows) + first;
    for (Index l = job.degrees.begin; l < job.degrees.end; ++l, rows += fields * row_words) {
      Vector<double> square[double_lanes];
      if constexpr (!ToRows) {
        TESSERAL_UNROLL
        for (Index field = 0; field < double_lanes; ++field)
          square[field] = field < fields ? load(rows + field * row_words) : zeros<double>();
        transpose<double>(square);
      }
      TESSERAL_UNROLL
      for (Index i = 0; i < double_lanes; ++i) {
        if (!job.streams) __builtin_prefetch(spectral_word(job, first + i + distance, l), ToRows ? 0 : 1);
        double* word = spectral_word(job, first + i, l);
        if constexpr (ToRows) {
          square[i] = word != nullptr ? load(word) : zeros<double>();
        } else if (word != nullptr) {
          job.streams ? stream(square[i], word) : store_first(square[i], Tag<double>(), word, fields);
        }
      }
      if constexpr (ToRows) {
        transpose<double>(square);
        TESSERAL_UNROLL
        for (Index field = 0; field < double_lanes; ++field) {
          if (field < fields) store(square[field], rows + field * row_words);
        }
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
  job.chunk_fields == 1 ? move_one_field<true>(job) : move_degree_rows<true>(job);
}

template <class T>
void rows_to_runs(const DegreeRows<T>& job) {
  job.chunk_fields == 1 ? move_one_field<false>(job) : move_degree_rows<false>(job);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
