#include "tesseral/error.hpp"

#include <new>

#include "base/enum_names.hpp"
#include "base/fail.hpp"

namespace tesseral {

const char* name(Status status) noexcept {
  return enum_name(status, {"ok", "invalid_argument", "shape_mismatch", "dtype_mismatch", "device_mismatch", "overlap",
                            "limit_exceeded", "ranks_disagree", "out_of_memory", "timeout", "communication",
                            "unavailable", "device_failure", "file", "internal"});
}

Error::Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Status::out_of_memory, "out of host memory"};
  } catch (const std::exception& error) {
    return {Status::internal, error.what()};
  }
}

}  // namespace tesseral
