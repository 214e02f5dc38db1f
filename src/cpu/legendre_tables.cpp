#include "cpu/legendre_tables.hpp"

#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"
#include "math/legendre.hpp"
#include "math/polar_cutoff.hpp"

namespace tesseral::cpu {
namespace {

void fill_active(const OrderTable& table, const PolarCutoff& cutoff, Index pairs, Index first_kept) {
  Index first = pairs;
  for (Index tile = 0; tile + 1 < table.tiles; ++tile) {
    first = cutoff.first_pair(table.order + (tile + 1) * tile_degrees - 1, table.order, first);
    table.active[tile] = static_cast<std::int32_t>(pairs - std::max(first, first_kept));
  }
  table.active[table.tiles - 1] = static_cast<std::int32_t>(pairs - first_kept);
}

}  // namespace

// Eliminating E gives O_(k+1) = (step[2k+2] step[2k+1] x^2 - r - 1) O_k - r O_(k-1), with r = step[2k+2] / step[2k].
// Each O_k is kept divided by a `size`, chosen so that the last term's factor becomes 1.
void find_double_steps(const OrderTable& table, std::vector<DoubleStep>& steps) {
  steps.resize(ceil_div(table.degrees, 2));
  const double* step = table.step;
  double previous = 1;
  double size = 1;
  for (Index k = 0; k + 1 < std::ssize(steps); ++k, step += 2) {
    const double ratio = step[2] / step[0];
    const double next = ratio * previous;
    const double shrink = size / next;
    steps[k] = {step[2] * step[1] * shrink, -(ratio + 1) * shrink, size, 1 / step[0]};
    previous = size;
    size = next;
  }
  steps.back() = {0, 0, size, 1 / step[0]};
}

Latitudes::Latitudes(const std::vector<RingPair>& pairs, Index rings, DType dtype)
    : rings(rings), positions(std::ssize(pairs)), argument(round_up(positions, 2 * position_unit)) {
  const bool shows = dtype == DType::f64 && positions >= 2 * position_unit;
  polar_from = shows ? round_down(2 * positions / 3, position_unit) : argument.size();
  for (Index position = 0; position < positions; ++position) {
    const RingPair& pair = pairs[pair_at(position, positions)];
    argument[position] = static_cast<double>(position < polar_from ? pair.cos * pair.cos : -pair.sin * pair.sin);
  }
}

LegendreTables::LegendreTables(const std::vector<RingPair>& pairs, Index rings, Index truncation,
                               std::span<const KeptOrder> orders, DType dtype, const Kernels& kernels, int threads)
    : latitudes_(pairs, rings, dtype), tables_(orders.size()) {
  const Index positions = latitudes_.positions;
  Index tiles = 0;
  Index seeds = 0;
  for (const KeptOrder& kept : orders) {
    tiles += ceil_div(truncation - kept.order + 1, tile_degrees);
    seeds += positions - kept.first_pair;
  }
  coefficients_ = AlignedArray<double>(2 * tiles * tile_degrees);
  active_ = AlignedArray<std::int32_t>(tiles);
  seeds_ = AlignedArray<Seed>(seeds + max_vector_bytes / Index{sizeof(double)});  // They are read by vectors.
  tiles = seeds = 0;
  for (std::size_t i = 0; i < orders.size(); ++i) {
    OrderTable& table = tables_[i];
    table.order = orders[i].order;
    table.degrees = truncation - table.order + 1;
    table.tiles = ceil_div(table.degrees, tile_degrees);
    table.step = coefficients_.data() + 2 * tiles * tile_degrees;
    table.scale = table.step + table.tiles * tile_degrees;
    table.active = active_.data() + tiles;
    table.seeds = seeds_.data() + seeds;
    tiles += table.tiles;
    seeds += positions - orders[i].first_pair;
  }

  const PolarCutoff cutoff(pairs, dtype);
  const SectoralValues sectoral(pairs, orders.empty() ? 0 : std::ranges::max(orders, {}, &KeptOrder::order).order);
  std::vector<SeedScratch> scratch(threads);
  const Index padded = latitudes_.argument.size();
  for (SeedScratch& own : scratch)
    own = {AlignedArray<double>(padded), AlignedArray<double>(padded), AlignedArray<double>(padded)};
  parallel_for(threads, std::ssize(orders), 1, [&](Index index, int thread) {
    const OrderTable& table = tables_[index];
    const auto size = static_cast<std::size_t>(table.tiles * tile_degrees);
    legendre_recurrence(table.order, {table.step, size}, {table.scale, size});
    fill_active(table, cutoff, positions, orders[index].first_pair);
    const SeedScratch& own = scratch[thread];
    for (Index position = 0; position < padded; ++position) {
      const ScaledValue value =
          position < table.positions() ? sectoral(table.order, pair_at(position, positions)) : ScaledValue();
      own.even[position] = value.mantissa;
      own.odd[position] = 0;
      own.exponent[position] = value.exponent;
    }
    kernels.grow_seeds(latitudes_, table, own);
  });
}

Index LegendreTables::bytes() const {
  return latitudes_.argument.bytes() + std::ssize(tables_) * Index{sizeof(OrderTable)} + coefficients_.bytes() +
         active_.bytes() + seeds_.bytes();
}

}  // namespace tesseral::cpu
