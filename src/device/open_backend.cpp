#include "backend/backend.hpp"
#include "cpu/cpu_backend.hpp"
#include "device/cuda_module.hpp"

namespace tesseral {

std::shared_ptr<Backend> open_backend(const BackendOptions& options) {
  return options.device.is_cpu() ? make_cpu_backend(options) : open_cuda_backend(options);
}

}  // namespace tesseral
