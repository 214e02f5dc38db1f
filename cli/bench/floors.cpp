#include "bench/floors.hpp"

#include <cmath>
#include <numbers>

#include "bench/machine_rates.hpp"

namespace tesseral::cli {
namespace {

/// What no method by FFTs and Legendre sums can avoid, for one field.
struct Work {
  Work(const Grid& grid, const Spectrum& spectrum) {
    const Index top_order = std::min(spectrum.truncation(), spectrum.max_order());
    const std::vector<double> latitudes = grid.latitudes();
    for (Index ring = 0; ring < grid.rings(); ++ring) {
      // A harmonic is a wave where sin theta >= m / (l + 1/2), and decays nearer the poles.
      const double sine = std::cos(latitudes[ring] * std::numbers::pi / 180);
      const auto orders_of = [&](Index l) {
        return static_cast<double>(std::min(top_order, static_cast<Index>((static_cast<double>(l) + 0.5) * sine)) + 1);
      };
      // A real and an imaginary part, shared with the mirrored ring.
      for (Index l = 0; l <= spectrum.truncation(); ++l) legendre_multiply_adds += orders_of(l);
      const auto points = static_cast<double>(grid.ring_length(ring));
      // The split-radix count for real data, at two operations to a multiply-add.
      fft_multiply_adds += points * std::log2(points);
      fft_reals += points + 2 * orders_of(spectrum.truncation());
    }
    for (Index m = 0; m <= top_order; ++m) pack_reals += 4 * static_cast<double>(spectrum.truncation() - m + 1);
  }

  double legendre_multiply_adds = 0;
  double fft_multiply_adds = 0;
  double fft_reals = 0;   ///< Read or written.
  double pack_reals = 0;  ///< Likewise.
};

}  // namespace

std::string write_floors(const Transform& sht, Index fields, Json& report) {
  const Group& group = sht.mesh().group();
  const Work work(sht.grid(), sht.spectrum());
  const double on_a_core = static_cast<double>(fields) / group.size() / group.threads();
  const double bytes = on_a_core * static_cast<double>(size_of(sht.dtype()));
  const double rate = ranks::maximum(multiply_add_rate(sht.dtype()));
  const double bandwidth = ranks::maximum(copy_bandwidth(static_cast<Index>(work.fft_reals * bytes / 2)));
  const double fft = 1e3 * std::max(work.fft_multiply_adds * on_a_core / rate, work.fft_reals * bytes / bandwidth);
  const double legendre = 1e3 * work.legendre_multiply_adds * on_a_core / rate;
  const double pack = 1e3 * work.pack_reals * bytes / bandwidth;
  report["floors"] = {{"fft_ms", fft},
                      {"legendre_ms", legendre},
                      {"pack_ms", pack},
                      {"gflops", 2e-9 * rate},
                      {"bandwidth_gb_s", 1e-9 * bandwidth}};
  return formatted("%-18s %9.2f %9s %9s %9.2f %9.2f %9s %9.2f\n", "floor", fft + legendre + pack, "", "", fft, legendre,
                   "", pack) +
         formatted("\nThe floors follow from a core's measured %.0f GFLOP/s and %.1f GB/s.\n", 2e-9 * rate,
                   1e-9 * bandwidth);
}

}  // namespace tesseral::cli
