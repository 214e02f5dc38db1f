// The Legendre sums of one field at a time, from stored functions.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// The spare numbers keep the planes in different cache sets.
constexpr Index stored_plane = max_stored_outputs + 16;

template <bool ToDegrees, Index Vectors, class T>
HWY_INLINE void sum_strip(const Strip& strip, const T* functions, const T* terms, T* sums) {
  constexpr Index term_stride = ToDegrees ? 1 : 4;
  constexpr Index part_stride = ToDegrees ? stored_plane : 1;
  constexpr Index parts = 4 / stored_parities<T>;
  constexpr Index ahead = 16 * cache_line / Index{sizeof(T)};
  Vector<T> held[Vectors][4];
  TESSERAL_UNROLL
  for (Index i = 0; i < 4 * Vectors; ++i) held[i / 4][i % 4] = zeros<T>();
  functions += strip.offset;
  const T* end = terms + strip.terms.end * term_stride;
  for (const T* term = terms + strip.terms.begin * term_stride; term < end; term += term_stride) {
    TESSERAL_UNROLL
    for (Index first = 0; first < 4; first += parts, functions += Vectors * lanes<T>) {
      prefetch<Cache::first>(functions + ahead, 1);
      Vector<T> function[Vectors];
      TESSERAL_UNROLL
      for (Index v = 0; v < Vectors; ++v) function[v] = load(functions + v * lanes<T>);
      TESSERAL_UNROLL
      for (Index i = 0; i < parts * Vectors; ++i) {
        const Index part = first + i / Vectors;
        held[i % Vectors][part] =
            hn::MulAdd(function[i % Vectors], splat(term[part * part_stride]), held[i % Vectors][part]);
      }
    }
  }
  TESSERAL_UNROLL
  for (Index v = 0; v < Vectors; ++v) {
    const Index output = strip.first_output + v * lanes<T>;
    if constexpr (ToDegrees) {
      hn::StoreInterleaved4(held[v][0], held[v][1], held[v][2], held[v][3], Tag<T>(), sums + 4 * output);
    } else {
      TESSERAL_UNROLL
      for (Index part = 0; part < 4; ++part) store(held[v][part], sums + part * stored_plane + output);
    }
  }
}

template <bool ToDegrees, class T>
HWY_INLINE void sum_strips(const StoredSums<T>& stored, const T* terms, T* sums) {
  for (const Strip& strip : stored.strips) {
    if (strip.vectors == 2) {
      sum_strip<ToDegrees, 2>(strip, stored.values.data(), terms, sums);
    } else {
      sum_strip<ToDegrees, 1>(strip, stored.values.data(), terms, sums);
    }
  }
}

template <class T>
void stored_to_degrees(const OrderJob<T>& job, const StoredFunctions<T>& stored) {
  HWY_ALIGN T terms[4 * stored_plane];
  HWY_ALIGN T sums[4 * stored_plane];
  const SingleRings<T> rings(job, stored_plane);
  for (Index field = 0; field < job.fields; ++field) {
    rings.fold(field, terms);
    sum_strips<true>(stored.to_degrees, terms, sums);
    store_single_degrees(job, stored, field, sums);
  }
}

template <class T>
void stored_to_latitudes(const OrderJob<T>& job, const StoredFunctions<T>& stored) {
  HWY_ALIGN T terms[4 * stored_plane];
  HWY_ALIGN T sums[4 * stored_plane];
  const SingleRings<T> rings(job, stored_plane);
  for (Index field = 0; field < job.fields; ++field) {
    load_single_degrees(job, stored, field, terms);
    sum_strips<false>(stored.to_latitudes, terms, sums);
    rings.unfold(field, sums);
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
