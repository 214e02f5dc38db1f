#include "backend/backend.hpp"
#include "base/fail.hpp"
#include "cpu/cpu_backend.hpp"

namespace tesseral {

std::shared_ptr<Backend> open_backend(const BackendOptions& options) {
  if (options.device.is_cpu()) return make_cpu_backend(options);
  fail(Status::unavailable, "device is ", options.device, ", and this build has no CUDA module; use the CPU");
}

}  // namespace tesseral
