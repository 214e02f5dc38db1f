#include "support/allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

std::atomic<std::size_t> calls = 0;
std::atomic<std::size_t> total = 0;
std::atomic<std::size_t> limit = SIZE_MAX;

std::atomic<std::size_t> live = 0;
std::atomic<std::size_t> failing_call = SIZE_MAX;

void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
  total += bytes;
  void* memory = nullptr;
  if (calls++ == failing_call || bytes > limit ||
      posix_memalign(&memory, std::max(alignment, sizeof(void*)), std::max<std::size_t>(bytes, 1)) != 0)
    return nullptr;
  ++live;
  return memory;
}

void release(void* memory) noexcept {
  if (memory != nullptr) --live;
  std::free(memory);
}

void* required(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(std::size_t bytes) { return required(allocate(bytes, alignof(std::max_align_t))); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes, alignof(std::max_align_t));
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return required(allocate(bytes, static_cast<std::size_t>(alignment)));
}

// The library's buffers come from here. All bits set is a NaN, so every test sees a read of stale memory.
void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
  void* memory = allocate(bytes, static_cast<std::size_t>(alignment));
  return memory != nullptr ? std::memset(memory, 0xff, bytes) : nullptr;
}

void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { release(memory); }

namespace test {

std::size_t allocation_count() { return calls; }
std::size_t allocated_bytes() { return total; }
std::size_t live_allocations() { return live; }

AllocationFailure::AllocationFailure(std::size_t skipped) { failing_call = calls + skipped; }
AllocationFailure::~AllocationFailure() { failing_call = SIZE_MAX; }
bool AllocationFailure::has_happened() const { return calls > failing_call; }

AllocationLimit::AllocationLimit(std::size_t bytes) { limit = bytes; }
AllocationLimit::~AllocationLimit() { limit = SIZE_MAX; }

}  // namespace test
