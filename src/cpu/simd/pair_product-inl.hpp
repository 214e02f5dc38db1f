// A bfloat16 matrix product for the processors that multiply two neighbouring terms in each float lane.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

/// Highway has no target with this instruction, which takes subnormal numbers for 0.
struct PairMultiplyAdd {
  static HWY_INLINE Vector<float> apply(Vector<float> a, Vector<float> b, Vector<float> sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

/// Copies `count` columns of a matrix into [depth / 2][Width] pairs of terms, with zeros after them. One stride is 1.
template <Index Width>
HWY_NOINLINE void pack_pairs(const BFloat16* matrix, std::array<Index, 2> strides, Index depth, Index count,
                             float* to) {
  constexpr Index side = lanes<float>;
  const auto* const from = reinterpret_cast<const std::uint16_t*>(matrix);
  const auto load_first = [](auto tag, const std::uint16_t* at, Index wanted) HWY_ATTR {
    return hn::MaskedLoad(hn::FirstN(tag, std::clamp<Index>(wanted, 0, 2 * side)), tag, at);
  };
  for (Index k = 0; strides[0] != 1 && k < depth; k += 2) {
    TESSERAL_UNROLL
    for (Index column = 0; column < Width; column += side) {
      const auto term = [&](Index row) HWY_ATTR {
        return hn::PromoteTo(Tag<std::uint32_t>(),
                             load_first(hn::Half<Tag<std::uint16_t>>(), from + row * strides[0] + column,
                                        row < depth ? count - column : 0));
      };
      store(hn::BitCast(Tag<float>(), hn::Or(term(k), hn::ShiftLeft<16>(term(k + 1)))), to + k / 2 * Width + column);
    }
  }
  for (Index column = 0; strides[0] == 1 && column < Width; column += side) {
    for (Index k = 0; k < depth; k += 2 * side) {
      Vector<float> square[side];
      TESSERAL_UNROLL
      for (Index i = 0; i < side; ++i) {
        square[i] = hn::BitCast(Tag<float>(), load_first(Tag<std::uint16_t>(), from + (column + i) * strides[1] + k,
                                                         column + i < count ? depth - k : 0));
      }
      transpose<float>(square);
      TESSERAL_UNROLL
      for (Index i = 0; i < side; ++i) store(square[i], to + (k / 2 + i) * Width + column);
    }
  }
}

/// As multiply(), with a pair of terms in place of a number.
inline void multiply_pairs(const ProductJob<BFloat16>& job, float* work) {
  constexpr Index height = 3 * lanes<float>;
  constexpr Index width = product_vectors * lanes<float>;
  constexpr Index block_pairs = 224;
  constexpr Index block_width = 512;
  static_assert((block_width + height) * block_pairs * Index{sizeof(float)} <= product_work_bytes);
  float* const strips = work + block_width * block_pairs;
  const Index block_depth = round_up(ceil_div(job.inner, ceil_div(job.inner, 2 * block_pairs)), 2 * lanes<float>);
  for_each_batch(job.columns, block_width, [&](Range columns) HWY_ATTR {
    for_each_batch(job.inner, block_depth, [&](Range inner) HWY_ATTR {
      const Index panel = round_up(ceil_div(inner.size(), 2), lanes<float>);
      for (Index at = 0; at < columns.size(); at += width) {
        pack_pairs<width>(job.b + inner.begin * job.b_strides[0] + (columns.begin + at) * job.b_strides[1],
                          job.b_strides, inner.size(), columns.size() - at, work + at * panel);
      }
      for (Index row = 0; row < job.rows; row += product_rows) {
        if (row % height == 0) {
          pack_pairs<height>(job.a + row * job.a_strides[0] + inner.begin * job.a_strides[1],
                             {job.a_strides[1], job.a_strides[0]}, inner.size(), job.rows - row, strips);
        }
        for (Index at = 0; at < columns.size(); at += width) {
          multiply_tile<1, product_vectors, float, height, PairMultiplyAdd>(
              {}, strips + row % height, work + at * panel, ceil_div(inner.size(), 2),
              {job.c + row * job.c_stride + columns.begin + at, job.c_stride, std::min(product_rows, job.rows - row),
               std::min(width, columns.size() - at), job.accumulates || inner.begin > 0});
        }
      }
    });
  });
}

inline bool can_multiply_pairs() { return __builtin_cpu_supports("avx512bf16") != 0; }

#else

constexpr std::nullptr_t multiply_pairs = nullptr;
inline bool can_multiply_pairs() { return false; }

#endif

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
