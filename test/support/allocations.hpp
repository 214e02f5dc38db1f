#pragma once

#include <cstddef>

// The test programs replace operator new, which the library allocates through.

namespace test {

/// Calls of operator new so far.
std::size_t allocation_count();
/// Bytes asked of operator new so far, freed or not.
std::size_t allocated_bytes();

/// While it lives, allocations of more than `bytes` fail.
class AllocationLimit {
 public:
  explicit AllocationLimit(std::size_t bytes);
  AllocationLimit(const AllocationLimit&) = delete;
  AllocationLimit& operator=(const AllocationLimit&) = delete;
  ~AllocationLimit();
};

}  // namespace test
