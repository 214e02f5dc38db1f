// The two ends of an OrderGroup's sums: squares are transposed between each order's own rows and the lanes.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// Stores the first `count` numbers in the precision T.
template <class T>
HWY_INLINE void store_narrowed(Vector<double> value, T* to, Index count) {
  const hn::Rebind<T, Tag<double>> tag;
  if constexpr (std::is_same_v<T, double>) {
    store_first(value, tag, to, count);
  } else {
    store_first(hn::DemoteTo(tag, value), tag, to, count);
  }
}

/// Reverses the first `count` lanes. The others stay among themselves.
HWY_INLINE Vector<double> reverse_first(Vector<double> value, Index count) {
  const Tag<std::int64_t> tag;
  const auto from = hn::And(hn::Sub(hn::Set(tag, count - 1), hn::Iota(tag, 0)), hn::Set(tag, double_lanes - 1));
  return hn::TableLookupLanes(value, hn::IndicesFromVec(Tag<double>(), from));
}

/// Calls `visit(number, in_row)` for one field's rings in the Fourier buffer, and their places in a row of their own.
template <class T, class Visit>
HWY_INLINE void for_each_ring_number(std::span<const FourierRow> rows, T* fourier, Index stride, T* real,
                                     Index to_imaginary, const Visit& visit) {
  for (const FourierRow& row : rows) {
    T* number = fourier + row.offset * stride;
    const Index plane = row.plane * stride;
    T* const in_row = real + (row.rings.begin - rows.front().rings.begin);
#pragma GCC unroll 2
    for (Index i = 0, count = row.rings.size(); i < count; ++i, number += stride) {
      visit(number[0], in_row[i]);
      visit(number[plane], in_row[to_imaginary + i]);
    }
  }
}

/// Each lane's rings as a row of real parts and one of imaginary parts: where they lie, or else in scratch space.
template <class T>
struct LaneRows {
  HWY_INLINE explicit LaneRows(const GroupJob<T>& job) : has_equator(job.latitudes.rings % 2) {
    for (Index lane = 0; lane < double_lanes; ++lane) {
      const LaneSum<T>& sum = job.lanes[lane < std::ssize(job.lanes) ? lane : 0];
      positions[lane] = lane < std::ssize(job.lanes) ? sum.table->positions() : 0;
      fewest = std::min(fewest, positions[lane]);
      const bool stays = is_in_place(job, sum);
      middle[lane] = (stays ? sum.fourier + sum.rows.front().offset : job.rows_of(lane)) + positions[lane];
      to_imaginary[lane] = stays ? sum.rows.front().plane : 2 * positions[lane];
      weights[0][lane] = sum.even_weights;
      weights[1][lane] = sum.odd_weights;
    }
  }

  static HWY_INLINE bool is_in_place(const GroupJob<T>& job, const LaneSum<T>& sum) {
    return job.fourier_stride == 1 && sum.rows.size() == 1;
  }

  template <class Visit>
  HWY_INLINE void for_each_copied(const GroupJob<T>& job, const Visit& visit) const {
    for (Index lane = 0; lane < std::ssize(job.lanes); ++lane) {
      const LaneSum<T>& sum = job.lanes[lane];
      if (!is_in_place(job, sum))
        for_each_ring_number(sum.rows, sum.fourier, job.fourier_stride, job.rows_of(lane), to_imaginary[lane], visit);
    }
  }

  /// Calls `visit(is_whole, at, part)` for each vector of positions. In a whole one, every lane has all its rings.
  template <class Visit>
  HWY_INLINE void for_each_square(Index end, const Visit& visit) const {
    for (Index at = 0; at < end; at += double_lanes) {
      for (Index part = 0; part < 2; ++part) {
        if (at + double_lanes <= fewest) {
          visit(std::true_type(), at, part);
        } else {
          visit(std::false_type(), at, part);
        }
      }
    }
  }

  Index has_equator;
  Index fewest = std::numeric_limits<Index>::max();
  Index positions[double_lanes];
  T* middle[double_lanes];  ///< After the northern rings and the equator.
  Index to_imaginary[double_lanes];
  const double* weights[2][double_lanes];
};

template <class T>
HWY_NOINLINE void fold_lanes(const GroupJob<T>& job) {
  const LaneRows<T> rows(job);
  double* const rings = job.work.rings;
  rows.for_each_copied(job, [](const T& number, T& in_row) { in_row = number; });
  rows.for_each_square(job.group.positions, [&](auto is_whole, Index at, Index part) HWY_ATTR {
    Vector<double> squares[2][double_lanes];
    TESSERAL_UNROLL
    for (Index lane = 0; lane < double_lanes; ++lane) {
      const Index count = is_whole ? double_lanes : std::clamp<Index>(rows.positions[lane] - at, 0, double_lanes);
      const T* const middle = rows.middle[lane] + part * rows.to_imaginary[lane];
      Vector<double> north = load_widened(middle - at - count, count);
      north = is_whole ? hn::Reverse(Tag<double>(), north) : reverse_first(north, count);
      const Vector<double> south = load_widened(middle - rows.has_equator + at, count);
      squares[0][lane] = hn::Mul(hn::Add(north, south), load(rows.weights[0][lane] + at));
      squares[1][lane] = hn::Mul(hn::Sub(north, south), load(rows.weights[1][lane] + at));
    }
    TESSERAL_UNROLL
    for (Index parity = 0; parity < 2; ++parity) {
      transpose<double>(squares[parity]);
      TESSERAL_UNROLL
      for (Index i = 0; i < double_lanes; ++i)
        store(squares[parity][i], rings + (4 * (at + i) + 2 * parity + part) * double_lanes);
    }
  });
  // The equator was taken as its own mirror image.
  if (rows.has_equator) (ComplexVector<double>::at(rings, 0) * 0.5).put(rings, 0);
}

