#include <fftw3.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "cpu/kernels.hpp"
#include "math/polar_cutoff.hpp"
#include "support/catch.hpp"
#include "support/transforms.hpp"

using namespace test;
namespace cpu = ts::cpu;

namespace {

struct FftwResult {
  Numbers points;    ///< [rings][length]
  Numbers spectrum;  ///< [order][real, imaginary][rings], as the Fourier buffer has it
  Numbers back;      ///< The sum of Re(F_m exp(i m phi)) over the orders
};

constexpr Index most_lanes = 16;

FftwResult run_fftw(Index length) {
  const Index orders = length / 2 + 1;
  FftwResult result{numbers(noise({most_lanes, length}, DType::f32, length)), Numbers(2 * orders * most_lanes), {}};
  Numbers real(length);
  std::vector<std::complex<double>> half(orders);
  auto* bins = reinterpret_cast<fftw_complex*>(half.data());
  fftw_plan forward = fftw_plan_dft_r2c_1d(static_cast<int>(length), real.data(), bins, FFTW_ESTIMATE);
  fftw_plan backward = fftw_plan_dft_c2r_1d(static_cast<int>(length), bins, real.data(), FFTW_ESTIMATE);
  for (Index ring = 0; ring < most_lanes; ++ring) {
    std::copy_n(&result.points[ring * length], length, real.begin());
    fftw_execute(forward);
    for (Index m = 0; m < orders; ++m) {
      result.spectrum[2 * m * most_lanes + ring] = half[m].real();
      result.spectrum[(2 * m + 1) * most_lanes + ring] = half[m].imag();
      if (m > 0 && 2 * m < length) half[m] /= 2;
    }
    fftw_execute(backward);
    result.back.insert(result.back.end(), real.begin(), real.end());
  }
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  return result;
}

template <class T>
void check_ring_fft(const cpu::Kernels& all, Index length, const FftwResult& fftw, double tolerance) {
  const cpu::RealKernels<T>& kernels = all.of<T>();
  const cpu::RingPlan<T> plan(length, ts::longitude_shifts(length / 2 + 1, 0), all);
  std::vector<ts::FourierRow> rows;
  for (Index m = 0; m <= length / 2; ++m) rows.push_back({{0, most_lanes}, 2 * m * most_lanes, most_lanes});
  std::vector<T> points(fftw.points.begin(), fftw.points.end());
  std::vector<T> spectrum(fftw.spectrum.size());
  std::vector<T> given(fftw.spectrum.begin(), fftw.spectrum.end());
  std::vector<T> work(plan.work_size() * kernels.lanes, static_cast<T>(test::nan));
  for (Index first = 0; first < most_lanes; first += kernels.lanes) {
    cpu::LaneRings<T> rings{.lanes = kernels.lanes, .points = length};
    for (Index lane = 0; lane < kernels.lanes; ++lane) rings.points_of[lane] = &points[(first + lane) * length];
    kernels.load_rings(plan, rings, work.data());
    kernels.fft(plan.fft, work.data(), {{points.data()}, 1, length});
    kernels.store_orders(plan, work.data(), {rows, spectrum.data(), 1, {first, first + kernels.lanes}});
    kernels.load_orders(plan, {rows, given.data(), 1, {first, first + kernels.lanes}}, work.data());
    kernels.fft(plan.fft, work.data(), {});
    kernels.store_rings(plan, work.data(), rings);
  }
  CHECK(relative_error({spectrum.begin(), spectrum.end()}, fftw.spectrum) <= tolerance);
  CHECK(relative_error({points.begin(), points.end()}, fftw.back) <= tolerance);
}

/// |Y_lm|^2 summed over -l <= m <= l on one northern ring, through the tables and a synthesis kernel.
double sum_of_squares(const cpu::Kernels& kernels, Index degree, long double sine, bool singles) {
  const std::vector<ts::RingPair> pairs{{std::sqrt(1 - sine * sine), sine, 1}};
  const ts::PolarCutoff cutoff(pairs, DType::f64);
  const Index padded = 2 * cpu::position_unit;
  const Index degrees = ts::round_up(degree + 1, cpu::tile_degrees);
  const cpu::LegendreScratch<double> scratch(cpu::Latitudes(pairs, 2, DType::f64), degrees, kernels.f64.lanes);
  const Numbers ones(degrees + padded, 1);
  const Numbers cosines(padded, static_cast<double>(pairs[0].cos));
  Numbers spectral(2 * degrees + 16);
  double sum = 0;
  // A few orders at a time, since the tables of all would take a gigabyte.
  for (Index first = 0; first <= degree && cutoff.first_pair(degree, first, 1) == 0; first += 256) {
    std::vector<cpu::KeptOrder> kept;
    for (Index m = first; m <= std::min(degree, first + 255) && cutoff.first_pair(degree, m, 1) == 0; ++m)
      kept.push_back({m, 0});
    const cpu::LegendreTables tables(pairs, 2, degree, kept, DType::f64, kernels, 1);
    for (Index i = 0; i < std::ssize(kept); ++i) {
      const Index m = kept[i].order;
      const ts::OwnOrder order{m, {{{0, 2}, 0, 2}}, {{{m, degree + 1}, 2 * m}}};
      spectral[2 * degree] = 1;
      Numbers fourier(4);
      const cpu::OrderJob<double> job{tables.latitudes(),
                                      tables[i],
                                      order.rows,
                                      order.runs,
                                      ones.data(),
                                      cosines.data(),
                                      ones.data(),
                                      1,
                                      fourier.data(),
                                      spectral.data(),
                                      1,
                                      1,
                                      1,
                                      scratch,
                                      order,
                                      spectral.data()};
      if (singles) {
        const cpu::LaneSum<double> lane{&tables[i],     order.rows, order.runs,     ones.data(),
                                        cosines.data(), 1,          fourier.data(), spectral.data()};
        std::vector<cpu::DoubleStep> steps;
        const cpu::OrderGroup group({&lane.table, 1}, kernels.f64.lanes, kernels.strip_positions, steps);
        kernels.f64.group_to_latitudes(
            {tables.latitudes(), group, {&lane, 1}, ones.data(), 1, 1, scratch, scratch.group});
      } else {
        kernels.f64.batch_to_latitudes(job);
      }
      sum += (m == 0 ? 1 : 2) * fourier[0] * fourier[0];
    }
  }
  return sum;
}

}  // namespace

