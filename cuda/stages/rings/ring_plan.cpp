#include "stages/rings/ring_plan.hpp"

#include <optional>
#include <tuple>

#include "math/roots_of_unity.hpp"

namespace tesseral::cuda {
namespace {

/// The fewest radices of a length, or nothing if it has a prime factor above 5.
std::optional<std::vector<int>> radices_of(Index length, int largest = 9) {
  if (length == 1) return std::vector<int>();
  std::optional<std::vector<int>> best;
  for (int radix = largest; radix > 1; --radix) {
    if (radix == 7 || length % radix != 0) continue;
    std::optional<std::vector<int>> rest = radices_of(length / radix, radix);
    if (!rest || (best && best->size() <= rest->size() + 1)) continue;
    rest->push_back(radix);
    best = std::move(rest);
  }
  return best;
}

/// A last radix of 8 leaves all other strides multiples of 8, and then no pass has bank conflicts.
std::vector<int> passes_of(Index length) {
  const int last = length % 8 == 0 ? 8 : (length % 4 == 0 ? 4 : 1);
  std::vector<int> radices = radices_of(length / last).value();
  if (last > 1) radices.push_back(last);
  return radices;
}

/// What decides a ring's room in a block.
template <class T>
struct RingShape {
  RingShape(const TransformPlan& plan, Index ring)
      : points(static_cast<int>(plan.problem.rings[ring].length)),
        orders(static_cast<int>(plan.problem.orders_on(ring))),
        is_spread(points % 2 == 1 || orders > points / 2 + 1 || !radices_of(points / 2)),
        cells(is_spread ? static_cast<int>(RingWindows<T>::cells_for(points, orders)) : points) {}

  int shared_bytes(int pack_bits) const {
    int slots = 2 * plane_slots(cells / 2, pack_bits) + 8;
    if (is_spread) {
      const auto taps = static_cast<int>(RingWindows<T>::taps_for(points, cells));
      slots = std::max({slots, input_slots(points, taps, pack_bits) << pack_bits,
                        input_slots(cells, window_width<T>, pack_bits) << pack_bits});
    }
    return slots * slot_bytes;
  }
  bool fits(int pack_bits, int threads, int bytes) const {
    return cells << pack_bits <= held_slots * threads && shared_bytes(pack_bits) <= bytes;
  }

