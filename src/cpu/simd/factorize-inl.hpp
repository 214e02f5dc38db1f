// What making the stored tables needs of the vector units.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

inline void tabulate(const Latitudes& latitudes, const OrderTable& table, double* values, Index stride) {
  HWY_ALIGN double functions[tile_degrees * position_unit];
  for (Index begin = 0; begin < table.positions(); begin += position_unit) {
    const Index first_tile = first_tile_of(table, begin);
    TileSource<position_unit> source(latitudes, table, begin, first_tile);
    for (Index tile = first_tile; tile < table.tiles; ++tile) {
      const Index active = source.active(tile);
      source.produce(tile, active, functions);
      for (Index i = 0; i < tile_degrees; ++i)
        std::copy_n(functions + i * position_unit, active, values + (tile * tile_degrees + i) * stride + begin);
    }
  }
}

/// Sums `term(at)` over a column, a vector at a time.
template <class Term>
HWY_INLINE double sum_column(Index length, const Term& term) {
  constexpr Index chains = std::min<Index>(4, qr_length_unit / double_lanes);
  Vector<double> sums[chains];
  TESSERAL_UNROLL
  for (Vector<double>& sum : sums) sum = zeros<double>();
  for (Index at = 0; at < length; at += chains * double_lanes) {
    TESSERAL_UNROLL
    for (Index i = 0; i < chains; ++i) sums[i] = term(at + i * double_lanes, sums[i]);
  }
  TESSERAL_UNROLL
  for (Index i = 1; i < chains; ++i) sums[0] = hn::Add(sums[0], sums[i]);
  return hn::GetLane(hn::SumOfLanes(Tag<double>(), sums[0]));
}

/// By modified Gram-Schmidt. The norms are summed anew in each step, since downdating them loses the small ones.
inline Index pivoted_qr(const QrJob& given) {
  const QrJob job = given;
  for (Index i = 0; i < job.count; ++i) {
    const double* column = job.columns + i * job.length;
    job.pivots[i] = static_cast<std::int32_t>(i);
    job.norms[i] = sum_column(job.length, [&](Index at, Vector<double> sum) HWY_ATTR {
      return hn::MulAdd(load(column + at), load(column + at), sum);
    });
  }
  for (Index rank = 0; rank < job.count; ++rank) {
    Index largest = rank;
    for (Index i = rank + 1; i < job.count; ++i)
      largest = job.norms[job.pivots[i]] > job.norms[job.pivots[largest]] ? i : largest;
    std::swap(job.pivots[rank], job.pivots[largest]);
    const double square = job.norms[job.pivots[rank]];
    if (square <= job.negligible_square) return rank;
    const double* pivot = job.columns + job.pivots[rank] * job.length;
    double* row = job.triangle + rank * job.count;
    row[job.pivots[rank]] = 1;
    for (Index i = rank + 1; i < job.count; ++i) {
      const double* column = job.columns + job.pivots[i] * job.length;
      row[job.pivots[i]] =
          sum_column(job.length, [&](Index at, Vector<double> sum)
                                     HWY_ATTR { return hn::MulAdd(load(column + at), load(pivot + at), sum); }) /
          square;
    }
    // Backward, since the last columns are still in the cache.
    for (Index i = job.count - 1; i > rank; --i) {
      double* column = job.columns + job.pivots[i] * job.length;
      const Vector<double> share = splat(row[job.pivots[i]]);
      job.norms[job.pivots[i]] = sum_column(job.length, [&](Index at, Vector<double> sum) HWY_ATTR {
        const Vector<double> rest = hn::NegMulAdd(share, load(pivot + at), load(column + at));
        store(rest, column + at);
        return hn::MulAdd(rest, rest, sum);
      });
    }
  }
  return job.count;
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
