#include <mutex>
#include <set>

#include "base/fail.hpp"
#include "kernel/probe.cuh"
#include "kernel/self_check.hpp"

namespace tesseral::cuda {
namespace {

ProbeResults run_probe(const ProbeOperands& operands) {
  const Memory given = upload_bytes(&operands, sizeof(operands));
  const Memory on_device = allocate_device(sizeof(ProbeResults));
  launch(nullptr, {1, ProbeInstructions::most_threads, ProbeInstructions::shared_bytes},
         ProbeInstructions{reinterpret_cast<const ProbeOperands*>(given.get()),
                           reinterpret_cast<ProbeResults*>(on_device.get())});
  ProbeResults results{};
  check(cudaMemcpyAsync(&results, on_device.get(), sizeof(results), cudaMemcpyDeviceToHost, nullptr),
        "cudaMemcpyAsync");
  check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
  return results;
}

/// Positive if the result is further from zero than the sum of `term(k)`, and infinite for a NaN.
template <class Real, class Term>
double error_of(Real result, Real start, int terms, const Term& term) {
  long double sum = start;
  long double sizes = std::abs(sum);
  for (int k = 0; k < terms; ++k) {
    sum += term(k);
    sizes += std::abs(term(k));
  }
  if (result == sum) return 0;
  const long double error = (result - sum) / (sizes * std::numeric_limits<Real>::epsilon());
  return std::isnan(error) ? HUGE_VAL : static_cast<double>(sum < 0 ? -error : error);
}

}  // namespace

InstructionErrors probe_instructions(const std::function<double()>& draw) {
  ProbeOperands given{};
  const auto fill = [&](auto& matrix, const auto& rounded) {
    for (auto& row : matrix) std::ranges::generate(row, [&] { return rounded(draw()); });
  };
  const auto half_bits = [](double value) { return std::bit_cast<std::uint16_t>(Float16(value)); };
  const auto of_half = [](std::uint16_t bits) { return static_cast<long double>(std::bit_cast<Float16>(bits)); };
  fill(given.a, half_bits);
  fill(given.b, half_bits);
  fill(given.c, [](double value) { return static_cast<float>(value); });
  fill(given.wide_a, std::identity());
  fill(given.wide_b, std::identity());
  fill(given.wide_c, std::identity());
  const ProbeResults results = run_probe(given);
  InstructionErrors errors;
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 16; ++column) {
      const double error = error_of(results.products[column / 8][row][column % 8], given.c[row][column % 8], 16,
                                    [&](int k) { return of_half(given.a[row][k]) * of_half(given.b[k][column]); });
      errors.half_products = std::max(errors.half_products, std::abs(error));
      errors.half_bias += error / 256;
    }
    for (int column = 0; column < 8; ++column) {
      const double error = error_of(results.wide_product[row][column], given.wide_c[row][column], 4, [&](int k) {
        return static_cast<long double>(given.wide_a[row][k]) * given.wide_b[k][column];
      });
      errors.double_products = std::max(errors.double_products, std::abs(error));
    }
  }
  for (int i = 0; i < 24; ++i)
    errors.moves_are_right &= results.copied[i / 8][i % 8] == ((i % 8 >> i / 8) % 2 == 0 ? given.c[0][i % 8] : 0);
  for (int i = 0; i < 2 * warp_lanes; ++i) {
    const int other = i % warp_lanes ^ (i < warp_lanes ? 1 : 16);
    errors.moves_are_right &= results.traded[i / warp_lanes][i % warp_lanes] == given.wide_c[other / 8][other % 8];
  }
  return errors;
}

void check_instructions(int device) {
  static std::mutex mutex;
  static std::set<int> passed;
  const std::lock_guard lock(mutex);
  if (passed.contains(device)) return;
  InstructionErrors errors;
  try {
    // Sums of small integers are exact, however a GPU rounds.
    errors = probe_instructions([state = 1]() mutable { return (state = state * 75 % 65537) % 31 - 15; });
  } catch (const Error& error) {
    if (error.status() != Status::device_failure) throw;
    fail(Status::unavailable, Device::cuda(device), " cannot run the kernels: ", error.what());
  }
  if (errors.half_products != 0 || errors.double_products != 0 || !errors.moves_are_right)
    fail(Status::unavailable, Device::cuda(device), " gives wrong answers in a check of its matrix instructions");
  passed.insert(device);
}

}  // namespace tesseral::cuda
