#pragma once

#include "backend/backend.hpp"

namespace tesseral {

std::shared_ptr<Backend> make_cpu_backend(const BackendOptions& options);

}  // namespace tesseral
