#pragma once

#include "backend/backend.hpp"

namespace tesseral {

/// What a back end's module exports, as `tesseral_module_entry`.
struct ModuleEntry {
  const char* version;  ///< The seam changes between releases, so this must be the library's.
  std::shared_ptr<Backend> (*open)(const BackendOptions& options);
};

}  // namespace tesseral
