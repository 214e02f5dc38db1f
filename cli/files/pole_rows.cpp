#include "files/pole_rows.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <numbers>

namespace tesseral::cli {
namespace {

using Wave = std::complex<double>;

/// One component around one pole. Row 0 is the pole's.
template <class T>
class PolarCap {
 public:
  PolarCap(const Grid& grid, std::span<const double> latitudes, std::span<T> field, bool is_last)
      : latitudes_(latitudes),
        field_(field),
        length_(grid.longest_ring()),
        last_(is_last ? grid.rings() - 1 : 0),
        neighbours_(std::min<Index>(3, (grid.rings() - 1) / 2)) {}

  double largest_beside_pole() const {
    const auto [least, most] = std::ranges::minmax(row(1));
    return std::max(-least, most);
  }

  /// Differences below `noise` do not count.
  bool is_impossible(double noise) const {
    const auto [least, most] = std::ranges::minmax(row(0));
    if (most - least > noise / 100) return false;
    if (std::abs(most) > noise) return true;
    // Zeros are right if the wave dies away towards the pole.
    const double amplitude = std::abs(wave_at_pole());
    return amplitude > noise && amplitude > std::abs(wave(1)) / 2;
  }

  void rebuild() const {
    const Wave amplitude = wave_at_pole();
    for (Index k = 0; k < length_; ++k) row(0)[k] = static_cast<T>((amplitude * turn(k)).real());
  }

 private:
  Index ring(Index from_pole) const { return std::abs(last_ - from_pole); }
  std::span<T> row(Index from_pole) const { return field_.subspan(ring(from_pole) * length_, length_); }
  Wave turn(Index k) const {
    return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length_));
  }

  Wave wave(Index from_pole) const {
    Wave sum = 0;
    for (Index k = 0; k < length_; ++k) sum += static_cast<double>(row(from_pole)[k]) * std::conj(turn(k));
    return 2.0 * sum / static_cast<double>(length_);
  }

  /// A smooth wind's order 1 is an even function of the distance from the pole, so this is Lagrange's polynomial in the
  /// square of that distance.
  Wave wave_at_pole() const {
    const auto square = [&](Index from_pole) { return std::pow(90 - std::abs(latitudes_[ring(from_pole)]), 2); };
    Wave sum = 0;
    for (Index i = 1; i <= neighbours_; ++i) {
      double weight = 1;
      for (Index j = 1; j <= neighbours_; ++j) weight *= i == j ? 1 : square(j) / (square(j) - square(i));
      sum += weight * wave(i);
    }
    return sum;
  }

  std::span<const double> latitudes_;
  std::span<T> field_;
  Index length_;
  Index last_;
  Index neighbours_;
};

}  // namespace

template <class T>
int rebuild_pole_rows(const Grid& grid, std::span<const double> latitudes, std::span<T> u, std::span<T> v) {
  if (grid.rings() < 3 || grid.longest_ring() < 3) return 0;
  int rebuilt = 0;
  for (const bool is_last : {false, true}) {
    if (90 - std::abs(is_last ? latitudes.back() : latitudes.front()) > 1e-6) continue;
    const std::array caps{PolarCap(grid, latitudes, u, is_last), PolarCap(grid, latitudes, v, is_last)};
    const double noise = 1e-3 * std::max(caps[0].largest_beside_pole(), caps[1].largest_beside_pole());
    if (!caps[0].is_impossible(noise) && !caps[1].is_impossible(noise)) continue;
    for (const PolarCap<T>& cap : caps) cap.rebuild();
    ++rebuilt;
  }
  return rebuilt;
}

template int rebuild_pole_rows(const Grid&, std::span<const double>, std::span<float>, std::span<float>);
template int rebuild_pole_rows(const Grid&, std::span<const double>, std::span<double>, std::span<double>);

}  // namespace tesseral::cli
