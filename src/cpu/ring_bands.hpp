#pragma once

#include <map>
#include <optional>
#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "math/roots_of_unity.hpp"

namespace tesseral::cpu {

/// Neighbouring rings of one length, which can share the vectors of an FFT.
template <class T>
struct RingBand {
  Range rings;
  const RingPlan<T>* plan;
  std::optional<Index> mirror{};  ///< Of a band of one ring, if this rank has that ring as such a band too.
  /// Empty if the plan turns the orders to longitude 0. Otherwise see LaneOrders.
  std::vector<long double> longitudes{};
  std::vector<T> turns{};
  std::vector<LaneNumber<T>> longitude_of{};  ///< For each ring.
};

/// One rank's rings as bands, and their plans. Blank rings are in none.
template <class T>
struct RingBands {
  RingBands(const TransformPlan& plan, const Kernels& kernels) {
    const Problem& problem = plan.problem;
    // A plan turns the orders if all rings of its length start alike. That counts every rank's, so that no bit
    // depends on the mesh.
    std::map<Index, std::optional<long double>> common_start;
    for (const Ring& ring : problem.rings) {
      std::optional<long double>& start = common_start.try_emplace(ring.length, ring.first_longitude).first->second;
      if (start != ring.first_longitude) start.reset();
    }
    for (Index number = plan.schedule.rings.begin; number < plan.schedule.rings.end; ++number) {
      const Ring& ring = problem.rings[number];
      if (ring.length == 0) continue;
      const std::optional<long double> start = common_start.at(ring.length);
      if (!plans.contains(ring.length))
        plans.try_emplace(ring.length, ring.length, longitude_shifts(problem.orders(), start.value_or(0)), kernels);
      add(number, plans.at(ring.length), start ? std::nullopt : std::optional(ring.first_longitude),
          kernels.of<T>().lanes);
    }
    for (RingBand<T>& band : bands) {
      tallest = std::max(tallest, band.rings.size());
      work_size = std::max(work_size, band.plan->work_size());
      find_mirror(band, problem.ring_count() - 1 - band.rings.begin);
      tabulate_turns(band, problem.orders());
    }
  }

  Index bytes() const {
    Index total = 0;
    for (const auto& entry : plans) total += entry.second.bytes();
    for (const RingBand<T>& band : bands) total += static_cast<Index>(band.turns.size() * sizeof(T));
    return total;
  }

  std::map<Index, RingPlan<T>> plans;  ///< By length.
  std::vector<RingBand<T>> bands;
  Index tallest = 0;
  Index work_size = 1;

 private:
  /// A call visits each band as often as the tallest one needs, and HEALPix has hundreds of bands of one ring.
  static constexpr Index most_turned_rings = 64;

  void add(Index ring, const RingPlan<T>& plan, std::optional<long double> own_start, Index lanes) {
    const auto takes_it = [&](const RingBand<T>& band) {
      if (band.plan != &plan || band.rings.end != ring) return false;
      return !own_start ||
             (band.rings.size() < most_turned_rings &&
              (std::ssize(band.longitudes) < lanes || std::ranges::count(band.longitudes, *own_start) > 0));
    };
    if (bands.empty() || !takes_it(bands.back())) bands.push_back({{ring, ring}, &plan});
    RingBand<T>& band = bands.back();
    band.rings.end = ring + 1;
    if (!own_start) return;
    const Index known = std::ranges::find(band.longitudes, *own_start) - band.longitudes.begin();
    if (known == std::ssize(band.longitudes)) band.longitudes.push_back(*own_start);
    band.longitude_of.push_back(static_cast<LaneNumber<T>>(known));
  }

  void find_mirror(RingBand<T>& band, Index mirror) const {
    if (band.rings.size() != 1 || !band.longitudes.empty() || mirror == band.rings.begin) return;
    const auto found =
        std::ranges::lower_bound(bands, mirror, {}, [](const RingBand<T>& one) { return one.rings.begin; });
    if (found != bands.end() && found->rings.begin == mirror && found->rings.size() == 1) band.mirror = mirror;
  }

  static void tabulate_turns(RingBand<T>& band, Index orders) {
    const Index count = std::ssize(band.longitudes);
    if (count > 0) band.turns.resize(2 * orders * count + max_vector_bytes / sizeof(T));
    for (Index i = 0; i < count; ++i) {
      T* turn = band.turns.data() + i;
      for (const std::complex<long double>& shift : longitude_shifts(orders, band.longitudes[i])) {
        turn[0] = static_cast<T>(shift.real());
        turn[count] = static_cast<T>(shift.imag());
        turn += 2 * count;
      }
    }
  }
};

}  // namespace tesseral::cpu
