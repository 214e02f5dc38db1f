// The Legendre sums of one field at a time, in float64, with vectors across latitudes.
//
// Here the recurrence is a large part of the work, so it takes double steps.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

constexpr Index single_block_size = 5 * position_unit;
/// Towards the degrees, the registers hold the sums of this many steps.
constexpr Index single_steps = registers == 32 ? 6 : 2;
/// Towards the latitudes, they hold the sums of this many vectors of positions.
constexpr Index single_vectors = registers / 8;

/// One order's sweep over the degrees on a block of positions.
class SingleBlock {
 public:
  /// The block that starts at `begin`. Its part of the planes is all that it reads or writes.
  HWY_INLINE SingleBlock(const Latitudes& latitudes, const OrderTable& table, Index begin, double* planes)
      : table_(table),
        argument_(latitudes.argument.data() + begin),
        planes_(planes + begin),
        plane_stride_(single_plane(latitudes)),
        polar_(begin >= latitudes.polar_from) {
    const Index limit = polar_ ? table.positions() : std::min(table.positions(), latitudes.polar_from);
    positions_ = {begin, std::min(begin + single_block_size, limit)};
    std::fill_n(state_, 2 * round_up(positions_.size(), single_vectors * double_lanes), 0.0);
  }

  HWY_INLINE Range positions() const { return positions_; }

  /// Adds the block's part to sums[step][4].
  HWY_INLINE void sum_positions(double* sums) {
    Index tile = first_tile_of(table_, positions_.begin);
    plant(tile, positions_);
    for (; tile < table_.tiles; ++tile) {
      const Index active = std::min<Index>(table_.active[tile], positions_.end) - positions_.begin;
      for (Index step = tile * tile_steps; step < (tile + 1) * tile_steps; step += single_steps)
        run_positions(table_.double_steps + step, active, sums + 4 * step);
      if (tile + 1 < table_.tiles) plant(tile + 1, positions_);
    }
  }

  /// Sums terms[step][4] into the planes.
  HWY_INLINE void sum_degrees(const double* terms) {
    Index first_tile = 0;
    for (Index begin = positions_.begin; begin < positions_.end; begin += single_vectors * double_lanes) {
      const Range group = positions_.intersect({begin, begin + single_vectors * double_lanes});
      first_tile = first_tile_of(table_, begin, first_tile);
      for (Index tile = first_tile; tile < table_.tiles;) {
        plant(tile, group);
        const Index next = table_.active[tile] < group.end ? tile + 1 : table_.tiles;
        const Range steps{tile * tile_steps, std::min(next * tile_steps, ceil_div(table_.degrees, 2))};
        if (polar_) {
          run_degrees<true>(begin - positions_.begin, steps, terms, tile == first_tile);
        } else {
          run_degrees<false>(begin - positions_.begin, steps, terms, tile == first_tile);
        }
        tile = next;
      }
    }
  }

 private:
  /// By whole vectors, since a load of several scalar stores would have to wait for them.
  HWY_INLINE void plant(Index tile, Range among) {
    const Range starting = starting_positions(table_, tile).intersect(among);
    if (starting.empty()) return;
    const Index k = tile * tile_steps;
    const Vector<double> step = splat(table_.step[2 * k]);
    const Vector<double> shrink = splat(1 / table_.double_steps[k].size);
    const Vector<double> shrink_previous = splat(k == 0 ? 1 : 1 / table_.double_steps[k - 1].size);
    const auto* seeds = reinterpret_cast<const double*>(table_.seeds);
    for (Index first = starting.begin & -double_lanes; first < starting.end; first += double_lanes) {
      const Vector<double> position = hn::Iota(Tag<double>(), static_cast<double>(first));
      const auto starts = hn::And(hn::Ge(position, splat(static_cast<double>(starting.begin))),
                                  hn::Lt(position, splat(static_cast<double>(starting.end))));
      Vector<double> even;
      Vector<double> odd;
      hn::LoadInterleaved2(Tag<double>(), seeds + 2 * first, even, odd);
      double* const current = state_ + 2 * (first - positions_.begin);
      double* const previous = current + double_lanes;
      store(hn::IfThenElse(starts, hn::Mul(hn::Sub(hn::Mul(step, even), odd), shrink), load(current)), current);
      store(hn::IfThenElse(starts, hn::Mul(odd, shrink_previous), load(previous)), previous);
    }
  }

  template <bool Polar>
  HWY_NOINLINE void run_degrees(Index first, Range steps, const double* terms, bool starts) {
    double* state = state_ + 2 * first;
    const double* argument = argument_ + first;
    const auto place = [&, planes = planes_ + first, stride = plane_stride_](Index v, Index row) {
      return row < 2 ? state + (2 * v + row) * double_lanes : planes + (row - 2) * stride + v * double_lanes;
    };
    constexpr Index rows = 6;
    Vector<double> held[single_vectors][rows];
    TESSERAL_UNROLL
    for (Index i = 0; i < single_vectors * rows; ++i)
      held[i / rows][i % rows] = starts && i % rows >= 2 ? zeros<double>() : load(place(i / rows, i % rows));
    const DoubleStep* double_steps = table_.double_steps;
    const auto advance = [&](Index step, Index current) HWY_ATTR {
      const DoubleStep& factors = double_steps[step];
      const Vector<double> slope = splat(factors.slope);
      const Vector<double> offset = Polar ? hn::Add(splat(factors.offset), slope) : splat(factors.offset);
      TESSERAL_UNROLL
      for (Index v = 0; v < single_vectors; ++v) {
        const Vector<double> factor = hn::MulAdd(slope, load(argument + v * double_lanes), offset);
        held[v][1 - current] = hn::MulSub(factor, held[v][current], held[v][1 - current]);
      }
      TESSERAL_UNROLL
      for (Index i = 0; i < 4; ++i) {
        const Vector<double> term = splat(terms[4 * step + i]);
        TESSERAL_UNROLL
        for (auto& vector : held) vector[2 + i] = hn::MulAdd(vector[current], term, vector[2 + i]);
      }
    };
    // A tile has an even number of steps, and so have the terms.
    for (Index step = steps.begin; step < steps.end; step += 2) {
      advance(step, 0);
      advance(step + 1, 1);
    }
    TESSERAL_UNROLL
    for (Index i = 0; i < single_vectors * rows; ++i) store(held[i / rows][i % rows], place(i / rows, i % rows));
  }

