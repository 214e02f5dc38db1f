// A matrix product in memory that the caller gives, for where BLAS may not get its own.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

// The tile of the result that the registers hold.
constexpr Index product_rows = 6;
constexpr Index product_vectors = registers == 32 ? 4 : 2;

/// Copies `count` columns of a matrix into [depth][Width], with zeros after them.
template <Index Width, class T>
HWY_INLINE void pack_columns(const T* from, std::array<Index, 2> strides, Index depth, Index count,
                             T* HWY_RESTRICT to) {
  if (count < Width) std::fill_n(to, depth * Width, T(0));
  if (strides[1] == 1 && count == Width) {
    for (Index k = 0; k < depth; ++k) std::memcpy(to + k * Width, from + k * strides[0], Width * sizeof(T));
    return;
  }
  for (Index column = 0; column < count; ++column) {
    for (Index k = 0; k < depth; ++k) to[k * Width + column] = from[k * strides[0] + column * strides[1]];
  }
}

template <class T>
HWY_NOINLINE void multiply_tile(const T* a, const T* b, Index depth, T* c, Index stride, bool adds) {
  std::array<std::array<Vector<T>, product_vectors>, product_rows> sums;
  TESSERAL_UNROLL
  for (Index i = 0; i < product_rows * product_vectors; ++i)
    sums[i / product_vectors][i % product_vectors] = zeros<T>();
  for (Index k = 0; k < depth; ++k, a += product_rows, b += product_vectors * lanes<T>) {
    TESSERAL_UNROLL
    for (Index row = 0; row < product_rows; ++row) {
      TESSERAL_UNROLL
      for (Index v = 0; v < product_vectors; ++v)
        sums[row][v] = hn::MulAdd(splat(a[row]), load(b + v * lanes<T>), sums[row][v]);
    }
  }
  TESSERAL_UNROLL
  for (Index row = 0; row < product_rows; ++row) {
    TESSERAL_UNROLL
    for (Index v = 0; v < product_vectors; ++v) {
      T* to = c + row * stride + v * lanes<T>;
      store(adds ? hn::Add(load(to), sums[row][v]) : sums[row][v], to);
    }
  }
}

/// The same for a tile that the result's edge cuts, that has gaps, or that is negated.
template <class T>
void multiply_edge(const ProductJob<T>& job, const T* a, const T* b, Index depth, T* c, bool adds, Index rows,
                   Index columns) {
  constexpr Index width = product_vectors * lanes<T>;
  std::array<T, product_rows * width> tile;
  multiply_tile(a, b, depth, tile.data(), width, false);
  const T sign = job.negates ? -1 : 1;
  for (Index row = 0; row < rows; ++row, c += job.c_strides[0]) {
    for (Index column = 0; column < columns; ++column) {
      T& entry = c[column * job.c_strides[1]];
      entry = (adds ? entry : 0) + sign * tile[row * width + column];
    }
  }
}

/// A block of b stays in the second-level cache while all rows of a pass it.
template <class T>
void multiply(const ProductJob<T>& job, T* work) {
  constexpr Index width = product_vectors * lanes<T>;
  constexpr Index block_depth = 256;
  constexpr Index block_width = product_work_bytes / Index{sizeof(T)} / block_depth;
  std::array<T, block_depth * product_rows> strip;
  for_each_batch(job.columns, block_width, [&](Range columns) {
    for_each_batch(job.inner, block_depth, [&](Range inner) {
      const Index depth = inner.size();
      const bool adds = job.accumulates || inner.begin > 0;
      const T* b = job.b + inner.begin * job.b_strides[0] + columns.begin * job.b_strides[1];
      for (Index at = 0; at < columns.size(); at += width)
        pack_columns<width>(b + at * job.b_strides[1], job.b_strides, depth, std::min(width, columns.size() - at),
                            work + at * depth);
      for (Index row = 0; row < job.rows; row += product_rows) {
        const Index rows = std::min(product_rows, job.rows - row);
        pack_columns<product_rows>(job.a + row * job.a_strides[0] + inner.begin * job.a_strides[1],
                                   {job.a_strides[1], job.a_strides[0]}, depth, rows, strip.data());
        for (Index at = 0; at < columns.size(); at += width) {
          T* c = job.c + row * job.c_strides[0] + (columns.begin + at) * job.c_strides[1];
          const Index count = std::min(width, columns.size() - at);
          if (rows == product_rows && count == width && job.c_strides[1] == 1 && !job.negates) {
            multiply_tile(strip.data(), work + at * depth, depth, c, job.c_strides[0], adds);
          } else {
            multiply_edge(job, strip.data(), work + at * depth, depth, c, adds, rows, count);
          }
        }
      }
    });
  });
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
