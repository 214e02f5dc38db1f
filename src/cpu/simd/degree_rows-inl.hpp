// Transposes squares of 64-bit words between the spectral buffer and rows of coefficients.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// The words that one coefficient takes.
template <class T>
constexpr Index coefficient_words = sizeof(T) / 4;

/// A vector of a row's words, and where each lies in the spectral buffer for the first field.
template <class T>
class SpectralWords {
 public:
  HWY_INLINE SpectralWords(const DegreeRows<T>& job, Index first) : degree_words_(job.fields * coefficient_words<T>) {
    TESSERAL_UNROLL
    for (Index i = 0; i < orders; ++i) {
      const Index order = first / coefficient_words<T> + i;
      const DegreeRun run = order < std::ssize(job.runs) ? job.runs[order] : DegreeRun{};
      degrees_[i] = run.degrees;
      offsets_[i] = (run.offset / 2 - run.degrees.begin) * degree_words_;
    }
  }

  /// False if m > l.
  HWY_INLINE bool exists(Index word, Index degree) const {
    return degrees_[word / coefficient_words<T>].contains(degree);
  }
  HWY_INLINE bool all_exist(Index degree) const { return exists(0, degree) && exists(double_lanes - 1, degree); }
  HWY_INLINE double* at(const DegreeRows<T>& job, Index word, Index degree) const {
    return reinterpret_cast<double*>(job.spectral) +
           (offsets_[word / coefficient_words<T>] + degree * degree_words_ + word % coefficient_words<T> * job.fields);
  }

  HWY_INLINE void fetch(const DegreeRows<T>& job) const {
    TESSERAL_UNROLL
    for (Index i = 0; i < orders; ++i) {
      const Range degrees = degrees_[i].intersect(job.degrees);
      if (!degrees.empty())
        prefetch<Cache::second>(at(job, i * coefficient_words<T>, degrees.begin), degrees.size() * degree_words_);
    }
  }

 private:
  static constexpr Index orders = double_lanes / coefficient_words<T>;

  Index degree_words_;
  Range degrees_[orders];
  Index offsets_[orders];
};

/// Each square is a vector of words in each of a vector of fields. `rows` are those of one degree, by field.
template <bool AllExist, class T>
HWY_INLINE void squares_to_rows(const DegreeRows<T>& job, const SpectralWords<T>& words, Index degree, T* const* rows,
                                Index first) {
  for (Index field = 0; field < job.fields; field += double_lanes) {
    Vector<double> square[double_lanes];
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i)
      square[i] = AllExist || words.exists(i, degree) ? load(words.at(job, i, degree) + field) : zeros<double>();
    transpose<double>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      if (field + i < job.fields) store(square[i], reinterpret_cast<double*>(rows[field + i]) + first);
    }
  }
}

template <bool AllExist, class T>
HWY_INLINE void squares_to_runs(const DegreeRows<T>& job, const SpectralWords<T>& words, Index degree, T* const* rows,
                                Index first) {
  constexpr Index distance = 2 * cache_line / 8;
  for (Index field = 0; field < job.fields; field += double_lanes) {
    Vector<double> square[double_lanes];
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      const double* source = reinterpret_cast<const double*>(rows[std::min(field + i, job.fields - 1)]) + first;
      prefetch<Cache::second>(source + distance, 1);
      square[i] = load(source);
    }
    transpose<double>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      if (!AllExist && !words.exists(i, degree)) continue;
      double* target = words.at(job, i, degree) + field;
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
    const SpectralWords<T> words(job, first);
    if (job.fetches) SpectralWords<T>(job, first + 4 * double_lanes).fetch(job);
    T* const* rows = first < job.orders_in_place * coefficient_words<T> ? job.places : job.staged;
    for (Index l = job.degrees.begin; l < job.degrees.end; ++l, rows += job.fields) {
      const auto move = [&](auto all_exist) HWY_ATTR {
        if constexpr (ToRows) {
          squares_to_rows<all_exist>(job, words, l, rows, first);
        } else {
          squares_to_runs<all_exist>(job, words, l, rows, first);
        }
      };
      if (HWY_LIKELY(words.all_exist(l))) {
        move(std::true_type());
      } else {
        move(std::false_type());
      }
    }
  }
}

/// With one field, an order's degrees are consecutive complex numbers, and the vectors would be nearly empty.
template <bool ToRows, class T>
void move_one_field(const DegreeRows<T>& shared_job) {
  const DegreeRows<T> job = shared_job;
  // The rows can all fall into one cache set, so only a few are taken together.
  constexpr Index strip = 4;
  const auto move = [](T* number, T* in_row) {
    std::memcpy(ToRows ? in_row : number, ToRows ? number : in_row, 2 * sizeof(T));
  };
  for (Index first = job.degrees.begin; first < job.degrees.end; first += strip) {
    const Range degrees = job.degrees.intersect({first, first + strip});
    const auto move_orders = [&](Range orders, T* const* of_job) {
      T* rows[strip];
      for (Index i = 0; i < strip; ++i) rows[i] = of_job[std::min(first + i, degrees.end - 1) - job.degrees.begin];
      for (Index order = orders.begin; order < orders.end; ++order) {
        const DegreeRun run = job.runs[order];
        T* number = job.spectral + (run.offset + 2 * (first - run.degrees.begin));
        if (job.fetches) __builtin_prefetch(number + 4 * strip, ToRows ? 0 : 1, 2);
        if (HWY_LIKELY(run.degrees.begin <= first && first + strip <= std::min(run.degrees.end, degrees.end))) {
          TESSERAL_UNROLL
          for (Index i = 0; i < strip; ++i) move(number + 2 * i, rows[i] + 2 * order);
          continue;
        }
        const Range held = run.degrees.intersect(degrees);
        for (Index l = held.begin; l < held.end; ++l)
          move(number + 2 * (l - first), of_job[l - job.degrees.begin] + 2 * order);
      }
    };
    const Index orders = std::min(degrees.end, std::ssize(job.runs));
    const Index in_place = std::min(job.orders_in_place, orders);
    move_orders({0, in_place}, job.places);
    if (in_place < orders) move_orders({in_place, orders}, job.staged);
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