TEST_CASE("the ring FFT matches FFTW at every length to 600, and at longer ones", "[kernels]") {
  std::vector<Index> lengths(600);
  std::iota(lengths.begin(), lengths.end(), 1);
  lengths.insert(lengths.end(), {1021, 1280, 1440, 2187, 2310, 4096, 5132, 7921, 8192, 15625, 65521, 65536});
  // Two large primes, and primes whose convolutions are padded or have large primes themselves.
  lengths.insert(lengths.end(), {Index{2} * 131 * 137, Index{37} * 41, Index{4} * 719, Index{2} * 1439, 2879});
  for (const Index length : lengths) {
    const FftwResult fftw = run_fftw(length);
    for (const std::string& target : ts::instruction_sets()) {
      CAPTURE(length, target);
      check_ring_fft<float>(cpu::find_kernels(target), length, fftw, 4e-7);
      check_ring_fft<double>(cpu::find_kernels(target), length, fftw, 2e-15);
    }
  }
}

TEST_CASE("the recurrence obeys the addition theorem where its start underflows", "[kernels]") {
  for (const std::string& target : ts::instruction_sets()) {
    for (const Index degree : {255, 2047, 7999}) {
      for (const bool singles : {false, true}) {
        CAPTURE(target, degree, singles);
        const double sum =
            sum_of_squares(cpu::find_kernels(target), degree, 1 / std::numbers::e_v<long double>, singles);
        CHECK(std::abs(sum * 4 * std::numbers::pi / static_cast<double>(2 * degree + 1) - 1) <= 1e-10);
      }
    }
  }
}

TEST_CASE("a single field's sums are right where the rings end inside a strip, also after a NaN", "[kernels]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const Index rings : {602, 604, 606}) {
      CAPTURE(rings);
      ts::RealSHT sht = serial(where, ts::Grid::gauss(rings, 8), ts::Spectrum::trapezoidal(600, 2));
      apply(sht, Op::synthesis, filled(NAN, {1, 601, 3}, DType::c128));
      apply(sht, Op::analysis, filled(NAN, {1, rings, 8}, DType::f64));
      Numbers expected(std::size_t{2} * 601 * 3);
      expected[0] = std::sqrt(4 * std::numbers::pi);
      CHECK(relative_error(numbers(apply(sht, Op::analysis, filled(1, {1, rings, 8}, DType::f64))), expected) <=
            bound(DType::f64));
    }
  });
}

TEST_CASE("arrays that are written past the caches get the bits of small ones", "[large]") {
  for_each_target([](const ts::GroupOptions& where) {
    for (const DType dtype : both_precisions) {
      // Rows of an odd length start at every alignment. Alone, 8 of the 32 fields are too few to be streamed.
      const Index rings = dtype == DType::f32 ? 449 : 321;
      ts::RealSHT sht =
          serial(where, ts::Grid::gauss(rings, 2 * rings), ts::Spectrum::triangular(rings - 1), {.dtype = dtype});
      for (const Op op : {Op::analysis, Op::synthesis}) {
        const ts::Tensor input = whole_noise(sht, op, {32});
        const ts::Tensor all = apply(sht, op, input);
        const bool is_same =
            numbers(all.view().slice(0, 24, 8)) == numbers(apply(sht, op, input.view().slice(0, 24, 8)));
        CHECK(is_same);
      }
    }
  });
}
