#include <cufft.h>
#include <fftw3.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <limits>

#include "machine.hpp"

using namespace emulator;

namespace {

struct Plan {
  int device = 0;
  bool allocates = true;
  cufftType type = CUFFT_R2C;
  long long length = 0;
  long long batch = 0;
  cudaStream_t stream = nullptr;
  void* work = nullptr;

  std::size_t work_bytes() const { return batch * 8; }
};

std::map<cufftHandle, Plan>& plans() {
  static auto& all = *new std::map<cufftHandle, Plan>();
  return all;
}

template <class T>
void transform(const Plan& plan, bool forward, T* input, T* output) {
  const auto length = static_cast<int>(plan.length);
  const int reals = 2 * (length / 2 + 1);
  std::vector<double> row(reals);
  auto* bins = reinterpret_cast<fftw_complex*>(row.data());
  fftw_plan fftw = forward ? fftw_plan_dft_r2c_1d(length, row.data(), bins, FFTW_ESTIMATE)
                           : fftw_plan_dft_c2r_1d(length, bins, row.data(), FFTW_ESTIMATE);
  for (long long index = 0; index < plan.batch; ++index) {
    T* given = input + index * (forward ? length : reals);
    std::copy_n(given, forward ? length : reals, row.begin());
    require(forward || (row[1] == 0 && (length % 2 == 1 || row[reals - 1] == 0)),
            "complex-to-real input has real first and Nyquist bins");
    fftw_execute(fftw);
    if (!forward) std::fill_n(given, reals, std::numeric_limits<T>::quiet_NaN());
    const int count = forward ? reals : length;
    std::transform(row.begin(), row.begin() + count, output + index * count,
                   [](double value) { return static_cast<T>(value); });
  }
  fftw_destroy_plan(fftw);
  std::memset(plan.work, 0xff, plan.work_bytes());
}

template <class T>
cufftResult execute(cufftHandle handle, cufftType type, void* input, void* output) {
  const Plan plan = plans().at(handle);
  if (plan.type != type) return CUFFT_INVALID_PLAN;
  if ((reinterpret_cast<std::uintptr_t>(input) | reinterpret_cast<std::uintptr_t>(output)) % (2 * sizeof(T)) != 0)
    return CUFFT_INVALID_VALUE;
  const bool forward = type == CUFFT_R2C || type == CUFFT_D2Z;
  require(input != output, "only out-of-place transforms are emulated");
  require(plan.device == this_thread().device, "a plan runs on the device that it was made on");
  require(is_on_device(forward ? input : output, plan.batch * plan.length * sizeof(T)) &&
              is_on_device(forward ? output : input, plan.batch * (plan.length / 2 + 1) * 2 * sizeof(T)),
          "a transform's data lies within device memory");
  require(is_on_device(plan.work, plan.work_bytes()), "a plan without automatic allocation is given its work area");
  machine().counts.fft_points += plan.batch * plan.length;
  enqueue(plan.stream, [=] { transform(plan, forward, static_cast<T*>(input), static_cast<T*>(output)); });
  return CUFFT_SUCCESS;
}

}  // namespace

extern "C" {

cufftResult cufftCreate(cufftHandle* handle) {
  ++machine().counts.allocations;
  ++machine().counts.fft_plans;
  *handle = plans().empty() ? 1 : plans().rbegin()->first + 1;
  plans()[*handle].device = this_thread().device;
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan) { return plans().erase(plan) == 1 ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN; }

cufftResult cufftSetAutoAllocation(cufftHandle plan, int allocates) {
  require(plans().at(plan).length == 0, "automatic allocation is set before the plan is made");
  plans().at(plan).allocates = allocates != 0;
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* n, long long* inembed, long long istride,
                                long long idist, long long* onembed, long long ostride, long long odist, cufftType type,
                                long long batch, size_t* work_size) {
  Plan& plan = plans().at(handle);
  if (n[0] < 1 || batch < 1) return CUFFT_INVALID_SIZE;
  const bool forward = type == CUFFT_R2C || type == CUFFT_D2Z;
  require(rank == 1 && istride == 1 && ostride == 1 && !plan.allocates && plan.length == 0,
          "only one plan of dense rows, with the caller's work area, is emulated");
  require(inembed != nullptr && onembed != nullptr, "without both embeddings, the distances are ignored");
  const long long bins = n[0] / 2 + 1;
  require((forward ? odist : idist) == bins && (forward ? idist : odist) == n[0],
          "only rows without gaps are emulated");
  plan.type = type;
  plan.length = n[0];
  plan.batch = batch;
  *work_size = plan.work_bytes();
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  plans().at(plan).stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle plan, void* work) {
  require(reinterpret_cast<std::uintptr_t>(work) % 256 == 0, "a work area is aligned as an allocation is");
  plans().at(plan).work = work;
  return CUFFT_SUCCESS;
}

cufftResult cufftExecR2C(cufftHandle plan, cufftReal* input, cufftComplex* output) {
  return execute<float>(plan, CUFFT_R2C, input, output);
}
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* input, cufftReal* output) {
  return execute<float>(plan, CUFFT_C2R, input, output);
}
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal* input, cufftDoubleComplex* output) {
  return execute<double>(plan, CUFFT_D2Z, input, output);
}
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* input, cufftDoubleReal* output) {
  return execute<double>(plan, CUFFT_Z2D, input, output);
}

}  // extern "C"
