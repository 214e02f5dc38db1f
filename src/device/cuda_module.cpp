#include "device/cuda_module.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "backend/module_entry.hpp"
#include "base/fail.hpp"
#include "tesseral/info.hpp"

namespace tesseral {
namespace {

namespace fs = std::filesystem;

fs::path module_path() {
  if (const char* given = secure_getenv("TESSERAL_CUDA_MODULE")) return given;
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&module_path), &library);
  const fs::path folder = fs::path(library.dli_fname != nullptr ? library.dli_fname : "").parent_path();
  // Beside the library, or where the build folder has it.
  const fs::path installed = folder / "libtesseral_cuda.so";
  const fs::path built = folder / "../cuda/libtesseral_cuda.so";
  std::error_code ignored;
  return !fs::exists(installed, ignored) && fs::exists(built, ignored) ? built : installed;
}

// It is a module because linking cuBLAS would cost every process 80 ms and 200 MB. It is never unloaded, since its
// objects may be destroyed at any time.
const ModuleEntry& load_module() {
  const fs::path path = module_path();
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    fail(Status::unavailable, "there is no CUDA module at ", path.string(), "; build Tesseral with nvcc on the PATH");
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) fail(Status::unavailable, "the CUDA module cannot be loaded: ", dlerror());
  const auto* entry = static_cast<const ModuleEntry*>(dlsym(module, "tesseral_module_entry"));
  if (entry == nullptr || std::strcmp(entry->version, version()) != 0) {
    fail(Status::unavailable, path.string(), " is not the CUDA module of Tesseral ", version());
  }
  return *entry;
}

}  // namespace

std::shared_ptr<Backend> open_cuda_backend(const BackendOptions& options) {
  // A load that throws is tried again by the next call.
  static const ModuleEntry& entry = load_module();
  return entry.open(options);
}

}  // namespace tesseral
