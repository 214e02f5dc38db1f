#pragma once

#include "backend/backend.hpp"

namespace tesseral {

/// Loads the module if need be. Throws Error(unavailable), saying whether the module, the driver or a GPU is missing.
std::shared_ptr<Backend> open_cuda_backend(const BackendOptions& options);

}  // namespace tesseral
