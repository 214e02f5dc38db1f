// The Legendre sums of one field at a time, in float64, with vectors across latitudes.
//
// Here the recurrence is a large part of the work, so it takes double steps. Only the U_k are generated, and
// E_k = (O_k + O_(k-1)) / step[2k] is applied to the coefficients. That cancellation is too costly for float32 sums.
// Each step has four sums: even real, even imaginary, odd real, odd imaginary.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

constexpr Index single_block_size = 5 * position_unit;
/// Towards the degrees, the registers hold the sums of this many steps.
constexpr Index single_steps = registers == 32 ? 6 : 2;
/// Towards the latitudes, they hold the sums of this many vectors of positions.
constexpr Index single_vectors = registers / 8;

/// One order's sweep over the degrees on a block of positions, with their four folded values.
class SingleBlock {
 public:
  /// The block that starts at `begin`.
  HWY_INLINE SingleBlock(const Latitudes& latitudes, const OrderTable& table, Index begin)
      : table_(table), argument_(latitudes.argument.data() + begin), polar_(begin >= latitudes.polar_from) {
    const Index limit = polar_ ? table.positions() : std::min(table.positions(), latitudes.polar_from);
    positions_ = {begin, std::min(begin + single_block_size, limit)};
    std::fill_n(numbers_, round_up(positions_.size(), single_vectors * double_lanes) * rows, 0.0);
  }

  HWY_INLINE Range positions() const { return positions_; }
  HWY_INLINE double& value(Index position, Index which) { return at(position, 2 + which); }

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

  /// Adds terms[step][4] to the values.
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
          run_degrees<true>(begin, steps, terms);
        } else {
          run_degrees<false>(begin, steps, terms);
        }
        tile = next;
      }
    }
  }

 private:
  // For each vector of positions: U_k, U_(k-1), and the four values.
  static constexpr Index rows = 6;

  HWY_INLINE double& at(Index position, Index row) {
    const auto local = static_cast<std::size_t>(position - positions_.begin);
    return numbers_[(local / double_lanes * rows + row) * double_lanes + local % double_lanes];
  }

  HWY_INLINE void plant(Index tile, Range among) {
    const Range starting = starting_positions(table_, tile).intersect(among);
    if (starting.empty()) return;
    const Index k = tile * tile_steps;
    const double shrink = 1 / table_.double_steps[k].size;
    const double shrink_previous = k == 0 ? 1 : 1 / table_.double_steps[k - 1].size;
    for (Index position = starting.begin; position < starting.end; ++position) {
      const Seed& seed = table_.seeds[position];
      at(position, 0) = (table_.step[2 * k] * seed.even - seed.odd) * shrink;
      at(position, 1) = seed.odd * shrink_previous;
    }
  }

  template <bool Polar>
  HWY_NOINLINE void run_degrees(Index position, Range steps, const double* terms) {
    double* numbers = &at(position, 0);
    const double* argument = argument_ + (position - positions_.begin);
    Vector<double> held[single_vectors][rows];
    TESSERAL_UNROLL
    for (Index i = 0; i < single_vectors * rows; ++i) held[i / rows][i % rows] = load(numbers + i * double_lanes);
    const DoubleStep* double_steps = table_.double_steps;
    const auto advance = [&](Index step, Index current) HWY_ATTR {
      const DoubleStep& factors = double_steps[step];
      TESSERAL_UNROLL
      for (Index i = 0; i < 4; ++i) {
        const Vector<double> term = splat(terms[4 * step + i]);
        TESSERAL_UNROLL
        for (auto& vector : held) vector[2 + i] = hn::MulAdd(vector[current], term, vector[2 + i]);
      }
      const Vector<double> slope = splat(factors.slope);
      const Vector<double> offset = Polar ? hn::Add(splat(factors.offset), slope) : splat(factors.offset);
      TESSERAL_UNROLL
      for (Index v = 0; v < single_vectors; ++v) {
        const Vector<double> factor = hn::MulAdd(slope, load(argument + v * double_lanes), offset);
        held[v][1 - current] = hn::MulSub(factor, held[v][current], held[v][1 - current]);
      }
    };
    // A tile has an even number of steps, and terms of zero past the last degree.
    for (Index step = steps.begin; step < steps.end; step += 2) {
      advance(step, 0);
      advance(step + 1, 1);
    }
    TESSERAL_UNROLL
    for (Index i = 0; i < single_vectors * rows; ++i) store(held[i / rows][i % rows], numbers + i * double_lanes);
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

    double* numbers = numbers_;
    for (const double *x = argument_, *end = x + active; x < end; x += double_lanes, numbers += rows * double_lanes) {
      const Vector<double> argument = load(x);
      Vector<double> current = load(numbers);
      Vector<double> previous = load(numbers + double_lanes);
      Vector<double> values[4];
      TESSERAL_UNROLL
      for (Index i = 0; i < 4; ++i) values[i] = load(numbers + (2 + i) * double_lanes);
      TESSERAL_UNROLL
      for (Index k = 0; k < single_steps; ++k) {
        TESSERAL_UNROLL
        for (Index i = 0; i < 4; ++i) held[4 * k + i] = hn::MulAdd(current, values[i], held[4 * k + i]);
        const Vector<double> next =
            hn::MulSub(hn::MulAdd(splat(slopes[k]), argument, splat(offsets[k])), current, previous);
        previous = current;
        current = next;
      }
      store(current, numbers);
      store(previous, numbers + double_lanes);
    }
    add_across_lanes(held, sums);
  }

  static HWY_INLINE void add_across_lanes(Vector<double> (&held)[4 * single_steps], double* sums) {
    TESSERAL_UNROLL
    for (Index width = 2; width <= double_lanes; width *= 2) {
      TESSERAL_UNROLL
      for (Index i = 0; i < 4 * single_steps / 2; ++i) {
        if (i >= 4 * single_steps / width) break;
        held[i] = hn::Add(hn::ConcatEven(Tag<double>(), held[2 * i + 1], held[2 * i]),
                          hn::ConcatOdd(Tag<double>(), held[2 * i + 1], held[2 * i]));
      }
    }
    TESSERAL_UNROLL
    for (Index i = 0; i < 4 * single_steps / double_lanes; ++i)
      store(hn::Add(load(sums + i * double_lanes), held[i]), sums + i * double_lanes);
  }

  HWY_ALIGN double numbers_[rows * single_block_size];
  const OrderTable& table_;
  const double* argument_;
  bool polar_;
  Range positions_;
};

