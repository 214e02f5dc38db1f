#include "c/call.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace tesseral::bindings {
namespace {

// Not a string, because keeping an error must not fail for lack of memory.
thread_local std::array<char, 2048> last_error{};

tesseral_status keep(Status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return static_cast<tesseral_status>(status);
}

}  // namespace

tesseral_status record_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return keep(Status::out_of_memory, "out of host memory");
  } catch (const std::exception& error) {
    return keep(Status::internal, error.what());
  } catch (...) {
    return keep(Status::internal, "an unknown exception");
  }
}

const Settings& settings_of(const tesseral_options* options) {
  static const Settings none;
  return options != nullptr ? options->value : none;
}

View read_view(const char* argument, const tesseral_view& given) {
  if (given.ndim < 0 || given.ndim > TESSERAL_MAX_DIMS)
    fail(Status::invalid_argument, argument, " has ", given.ndim, " dimensions; it must have 0 to 8");
  if (given.device != TESSERAL_CPU && given.device != TESSERAL_CUDA)
    fail(Status::invalid_argument, argument, " has device ", given.device, "; use TESSERAL_CPU or TESSERAL_CUDA");
  const auto ndim = static_cast<std::size_t>(given.ndim);
  return {given.data, static_cast<DType>(given.dtype), Shape(std::span(given.shape, ndim)),
          Shape(std::span(given.strides, ndim)), given.device == TESSERAL_CPU ? Device::cpu() : Device::cuda()};
}

View Call::view(const char* argument, const tesseral_view* given) const {
  if (given == nullptr) return {};
  return read([&] { return read_view(argument, *given); });
}

}  // namespace tesseral::bindings

const char* tesseral_error_text() { return tesseral::bindings::last_error.data(); }
const char* tesseral_status_name(tesseral_status status) { return name(static_cast<tesseral::Status>(status)); }
const char* tesseral_version() { return tesseral::version(); }

tesseral_view tesseral_dense_view(const void* data, tesseral_dtype dtype, int ndim, const int64_t* shape) {
  tesseral_view view{const_cast<void*>(data), dtype, TESSERAL_CPU, shape == nullptr && ndim > 0 ? -1 : ndim, {}, {}};
  if (view.ndim > TESSERAL_MAX_DIMS) return view;
  // Unsigned, since the extents are not checked yet and their product may wrap.
  std::uint64_t stride = 1;
  for (auto dim = view.ndim - 1; dim >= 0; --dim) {
    view.shape[dim] = shape[dim];
    view.strides[dim] = static_cast<std::int64_t>(stride);
    stride *= static_cast<std::uint64_t>(std::max<std::int64_t>(shape[dim], 1));
  }
  return view;
}