  HWY_NOINLINE void run_positions(const DoubleStep* steps, Index active, double* sums) {
    double slopes[single_steps];
    double offsets[single_steps];
    Vector<double> held[4 * single_steps];
    TESSERAL_UNROLL
    for (Index k = 0; k < single_steps; ++k) {
      slopes[k] = steps[k].slope;
      offsets[k] = polar_ ? steps[k].offset + steps[k].slope : steps[k].offset;
    }
    TESSERAL_UNROLL
    for (Vector<double>& sum : held) sum = zeros<double>();

    double* state = state_;
    const double* planes = planes_;
    const Index stride = plane_stride_;
    for (const double *x = argument_, *end = x + active; x < end;
         x += double_lanes, state += 2 * double_lanes, planes += double_lanes) {
      const Vector<double> argument = load(x);
      Vector<double> current = load(state);
      Vector<double> previous = load(state + double_lanes);
      Vector<double> values[4];
      TESSERAL_UNROLL
      for (Index i = 0; i < 4; ++i) values[i] = load(planes + i * stride);
      TESSERAL_UNROLL
      for (Index k = 0; k < single_steps; ++k) {
        TESSERAL_UNROLL
        for (Index i = 0; i < 4; ++i) held[4 * k + i] = hn::MulAdd(current, values[i], held[4 * k + i]);
        const Vector<double> next =
            hn::MulSub(hn::MulAdd(splat(slopes[k]), argument, splat(offsets[k])), current, previous);
        previous = current;
        current = next;
      }
      store(current, state);
      store(previous, state + double_lanes);
    }
    add_across_lanes(held, sums);
  }

  static HWY_INLINE void add_across_lanes(Vector<double> (&held)[4 * single_steps], double* sums) {
#if HWY_TARGET == HWY_AVX2
    TESSERAL_UNROLL
    for (Index k = 0; k < single_steps; ++k) {
      const auto pairs = [&](Index i) HWY_ATTR {
        return hn::Add(hn::InterleaveLower(Tag<double>(), held[i], held[i + 1]),
                       hn::InterleaveUpper(Tag<double>(), held[i], held[i + 1]));
      };
      const Vector<double> even = pairs(4 * k);
      const Vector<double> odd = pairs(4 * k + 2);
      held[k] = hn::Add(hn::ConcatLowerUpper(Tag<double>(), odd, even), hn::ConcatUpperLower(Tag<double>(), odd, even));
    }
#else
    TESSERAL_UNROLL
    for (Index width = 2; width <= double_lanes; width *= 2) {
      TESSERAL_UNROLL
      for (Index i = 0; i < 4 * single_steps / 2; ++i) {
        if (i >= 4 * single_steps / width) break;
        held[i] = hn::Add(hn::ConcatEven(Tag<double>(), held[2 * i + 1], held[2 * i]),
                          hn::ConcatOdd(Tag<double>(), held[2 * i + 1], held[2 * i]));
      }
    }
#endif
    TESSERAL_UNROLL
    for (Index i = 0; i < 4 * single_steps / double_lanes; ++i)
      store(hn::Add(load(sums + i * double_lanes), held[i]), sums + i * double_lanes);
  }

  HWY_ALIGN double state_[2 * single_block_size];  ///< For each vector of positions, U_k and then U_(k-1).
  const OrderTable& table_;
  const double* argument_;
  double* planes_;
  Index plane_stride_;
  bool polar_;
  Range positions_;
};

template <class T>
void singles_to_degrees(const OrderJob<T>& job) {
  const OrderTable& table = job.table;
  double* sums = job.scratch.single_degrees.data();
  double* planes = job.scratch.single_planes.data();
  const SingleRings<double, T> rings(job, single_plane(job.latitudes));
  for (Index field = 0; field < job.fields; ++field) {
    rings.fold(field, planes);
    std::fill_n(sums, 2 * table.tiles * tile_degrees, 0.0);
    for (Index begin = 0; begin < table.positions();) {
      SingleBlock block(job.latitudes, table, begin, planes);
      block.sum_positions(sums);
      begin = block.positions().end;
    }
    store_single_degrees(job, field, sums);
  }
}

template <class T>
void singles_to_latitudes(const OrderJob<T>& job) {
  double* terms = job.scratch.single_degrees.data();
  double* planes = job.scratch.single_planes.data();
  const SingleRings<double, T> rings(job, single_plane(job.latitudes));
  for (Index field = 0; field < job.fields; ++field) {
    load_single_degrees(job, field, terms);
    for (Index begin = 0; begin < job.table.positions();) {
      SingleBlock block(job.latitudes, job.table, begin, planes);
      block.sum_degrees(terms);
      begin = block.positions().end;
    }
    rings.unfold(field, planes);
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