/// From sums against the U_k to sums against the E_k and O_k.
HWY_INLINE void split_double_steps(const OrderTable& table, double* sums) {
  double below[2] = {0, 0};
  for (Index k = 0; 2 * k < table.degrees; ++k, sums += 4) {
    const double inverse = 1 / table.step[2 * k];
    for (Index part = 0; part < 2; ++part) {
      const double here = sums[part] * table.double_steps[k].size;
      sums[part] = (here + below[part]) * inverse;
      sums[2 + part] *= table.double_steps[k].size;
      below[part] = here;
    }
  }
}

/// The transpose of split_double_steps().
HWY_INLINE void join_double_steps(const OrderTable& table, double* sums) {
  double above[2] = {0, 0};
  for (Index k = (table.degrees - 1) / 2; k >= 0; --k) {
    const double inverse = 1 / table.step[2 * k];
    for (Index part = 0; part < 2; ++part) {
      const double here = sums[4 * k + part] * inverse;
      sums[4 * k + part] = (here + above[part]) * table.double_steps[k].size;
      sums[4 * k + 2 + part] *= table.double_steps[k].size;
      above[part] = here;
    }
  }
}

template <class T>
void singles_to_degrees(const OrderJob<T>& job) {
  const OrderTable& table = job.table;
  double* sums = job.scratch.singles.data();
  T nothing[max_chunk_fields] = {};
  locate_rings(job, nothing);
  for (Index field = 0; field < job.fields; ++field) {
    std::fill_n(sums, 2 * table.tiles * tile_degrees, 0.0);
    for (Index begin = 0; begin < table.positions();) {
      SingleBlock block(job.latitudes, table, begin);
      for (Index at = begin; at < block.positions().end; ++at) {
        const RingAddress<T> north = job.scratch.north[at];
        const RingAddress<T> south = job.scratch.south[at];
        const double values[4] = {north.real[field], north.imaginary[field], south.real[field], south.imaginary[field]};
        for (Index part = 0; part < 2; ++part) {
          block.value(at, part) = (values[part] + values[2 + part]) * job.even_weights[at];
          block.value(at, 2 + part) = (values[part] - values[2 + part]) * job.odd_weights[at];
        }
      }
      block.sum_positions(sums);
      begin = block.positions().end;
    }
    split_double_steps(table, sums);
    for_each_degree(job, [&](Index i, double factor, T* numbers) HWY_ATTR {
      for (Index part = 0; part < 2; ++part)
        numbers[spectral_index<T>(field, part, job.spectral_stride)] = static_cast<T>(sums[2 * i + part] * factor);
    });
  }
}

template <class T>
void singles_to_latitudes(const OrderJob<T>& job) {
  const OrderTable& table = job.table;
  double* sums = job.scratch.singles.data();
  T discarded[max_chunk_fields];
  locate_rings(job, discarded);
  for (Index field = 0; field < job.fields; ++field) {
    std::fill(sums + 2 * table.degrees, sums + 2 * table.tiles * tile_degrees, 0.0);
    for_each_degree(job, [&](Index i, double factor, const T* numbers) HWY_ATTR {
      for (Index part = 0; part < 2; ++part)
        sums[2 * i + part] = numbers[spectral_index<T>(field, part, job.spectral_stride)] * factor;
    });
    join_double_steps(table, sums);
    for (Index begin = 0; begin < table.positions();) {
      SingleBlock block(job.latitudes, table, begin);
      block.sum_degrees(sums);
      for (Index at = begin; at < block.positions().end; ++at) {
        const RingAddress<T> north = job.scratch.north[at];
        const RingAddress<T> south = job.scratch.south[at];
        for (Index part = 0; part < 2; ++part) {
          const double even = block.value(at, part) * job.even_weights[at];
          const double odd = block.value(at, 2 + part) * job.odd_weights[at];
          (part == 0 ? north.real : north.imaginary)[field] = static_cast<T>(even + odd);
          (part == 0 ? south.real : south.imaginary)[field] = static_cast<T>(even - odd);
        }
      }
      begin = block.positions().end;
    }
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
