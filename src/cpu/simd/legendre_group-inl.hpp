// The Legendre sums of an OrderGroup, in float64. A strip of positions stays in the registers while the steps pass.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// Each takes six registers. The portable build has NEON's shape, a strip longer than a vector, so that tests reach it.
constexpr Index strip_positions = HWY_TARGET == HWY_AVX2 ? 2 : 4;

/// One strip's way through some tiles.
template <bool ToDegrees, bool Polar>
class GroupStrip {
 public:
  HWY_INLINE GroupStrip(const OrderGroup& group, const GroupWork& work, const double* arguments, Index first)
      : group_(group), work_(work), arguments_(arguments + first), first_(first) {}

  HWY_INLINE void run(Range tiles, Range starting) {
    const bool is_first = tiles.begin <= starting.begin;
    TESSERAL_UNROLL
    for (Index p = 0; p < strip_positions; ++p) {
      TESSERAL_UNROLL
      for (Index i = 0; i < 2; ++i) functions_[p][i] = is_first ? zeros<double>() : load(function_at(p, i));
      TESSERAL_UNROLL
      for (Index i = 0; i < 4; ++i) rings_[p][i] = is_first && !ToDegrees ? zeros<double>() : load(ring_at(p, i));
    }
    for (Index tile = std::max(tiles.begin, starting.begin); tile < tiles.end;) {
      if (tile < starting.end) plant(tile);
      const Index next = tile + 1 < starting.end ? tile + 1 : tiles.end;
      const double* recurrence = &group_.recurrence[tile * tile_steps * recurrence_size];
      double* terms = work_.degrees + tile * tile_steps * step_size<double>;
      const double* const end = work_.degrees + std::min(next * tile_steps, group_.steps) * step_size<double>;
      do {
        advance<0>(recurrence, terms);
        advance<1>(recurrence + recurrence_size, terms + step_size<double>);
        recurrence += 2 * recurrence_size;
        terms += 2 * step_size<double>;
      } while (terms < end);
      tile = next;
    }
    TESSERAL_UNROLL
    for (Index p = 0; p < strip_positions; ++p) {
      TESSERAL_UNROLL
      for (Index i = 0; i < 2; ++i) {
        if (tiles.end < group_.tiles) store(functions_[p][i], function_at(p, i));
      }
      TESSERAL_UNROLL
      for (Index i = 0; i < (ToDegrees ? 0 : 4); ++i) store(rings_[p][i], ring_at(p, i));
    }
  }

 private:
  static constexpr Index recurrence_size = OrderGroup::recurrence_rows * double_lanes;

  HWY_INLINE double* function_at(Index p, Index i) const {
    return work_.states + (2 * (first_ + p) + i) * double_lanes;
  }
  HWY_INLINE double* ring_at(Index p, Index i) const { return work_.rings + (4 * (first_ + p) + i) * double_lanes; }

  /// A lane is 0 on a position until that one's first tile.
  HWY_INLINE void plant(Index tile) {
    const double* const start = &group_.starts[tile * OrderGroup::start_rows * double_lanes];
    const auto row = [&](OrderGroup::Start which) HWY_ATTR { return load(start + which * double_lanes); };
    const Vector<double> begin =
        tile == 0 ? zeros<double>() : load(start + (Index{OrderGroup::end} - OrderGroup::start_rows) * double_lanes);
    Vector<double> position = splat(static_cast<double>(first_));
    TESSERAL_UNROLL
    for (Index p = 0; p < strip_positions; ++p, position = hn::Add(position, splat(1.0))) {
      const auto starts = hn::And(hn::Ge(position, begin), hn::Lt(position, row(OrderGroup::end)));
      const double* const seed = work_.seeds + 2 * (first_ + p) * double_lanes;
      const Vector<double> odd = load(seed + double_lanes);
      functions_[p][0] =
          hn::IfThenElse(starts, hn::Mul(hn::MulSub(row(OrderGroup::step), load(seed), odd), row(OrderGroup::shrink)),
                         functions_[p][0]);
      functions_[p][1] = hn::IfThenElse(starts, hn::Mul(odd, row(OrderGroup::shrink_previous)), functions_[p][1]);
    }
  }

  /// U_k and U_(k-1) change places at each step.
  template <Index Current>
  HWY_INLINE void advance(const double* recurrence, double* terms) {
    const Vector<double> slope = load(recurrence + OrderGroup::slope * double_lanes);
    Vector<double> offset = load(recurrence + OrderGroup::offset * double_lanes);
    if constexpr (Polar) offset = hn::Add(offset, slope);
    TESSERAL_UNROLL
    for (Index p = 0; p < strip_positions; ++p) {
      functions_[p][1 - Current] = hn::MulSub(hn::MulAdd(splat(arguments_[p]), slope, offset), functions_[p][Current],
                                              functions_[p][1 - Current]);
    }
    TESSERAL_UNROLL
    for (Index i = 0; i < 4; ++i) {
      Vector<double> term = load(terms + i * double_lanes);
      TESSERAL_UNROLL
      for (Index p = 0; p < strip_positions; ++p) {
        if constexpr (ToDegrees) {
          term = hn::MulAdd(functions_[p][Current], rings_[p][i], term);
        } else {
          rings_[p][i] = hn::MulAdd(functions_[p][Current], term, rings_[p][i]);
        }
      }
      if constexpr (ToDegrees) store(term, terms + i * double_lanes);
    }
    // Without it, the compiler keeps the arguments in registers, and spills what changes.
    HWY_FENCE;
  }

