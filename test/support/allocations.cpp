#include "support/allocations.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

namespace {

std::atomic<std::size_t> calls = 0;
std::atomic<std::size_t> total = 0;
std::atomic<std::size_t> limit = SIZE_MAX;

std::atomic<std::size_t> live = 0;
/// The allocations that still succeed before the one that fails. It is below 0 once that has.
constexpr std::int64_t never = INT64_MAX;
std::atomic<std::int64_t> until_failure = never;

constexpr unsigned char freed_pattern = 0xa5;
int quarantines = 0;
std::array<void*, 1 << 16> quarantined{};
std::size_t quarantined_count = 0;

void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
  total += bytes;
  void* memory = nullptr;
  ++calls;
  if (until_failure-- == 0 || bytes > limit ||
      posix_memalign(&memory, std::max(alignment, sizeof(void*)), std::max<std::size_t>(bytes, 1)) != 0)
    return nullptr;
  ++live;
  return memory;
}

void release(void* memory) noexcept {
  if (memory == nullptr) return;
  --live;
  if (quarantines == 0) return std::free(memory);
  quarantined.at(quarantined_count++) = std::memset(memory, freed_pattern, malloc_usable_size(memory));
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

AllocationFailure::AllocationFailure(std::size_t skipped) { until_failure = static_cast<std::int64_t>(skipped); }
AllocationFailure::~AllocationFailure() { until_failure = never; }
bool AllocationFailure::has_happened() const { return until_failure < 0; }

AllocationLimit::AllocationLimit(std::size_t bytes) { limit = bytes; }
AllocationLimit::~AllocationLimit() { limit = SIZE_MAX; }

AllocationFaultsPaused::AllocationFaultsPaused()
    : until_failure_(until_failure.exchange(never)), limit_(limit.exchange(SIZE_MAX)) {}
AllocationFaultsPaused::~AllocationFaultsPaused() {
  until_failure = until_failure_;
  limit = limit_;
}

Quarantine::Quarantine() { ++quarantines; }
Quarantine::~Quarantine() {
  if (--quarantines > 0) return;
  while (quarantined_count > 0) std::free(quarantined.at(--quarantined_count));
}
std::size_t Quarantine::spoilt_blocks() const {
  return std::ranges::count_if(std::span(quarantined).first(quarantined_count), [](void* block) {
    return std::ranges::any_of(std::span(static_cast<unsigned char*>(block), malloc_usable_size(block)),
                               [](unsigned char byte) { return byte != freed_pattern; });
  });
}

}  // namespace test
