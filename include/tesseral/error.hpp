#pragma once

#include <stdexcept>
#include <string>

#include "tesseral/export.h"

namespace tesseral {

/// The kind of a failure. The numbers never change.
enum class Status {
  ok = 0,                ///< No failure.
  invalid_argument = 1,  ///< An argument is missing, out of range, or at odds with another.
  shape_mismatch = 2,    ///< An array has another shape than the call needs.
  dtype_mismatch = 3,    ///< An array has another element type than the call needs.
  device_mismatch = 4,   ///< An array lies on another device than the call needs.
  overlap = 5,           ///< An output shares elements with itself or with another argument.
  limit_exceeded = 6,    ///< A size is past the library's limits, or past what the grid can carry.
  ranks_disagree = 7,    ///< The ranks of a collective call passed different arguments.
  out_of_memory = 8,     ///< On the host or on a GPU.
  timeout = 9,           ///< A rank did not arrive. The group is retired, and the program should abort.
  communication = 10,    ///< Messages failed, or the group can no longer be used.
  unavailable = 11,      ///< A device, module or instruction set is missing.
  device_failure = 12,   ///< CUDA or one of its libraries reported an error.
  file = 13,             ///< A file cannot be read or written, or is damaged.
  internal = 14,         ///< Any other failure.
};

/// The enumerator's name, such as "shape_mismatch".
TESSERAL_API const char* name(Status status) noexcept;

/// What the library throws. A collective call throws the same one on every rank. Only a call that is not collective may
/// throw std::bad_alloc instead.
class TESSERAL_API Error : public std::runtime_error {
 public:
  /// what() gives the message.
  Error(Status status, const std::string& message);

  /// The kind of the failure.
  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

}  // namespace tesseral