  const OrderGroup& group_;
  const GroupWork& work_;
  const double* arguments_;
  Index first_;
  Vector<double> functions_[strip_positions][2];
  Vector<double> rings_[strip_positions][4];
};

/// The tiles go in spans whose terms stay in the first-level cache.
template <bool ToDegrees>
HWY_NOINLINE void sum_strips_of(const OrderGroup& group, const Latitudes& latitudes, const GroupWork& shared_work) {
  const GroupWork work = shared_work;
  constexpr Index span_tiles = (Index{24} << 10) / (tile_steps * 6 * sizeof(Vector<double>));
  const Index spans = ceil_div(group.tiles, span_tiles);
  for (Index span = 0; span < spans; ++span) {
    const Range tiles = spans == 1 ? Range{0, group.tiles} : Range{0, group.tiles}.share(span, spans);
    for (Index first = 0; first < group.positions; first += strip_positions) {
      const Range starting = group.starting_tiles[first / strip_positions];
      if (starting.begin >= tiles.end) break;
      if (first < latitudes.polar_from) {
        GroupStrip<ToDegrees, false>(group, work, latitudes.argument.data(), first).run(tiles, starting);
      } else {
        GroupStrip<ToDegrees, true>(group, work, latitudes.argument.data(), first).run(tiles, starting);
      }
    }
  }
}

template <class T>
HWY_INLINE void gather_seeds(const GroupJob<T>& job) {
  const double* seeds[double_lanes];
  Index ends[double_lanes];
  for (Index lane = 0; lane < double_lanes; ++lane) {
    const OrderTable& table = *job.lanes[lane < std::ssize(job.lanes) ? lane : 0].table;
    seeds[lane] = reinterpret_cast<const double*>(table.seeds);
    ends[lane] = 2 * table.positions();
  }
  double* const to = job.work.seeds;
  for (Index at = 0, end = 2 * job.group.positions; at < end; at += double_lanes) {
    Vector<double> square[double_lanes];
    TESSERAL_UNROLL
    for (Index lane = 0; lane < double_lanes; ++lane) square[lane] = load(seeds[lane] + std::min(at, ends[lane]));
    transpose<double>(square);
    TESSERAL_UNROLL
    for (Index i = 0; i < double_lanes; ++i) store(square[i], to + (at + i) * double_lanes);
  }
}

/// Between the sums against the U_k and those of both parities. One direction is the other's transpose.
template <bool ToDegrees>
HWY_INLINE void couple_steps(const OrderGroup& group, double* sums) {
  const double* const all_factors = group.factors.data();
  ComplexVector<double> before{zeros<double>(), zeros<double>()};
  for (Index i = 0, steps = group.steps; i < steps; ++i) {
    const Index k = ToDegrees ? i : steps - 1 - i;
    const double* const factors = all_factors + k * OrderGroup::factor_rows * double_lanes;
    const auto times = [&](ComplexVector<double> value, OrderGroup::Factor which)
                           HWY_ATTR { return RingWords<double>::weigh(value, load(factors + which * double_lanes)); };
    const ComplexVector<double> here =
        times(ComplexVector<double>::at(sums, 2 * k), ToDegrees ? OrderGroup::size : OrderGroup::to_even);
    times(here + before, ToDegrees ? OrderGroup::to_even : OrderGroup::size).put(sums, 2 * k);
    times(ComplexVector<double>::at(sums, 2 * k + 1), OrderGroup::size).put(sums, 2 * k + 1);
    before = here;
  }
}

template <class T>
void group_to_degrees(const GroupJob<T>& job) {
  double* const sums = job.work.degrees;
  gather_seeds(job);
  fold_lanes(job);
  for (Index i = 0, end = 4 * job.group.steps; i < end; ++i) store(zeros<double>(), sums + i * double_lanes);
  sum_strips_of<true>(job.group, job.latitudes, job.work);
  couple_steps<true>(job.group, sums);
  move_lane_degrees<true>(job);
}

template <class T>
void group_to_latitudes(const GroupJob<T>& job) {
  gather_seeds(job);
  move_lane_degrees<false>(job);
  couple_steps<false>(job.group, job.work.degrees);
  sum_strips_of<false>(job.group, job.latitudes, job.work);
  unfold_lanes(job);
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
