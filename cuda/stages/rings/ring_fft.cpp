#include "stages/rings/ring_fft.hpp"

#include <map>
#include <ranges>

#include "base/fail.hpp"
#include "math/roots_of_unity.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

void check_fft(cufftResult status, const char* call) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED) fail(Status::out_of_memory, call, " cannot allocate device memory");
  fail(Status::device_failure, call, " failed with cufftResult ", static_cast<int>(status));
}

}  // namespace

OrderShifts order_shifts(const TransformPlan& plan, const std::vector<long double>& window) {
  OrderShifts made;
  std::map<long double, int> longitudes;
  for (Index ring = plan.schedule.rings.begin; ring < plan.schedule.rings.end; ++ring) {
    const long double start = plan.problem.rings[ring].first_longitude;
    const auto [known, is_new] = longitudes.try_emplace(start, static_cast<int>(longitudes.size()));
    made.longitude_of.push_back(known->second);
    if (!is_new) continue;
    for (std::size_t m = 0; auto shift : longitude_shifts(plan.problem.orders(), start)) {
      if (!window.empty()) shift /= window[m++];
      made.shifts.push_back({static_cast<double>(shift.real()), static_cast<double>(shift.imag())});
    }
  }
  return made;
}

RingFft::RingFft(int device, DType dtype, Index length, Index rings, Index max_fields)
    : device_(device), dtype_(dtype), length_(length), rings_(rings) {
  if (rings == 0) return;
  try {
    for (Index fields = 1; fields <= max_fields; fields *= 2) {
      add_plan(Direction::to_coefficients, fields);
      add_plan(Direction::to_grid, fields);
    }
  } catch (...) {
    destroy();
    throw;
  }
}

void RingFft::destroy() noexcept {
  for (const Plan& plan : plans_) release_on(device_, [&plan] { cufftDestroy(plan.handle); });
}

void RingFft::add_plan(Direction direction, Index fields) {
  plans_.reserve(plans_.size() + 1);
  cufftHandle handle = 0;
  check_fft(cufftCreate(&handle), "cufftCreate");
  Plan& plan = plans_.emplace_back(Plan{handle, direction, fields, 0});
  check_fft(cufftSetAutoAllocation(handle, 0), "cufftSetAutoAllocation");
  const bool forward = direction == Direction::to_coefficients;
  const bool single = by_precision(dtype_, true, false);
  long long length = length_;
  long long complexes = length / 2 + 1;
  long long reals = length;
  long long& in = forward ? reals : complexes;
  long long& out = forward ? complexes : reals;
  const cufftType type = forward ? (single ? CUFFT_R2C : CUFFT_D2Z) : (single ? CUFFT_C2R : CUFFT_Z2D);
  std::size_t work = 0;
  check_fft(cufftMakePlanMany64(handle, 1, &length, &in, 1, in, &out, 1, out, type, fields * rings_, &work),
            "cufftMakePlanMany64");
  plan.work_bytes = static_cast<Index>(work);
}

Index RingFft::work_bytes(Index fields) const {
  Index most = 0;
  for (const Plan& plan : plans_) most = std::max(most, plan.fields <= fields ? plan.work_bytes : 0);
  return most;
}

void RingFft::run(Direction direction, Index fields, FftArrays arrays, Stream stream) const {
  for (const Plan& plan : std::views::reverse(plans_)) {
    if (plan.direction != direction) continue;
    for (; fields >= plan.fields; fields -= plan.fields) {
      check_fft(cufftSetStream(plan.handle, native(stream)), "cufftSetStream");
      if (plan.work_bytes > 0) check_fft(cufftSetWorkArea(plan.handle, arrays.work), "cufftSetWorkArea");
      check_fft(execute(plan.handle, direction == Direction::to_coefficients, arrays), "cufftExec");
      arrays.points += plan.fields * rings_ * length_ * size_of(dtype_);
      arrays.bins += plan.fields * rings_ * (length_ / 2 + 1) * 2 * size_of(dtype_);
    }
  }
}

cufftResult RingFft::execute(cufftHandle plan, bool forward, const FftArrays& arrays) const {
  const bool single = by_precision(dtype_, true, false);
  const auto real = [&]<class In, class Out>(cufftResult (*function)(cufftHandle, In*, Out*)) {
    return function(plan, reinterpret_cast<In*>(forward ? arrays.points : arrays.bins),
                    reinterpret_cast<Out*>(forward ? arrays.bins : arrays.points));
  };
  if (forward) return single ? real(cufftExecR2C) : real(cufftExecD2Z);
  return single ? real(cufftExecC2R) : real(cufftExecZ2D);
}

}  // namespace tesseral::cuda
