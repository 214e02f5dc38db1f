// A matrix product with few rows. Packing b would cost more than the sums, so it is read where it lies.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// Some rows of a as [row][depth] in the summed type, with zeros up to a whole vector, and those of c.
template <class T>
struct ThinRows {
  const Accumulation<T>* a;
  Index a_stride;
  const T* b;
  Index b_stride;  ///< The one that is not 1.
  Index depth;
  Accumulation<T>* c;
  Index c_stride;
  Index columns;
  bool adds;
};

/// b's columns are contiguous, so vectors run along the sums. It takes `product_vectors` columns or fewer.
template <Index Rows, class T>
HWY_NOINLINE void sum_along_columns(const ThinRows<T>& shared) {
  using Sum = Accumulation<T>;
  const ThinRows<T> tile = shared;
  const T* columns[product_vectors];
  Vector<Sum> sums[Rows][product_vectors];
  TESSERAL_UNROLL
  for (Index j = 0; j < product_vectors; ++j) {
    columns[j] = tile.b + std::min(j, tile.columns - 1) * tile.b_stride;
    TESSERAL_UNROLL
    for (Index row = 0; row < Rows; ++row) sums[row][j] = zeros<Sum>();
  }
  const auto add = [&](Index k, Index count) HWY_ATTR {
    Vector<Sum> of_b[product_vectors];
    TESSERAL_UNROLL
    for (Index j = 0; j < product_vectors; ++j) {
      prefetch<Cache::second>(columns[j] + product_vectors * tile.b_stride + k, 1);
      of_b[j] = load_summed(columns[j] + k, count);
    }
    TESSERAL_UNROLL
    for (Index row = 0; row < Rows; ++row) {
      const Vector<Sum> of_a = load(tile.a + row * tile.a_stride + k);
      TESSERAL_UNROLL
      for (Index j = 0; j < product_vectors; ++j) sums[row][j] = hn::MulAdd(of_a, of_b[j], sums[row][j]);
    }
  };
  // The part of a vector comes first, while no sums have to be kept across its copies.
  const Index whole = tile.depth & -lanes<Sum>;
  if (whole < tile.depth) add(whole, tile.depth - whole);
  for (Index k = 0; k < whole; k += lanes<Sum>) add(k, lanes<Sum>);
  TESSERAL_UNROLL
  for (Index i = 0; i < Rows * product_vectors; ++i) {
    if (i % product_vectors >= tile.columns) continue;
    Sum& to = tile.c[i / product_vectors * tile.c_stride + i % product_vectors];
    const Sum sum = hn::GetLane(hn::SumOfLanes(Tag<Sum>(), sums[i / product_vectors][i % product_vectors]));
    to = tile.adds ? to + sum : sum;
  }
}

/// b's rows are contiguous, so vectors run along those. It takes few enough for the hardware to follow them all.
template <Index Rows, class T>
HWY_NOINLINE void sum_along_rows(const ThinRows<T>& shared) {
  using Sum = Accumulation<T>;
  const ThinRows<T> tile = shared;
  const auto add = [&](auto width, Index column, Index count) HWY_ATTR {
    constexpr Index vectors = decltype(width)::value;
    Vector<Sum> sums[Rows][vectors];
    TESSERAL_UNROLL
    for (Index i = 0; i < Rows * vectors; ++i) sums[i / vectors][i % vectors] = zeros<Sum>();
    const T* b = tile.b + column;
    for (Index k = 0; k < tile.depth; ++k, b += tile.b_stride) {
      prefetch<Cache::second>(b + tile.depth * tile.b_stride, vectors * lanes<Sum>);
      TESSERAL_UNROLL
      for (Index v = 0; v < vectors; ++v) {
        const Vector<Sum> of_b = load_summed(b + v * lanes<Sum>, count);
        TESSERAL_UNROLL
        for (Index row = 0; row < Rows; ++row)
          sums[row][v] = hn::MulAdd(splat(tile.a[row * tile.a_stride + k]), of_b, sums[row][v]);
      }
    }
    TESSERAL_UNROLL
    for (Index i = 0; i < Rows * vectors; ++i) {
      Sum* const to = tile.c + i / vectors * tile.c_stride + column + i % vectors * lanes<Sum>;
      const Vector<Sum> sum = sums[i / vectors][i % vectors];
      store_first(tile.adds ? hn::Add(load_summed(to, count), sum) : sum, Tag<Sum>(), to, count);
    }
  };
  Index column = 0;
  for (; column + product_vectors * lanes<Sum> <= tile.columns; column += product_vectors * lanes<Sum>)
    add(std::integral_constant<Index, product_vectors>(), column, lanes<Sum>);
  for (; column + lanes<Sum> <= tile.columns; column += lanes<Sum>)
    add(std::integral_constant<Index, 1>(), column, lanes<Sum>);
  if (column < tile.columns) add(std::integral_constant<Index, 1>(), column, tile.columns - column);
}

template <bool AlongColumns, Index Rows = product_rows, class T>
HWY_INLINE void sum_thin_rows(ThinRows<T> tile, Index rows) {
  for (; rows >= Rows; rows -= Rows, tile.a += Rows * tile.a_stride, tile.c += Rows * tile.c_stride) {
    if constexpr (AlongColumns) {
      sum_along_columns<Rows>(tile);
    } else {
      sum_along_rows<Rows>(tile);
    }
  }
  if constexpr (Rows > 1) {
    if (rows > 0) sum_thin_rows<AlongColumns, Rows == product_rows ? 4 : Rows - 1>(tile, rows);
  }
}

template <class T>
void multiply_thin(const ProductJob<T>& job, Accumulation<T>* work) {
  using Sum = Accumulation<T>;
  constexpr Index block_depth = 2048;
  constexpr Index rows_of_b = 16;
  static_assert(max_thin_rows * block_depth * Index{sizeof(Sum)} <= product_work_bytes);
  for_each_batch(job.inner, block_depth, [&](Range inner) HWY_ATTR {
    const Index padded = round_up(inner.size(), lanes<Sum>);
    for (Index row = 0; row < job.rows; ++row) {
      const T* const from = job.a + row * job.a_strides[0] + inner.begin * job.a_strides[1];
      Sum* const to = work + row * padded;
      store(zeros<Sum>(), to + padded - lanes<Sum>);
      if (job.a_strides[1] == 1) widen_row(from, inner.size(), to);
      for (Index k = 0; job.a_strides[1] != 1 && k < inner.size(); ++k) to[k] = from[k * job.a_strides[1]];
    }
    const T* const b = job.b + inner.begin * job.b_strides[0];
    const bool adds = job.accumulates || inner.begin > 0;
    if (job.b_strides[0] == 1) {
      for (Index column = 0; column < job.columns; column += product_vectors) {
        sum_thin_rows<true>(ThinRows<T>{work, padded, b + column * job.b_strides[1], job.b_strides[1], inner.size(),
                                        job.c + column, job.c_stride, job.columns - column, adds},
                            job.rows);
      }
      return;
    }
    for (Index k = 0; k < inner.size(); k += rows_of_b) {
      sum_thin_rows<false>(
          ThinRows<T>{work + k, padded, b + k * job.b_strides[0], job.b_strides[0],
                      std::min(rows_of_b, inner.size() - k), job.c, job.c_stride, job.columns, adds || k > 0},
          job.rows);
    }
  });
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
