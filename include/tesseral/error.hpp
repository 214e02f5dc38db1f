#pragma once

#include <stdexcept>
#include <string>

#include "tesseral/export.h"

namespace tesseral {

/// The kind of a failure. The numbers never change.
enum class Status {
  ok = 0,
  invalid_argument = 1,
  shape_mismatch = 2,
  dtype_mismatch = 3,
  device_mismatch = 4,
  overlap = 5,         ///< An output shares elements with itself or with another argument.
  limit_exceeded = 6,  ///< A size is past the library's limits, or past what the grid can carry.
  ranks_disagree = 7,  ///< The ranks of a collective call passed different arguments.
  out_of_memory = 8,
  timeout = 9,  ///< A rank did not arrive. The group is retired, and the program should abort.
  communication = 10,
  unavailable = 11,  ///< A device, module or instruction set is missing.
  device_failure = 12,
  file = 13,
  internal = 14,
};

/// The enumerator's name, such as "shape_mismatch".
TESSERAL_API const char* name(Status status) noexcept;

/// What the library throws. A collective call throws the same one on every rank. Only a call that is not collective may
/// throw std::bad_alloc instead.
class TESSERAL_API Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message);

  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

}  // namespace tesseral
