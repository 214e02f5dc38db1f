#pragma once

#include <array>
#include <new>

#include "block.hpp"

// What the parts of the emulator of thread blocks ask of each other.

namespace emulator {

inline constexpr int lanes = 32;

/// Never destroyed, since the library's objects may launch kernels at exit.
template <class State>
State& immortal() noexcept {
  return *new (std::nothrow) State();
}

/// Ends the process, and names the kernel and the thread.
[[noreturn]] void kernel_fault(const char* what, int site);

// fibers.cpp

using Offers = std::array<const void*, lanes>;
/// Waits for the whole warp. Its last lane calls `work` with what each offers.
void meet_warp(const void* offer, void (*work)(const Offers&), int site);

// memory_checks.cpp

void start_block_memory(int shared_bytes);
/// What the threads did to shared memory so far is now ordered before what they do next.
void pass_barrier();
void end_block_memory();

// traffic.cpp. They do nothing unless count_kernels() is running.

/// Whether the kernel should run.
bool start_traffic(const char* mangled_name);
void note_access(std::uintptr_t address, int bytes, Access access, int site);
void note_matrix_instruction(double multiply_adds);
/// The running warp's lanes have met, or ended.
void end_warp_traffic();
void end_block_traffic();

}  // namespace emulator