  int points;
  int orders;
  bool is_spread;
  int cells;
};

/// Appends the passes of a length, and returns where each bin lies after them.
template <class T>
std::vector<int> add_passes(RingPlan<T>& plan, int length) {
  const RootsOfUnity turn(length);
  std::vector<int> places{0};
  int stride = length;
  for (const int radix : passes_of(length)) {
    const auto earlier = static_cast<int>(places.size());
    stride /= radix;
    plan.passes.push_back(
        {radix, stride, static_cast<int>(plan.twiddles.size() / 2), 1.0F / static_cast<float>(stride)});
    for (int digit = 1; digit < radix; ++digit) {
      for (int bin = 0; bin < earlier; ++bin) places.push_back(places[bin] + digit * stride);
      for (int j = 0; j < stride; ++j) {
        const std::complex<long double> twiddle = turn(Index{digit} * j * earlier);
        plan.twiddles.insert(plan.twiddles.end(), {static_cast<T>(twiddle.real()), static_cast<T>(twiddle.imag())});
      }
    }
  }
  return places;
}

template <class T>
FftRow add_row(RingPlan<T>& plan, int length, bool is_spread, long double first_longitude) {
  FftRow row{length, static_cast<int>(plan.passes.size()), 0, static_cast<int>(plan.pairs.size())};
  const std::vector<int> places = add_passes(plan, length);
  row.passes = static_cast<int>(plan.passes.size()) - row.first_pass;
  std::vector<std::complex<long double>> factors = longitude_shifts(length + 1, first_longitude);
  if (is_spread) {
    const std::vector<long double> window = RingWindows<T>::spectrum(Index{2} * length, length / 2 + 1);
    for (std::size_t m = 0; m < window.size(); ++m) factors[m] /= window[m];
  }
  std::vector<BinPair> pairs;
  for (int m = 0; 2 * m <= length; ++m)
    pairs.push_back(
        {m, static_cast<std::uint16_t>(places[m]), static_cast<std::uint16_t>(places[(length - m) % length])});
  // Each order has its own row in the Fourier buffer, so any sequence suits that. This one avoids bank conflicts.
  std::ranges::sort(pairs, {}, [](const BinPair& pair) { return std::min(pair.own_place, pair.mirrored_place); });
  const RootsOfUnity turn(Index{2} * length);
  for (const BinPair& pair : pairs) {
    plan.pairs.push_back(pair);
    for (const int m : {pair.order, length - pair.order}) {
      const std::complex<long double> odd_cells = std::complex<long double>(0, -1) * turn(m);
      const std::complex<long double> own = factors[m] * (1.0L + odd_cells) / 2.0L;
      const std::complex<long double> mirrored = factors[m] * (1.0L - odd_cells) / 2.0L;
      plan.untanglings.push_back({static_cast<T>(own.real()), static_cast<T>(own.imag()),
                                  static_cast<T>(mirrored.real()), static_cast<T>(mirrored.imag())});
    }
  }
  return row;
}

template <class T>
bool all_fit(const TransformPlan& plan, int threads, int bytes) {
  for (Index ring = plan.schedule.rings.begin; ring < plan.schedule.rings.end; ++ring) {
    if (plan.problem.rings[ring].length > 0 && !RingShape<T>(plan, ring).fits(0, threads, bytes)) return false;
  }
  return true;
}

}  // namespace

template <class T>
bool RingPlan<T>::fits(const TransformPlan& plan, int shared_limit) {
  return all_fit<T>(plan, most_ring_threads, shared_limit);
}

template <class T>
RingPlan<T>::RingPlan(const TransformPlan& plan, int shared_limit) {
  const Schedule& schedule = plan.schedule;
  // Two such blocks share a multiprocessor, so that one computes while the other waits for memory.
  int threads = most_ring_threads / 2;
  int bytes = std::min(shared_limit, 96 << 10);
  if (!all_fit<T>(plan, threads, bytes)) std::tie(threads, bytes) = std::pair(most_ring_threads, shared_limit);
  std::map<std::tuple<int, bool, long double>, FftRow> rows;
  for (int pack_bits = 0; pack_bits <= most_pack_bits; ++pack_bits) {
    RingClass& own = classes.at(pack_bits);
    own.first_ring = static_cast<int>(to_grid.size());
    for (int number = 0; number < schedule.rings.size(); ++number) {
      const Ring& given = plan.problem.rings[schedule.rings.begin + number];
      if (given.length == 0) continue;
      const RingShape<T> shape(plan, schedule.rings.begin + number);
      if (!shape.fits(pack_bits, threads, bytes)) continue;
      if (pack_bits < most_pack_bits && shape.fits(pack_bits + 1, threads, bytes)) continue;
      ++own.rings;
      own.longest_row = std::max(own.longest_row, shape.cells / 2);
      for (int bits = 0; bits <= pack_bits; ++bits)
        own.shared_bytes.at(bits) = std::max(own.shared_bytes.at(bits), shape.shared_bytes(bits));
      const auto [row, is_new] = rows.try_emplace({shape.cells, shape.is_spread, given.first_longitude});
      if (is_new) row->second = add_row(*this, shape.cells / 2, shape.is_spread, given.first_longitude);
      const auto ring = [&](RingWindows<T>& windows) {
        return FusedRing{number,
                         shape.points,
                         shape.orders,
                         static_cast<int>(schedule.ring_starts[number]),
                         static_cast<int>(schedule.ring_starts[number + 1]),
                         row->second,
                         shape.is_spread ? windows.add(shape.points, shape.cells) : RingWindow()};
      };
      to_coefficients.push_back(ring(to_cells));
      to_grid.push_back(ring(to_points));
    }
  }
  for (const FourierRow& row : schedule.ring_rows)
    order_rows.push_back(
        {static_cast<int>(row.offset + schedule.rings.begin - row.rings.begin), static_cast<int>(row.plane)});
}

template struct RingPlan<float>;
template struct RingPlan<double>;

}  // namespace tesseral::cuda