template <class T>
HWY_NOINLINE void unfold_lanes(const GroupJob<T>& job) {
  const LaneRows<T> rows(job);
  const double* const rings = job.work.rings;
  rows.for_each_square(job.group.positions, [&](auto is_whole, Index at, Index part) HWY_ATTR {
    Vector<double> squares[2][double_lanes];
    TESSERAL_UNROLL
    for (Index parity = 0; parity < 2; ++parity) {
      TESSERAL_UNROLL
      for (Index i = 0; i < double_lanes; ++i)
        squares[parity][i] = load(rings + (4 * (at + i) + 2 * parity + part) * double_lanes);
      transpose<double>(squares[parity]);
    }
    TESSERAL_UNROLL
    for (Index lane = 0; lane < double_lanes; ++lane) {
      const Index count = is_whole ? double_lanes : std::min(rows.positions[lane] - at, double_lanes);
      if (count <= 0) continue;
      T* const middle = rows.middle[lane] + part * rows.to_imaginary[lane];
      const Vector<double> same = hn::Mul(squares[0][lane], load(rows.weights[0][lane] + at));
      const Vector<double> opposite = hn::Mul(squares[1][lane], load(rows.weights[1][lane] + at));
      const Vector<double> north = hn::Add(same, opposite);
      store_narrowed(hn::Sub(same, opposite), middle - rows.has_equator + at, count);
      store_narrowed(is_whole ? hn::Reverse(Tag<double>(), north) : reverse_first(north, count), middle - at - count,
                     count);
    }
  });
  rows.for_each_copied(job, [](T& number, const T& in_row) { number = in_row; });
}

/// Between the lanes' coefficients in the spectral buffer and the work's, with the scaling.
template <bool Stores, class T>
HWY_NOINLINE void move_lane_degrees(const GroupJob<T>& job) {
  const Index stride = job.spectral_stride;
  const auto is_in_place = [&](const LaneSum<T>& sum) { return stride == 1 && sum.runs.size() == 1; };
  const auto copy_others = [&] {
    const Index imaginary = spectral_index<T>(0, 1, stride);
    for (Index lane = 0; lane < std::ssize(job.lanes); ++lane) {
      const LaneSum<T>& sum = job.lanes[lane];
      for (const DegreeRun& run : sum.runs.first(is_in_place(sum) ? 0 : sum.runs.size())) {
        T* number = sum.spectral + run.offset * stride;
        T* in_row = job.rows_of(lane) + 2 * (run.degrees.begin - sum.table->order);
        for (const T* const end = in_row + 2 * run.degrees.size(); in_row < end; in_row += 2, number += 2 * stride) {
          (Stores ? number[0] : in_row[0]) = Stores ? in_row[0] : number[0];
          (Stores ? number[imaginary] : in_row[1]) = Stores ? in_row[1] : number[imaginary];
        }
      }
    }
  };
  T* rows[double_lanes];
  const double* scales[double_lanes];
  const double* factors[double_lanes];
  double order_factors[double_lanes];
  Index counts[double_lanes];
  Index fewest = std::numeric_limits<Index>::max();
  for (Index lane = 0; lane < double_lanes; ++lane) {
    const LaneSum<T>& sum = job.lanes[lane < std::ssize(job.lanes) ? lane : 0];
    rows[lane] = is_in_place(sum) ? sum.spectral + sum.runs.front().offset : job.rows_of(lane);
    scales[lane] = sum.table->scale;
    factors[lane] = job.degree_factors + sum.table->order;
    order_factors[lane] = sum.order_factor;
    counts[lane] = lane < std::ssize(job.lanes) ? 2 * sum.table->degrees : 0;
    fewest = std::min(fewest, counts[lane]);
  }
  double* const terms = job.work.degrees;
  const auto twice = hn::IndicesFromVec(Tag<double>(), hn::ShiftRight<1>(hn::Iota(Tag<std::uint64_t>(), 0)));
  const auto move = [&](auto is_whole, Index at) HWY_ATTR {
    const auto count_of = [&](Index lane) { return is_whole ? double_lanes : counts[lane] - at; };
    const auto scaled = [&](Vector<double> value, Index lane) HWY_ATTR {
      const auto load_half = [&](const double* from) HWY_ATTR {
        if (count_of(lane) < double_lanes) return load_widened(from + at / 2, count_of(lane) / 2);
        return hn::ZeroExtendVector(Tag<double>(), hn::LoadU(hn::Half<Tag<double>>(), from + at / 2));
      };
      const Vector<double> by_degree =
          hn::Mul(hn::Mul(load_half(scales[lane]), load_half(factors[lane])), splat(order_factors[lane]));
      return hn::Mul(value, hn::TableLookupLanes(by_degree, twice));
    };
    Vector<double> square[double_lanes];
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      if constexpr (Stores) {
        square[i] = load(terms + (at + i) * double_lanes);
      } else {
        square[i] = count_of(i) > 0 ? scaled(load_widened(rows[i] + at, count_of(i)), i) : zeros<double>();
      }
    }
    transpose<double>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) {
      if constexpr (Stores) {
        if (count_of(i) > 0) store_narrowed(scaled(square[i], i), rows[i] + at, count_of(i));
      } else {
        store(square[i], terms + (at + i) * double_lanes);
      }
    }
  };
  if (!Stores) copy_others();
  Index at = 0;
  for (; at + double_lanes <= fewest; at += double_lanes) move(std::true_type(), at);
  for (const Index end = 4 * job.group.steps; at < end; at += double_lanes) move(std::false_type(), at);
  if (Stores) copy_others();
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
