// A matrix product on the calling thread, in memory that the caller gives. An entry has `Parts` numbers: 2 if complex.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

// The tile of sums that the registers hold. A complex row takes two rows of it: the products with a's real parts, and
// those with its imaginary parts.
constexpr Index product_rows = 6;
constexpr Index product_vectors = registers == 32 ? 4 : 2;

/// Copies `count` columns of a matrix into [depth][Width], with zeros after them. All count entries.
template <Index Width, Index Parts, class T>
HWY_INLINE void pack_columns(const T* from, std::array<Index, 2> strides, Index depth, Index count,
                             T* HWY_RESTRICT to) {
  constexpr Index bytes = Parts * sizeof(T);
  if (count < Width) std::fill_n(to, depth * Width * Parts, T(0));
  if (strides[1] == 1) {
    for (Index k = 0; k < depth && count == Width; ++k)
      std::memcpy(to + k * Width * Parts, from + k * strides[0] * Parts, Width * bytes);
    for (Index k = 0; k < depth && count < Width; ++k)
      std::memcpy(to + k * Width * Parts, from + k * strides[0] * Parts, count * bytes);
    return;
  }
  if constexpr (bytes <= 8 && Width > product_rows) {
    using Word = std::conditional_t<bytes == 4, float, double>;
    if (strides[0] == 1) {
      return transpose_tile<Word>(
          {reinterpret_cast<const Word*>(from), strides[1], reinterpret_cast<Word*>(to), Width, depth, count, 0, 0});
    }
  }
  for (Index column = 0; column < count; ++column) {
    for (Index k = 0; k < depth; ++k)
      std::memcpy(to + (k * Width + column) * Parts, from + (k * strides[0] + column * strides[1]) * Parts, bytes);
  }
}

/// The part of the result that one tile gives. `stride` and `numbers` count real numbers.
template <class T>
struct ResultTile {
  T* first;
  Index stride;
  Index rows;
  Index numbers;
  bool adds;
};

/// (x + i y) b from x b and y b, or the same with either factor conjugated.
template <class T>
HWY_INLINE Vector<T> complex_sum(const ProductJob<T>& job, Vector<T> with_real, Vector<T> with_imaginary) {
  const T of_a = job.conjugates_a ? -1 : 1;
  const T of_b = job.conjugates_b ? -1 : 1;
  return hn::MulAdd(hn::Reverse2(Tag<T>(), with_imaginary), hn::OddEven(splat(of_a), splat(-of_a * of_b)),
                    hn::Mul(with_real, hn::OddEven(splat(of_b), splat(T{1}))));
}

struct PlainMultiplyAdd {
  template <class V>
  static HWY_INLINE V apply(V a, V b, V sum) {
    return hn::MulAdd(a, b, sum);
  }
};

/// `a` is [depth][Height], of which the tile takes the first rows.
template <Index Parts, Index Vectors, class T, Index Height = product_rows, class MultiplyAdd = PlainMultiplyAdd>
HWY_NOINLINE void multiply_tile(const ProductJob<T>& job, const T* a, const T* b, Index depth, const ResultTile<T>& c) {
  if constexpr (Vectors > 1) {
    if (c.numbers <= (Vectors - 1) * lanes<T>)
      return multiply_tile<Parts, Vectors - 1, T, Height, MultiplyAdd>(job, a, b, depth, c);
  }
  std::array<std::array<Vector<T>, Vectors>, product_rows> sums;
  TESSERAL_UNROLL
  for (Index i = 0; i < product_rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = zeros<T>();
  for (Index k = 0; k < depth; ++k, a += Height, b += product_vectors * lanes<T>) {
    TESSERAL_UNROLL
    for (Index row = 0; row < product_rows; ++row) {
      TESSERAL_UNROLL
      for (Index v = 0; v < Vectors; ++v)
        sums[row][v] = MultiplyAdd::apply(splat(a[row]), load(b + v * lanes<T>), sums[row][v]);
    }
  }
  const ResultTile<T> result = c;
  TESSERAL_UNROLL
  for (Index row = 0; row < product_rows / Parts; ++row) {
    if (row >= result.rows) break;
    TESSERAL_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      T* const to = result.first + row * result.stride + v * lanes<T>;
      Vector<T> sum = sums[Parts * row][v];
      if constexpr (Parts == 2) sum = complex_sum(job, sum, sums[2 * row + 1][v]);
      const Index count = v + 1 < Vectors ? lanes<T> : result.numbers - v * lanes<T>;
      if (result.adds && count < lanes<T>) {
        std::array<T, lanes<T>> earlier{};
        std::copy_n(to, count, earlier.begin());
        sum = hn::Add(load(earlier.data()), sum);
      } else if (result.adds) {
        sum = hn::Add(load(to), sum);
      }
      store_first(sum, Tag<T>(), to, count);
    }
  }
}

/// A block of b stays in the second-level cache while all rows of a pass it.
template <Index Parts, class T>
void multiply(const ProductJob<T>& job, T* work) {
  constexpr Index height = product_rows / Parts;
  constexpr Index width = product_vectors * lanes<T> / Parts;
  constexpr Index block_depth = 256;
  constexpr Index block_width = product_work_bytes / Index{Parts * sizeof(T)} / block_depth;
  std::array<T, block_depth * product_rows> strip;
  for_each_batch(job.columns, block_width, [&](Range columns) {
    for_each_batch(job.inner, block_depth, [&](Range inner) {
      const Index depth = inner.size();
      const T* b = job.b + (inner.begin * job.b_strides[0] + columns.begin * job.b_strides[1]) * Parts;
      for (Index at = 0; at < columns.size(); at += width) {
        pack_columns<width, Parts>(b + at * job.b_strides[1] * Parts, job.b_strides, depth,
                                   std::min(width, columns.size() - at), work + at * depth * Parts);
      }
      for (Index row = 0; row < job.rows; row += height) {
        const Index rows = std::min(height, job.rows - row);
        pack_columns<height, Parts>(job.a + (row * job.a_strides[0] + inner.begin * job.a_strides[1]) * Parts,
                                    {job.a_strides[1], job.a_strides[0]}, depth, rows, strip.data());
        for (Index at = 0; at < columns.size(); at += width) {
          multiply_tile<Parts, product_vectors, T>(
              job, strip.data(), work + at * depth * Parts, depth,
              {job.c + (row * job.c_stride + columns.begin + at) * Parts, job.c_stride * Parts, rows,
               std::min(width, columns.size() - at) * Parts, job.accumulates || inner.begin > 0});
        }
      }
    });
  });
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
