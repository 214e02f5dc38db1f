#pragma once

#include <cstddef>
#include <cstdint>

// The test programs replace operator new, which the library allocates through.

namespace test {

/// Calls of operator new so far.
std::size_t allocation_count();
/// Bytes asked of operator new so far, freed or not.
std::size_t allocated_bytes();

/// Blocks from operator new that have not been deleted.
std::size_t live_allocations();

/// While it lives, one allocation fails: the one that follows `skipped` others.
class AllocationFailure {
 public:
  explicit AllocationFailure(std::size_t skipped);
  AllocationFailure(const AllocationFailure&) = delete;
  AllocationFailure& operator=(const AllocationFailure&) = delete;
  ~AllocationFailure();

  bool has_happened() const;
};

/// While it lives, allocations of more than `bytes` fail.
class AllocationLimit {
 public:
  explicit AllocationLimit(std::size_t bytes);
  AllocationLimit(const AllocationLimit&) = delete;
  AllocationLimit& operator=(const AllocationLimit&) = delete;
  ~AllocationLimit();
};

/// While it lives, the two classes above are out of force, so that another rank's thread can run.
class AllocationFaultsPaused {
 public:
  AllocationFaultsPaused();
  AllocationFaultsPaused(const AllocationFaultsPaused&) = delete;
  AllocationFaultsPaused& operator=(const AllocationFaultsPaused&) = delete;
  ~AllocationFaultsPaused();

 private:
  std::int64_t until_failure_;
  std::size_t limit_;
};

/// While one lives, deleted blocks are filled with a pattern and kept. One thread runs at a time.
class Quarantine {
 public:
  Quarantine();
  Quarantine(const Quarantine&) = delete;
  Quarantine& operator=(const Quarantine&) = delete;
  ~Quarantine();

  /// How many of them have been written to since.
  std::size_t spoilt_blocks() const;
};

}  // namespace test
