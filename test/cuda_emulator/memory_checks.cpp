// Shared memory with a record for each word, and the bounds of global memory.

#include <cstring>

#include "block_state.hpp"
#include "machine.hpp"

namespace emulator {
namespace {

constexpr std::int16_t several_threads = -1;
constexpr int most_shared_bytes = 228 << 10;

/// Time is counted in *epochs*, which run from one barrier or start of a block to the next.
struct Word {
  std::uint32_t written = 0;
  std::uint32_t read = 0;
  std::int16_t writer = 0;
  std::int16_t reader = 0;
  bool awaits_copy = false;
};

struct Copy {
  int offset;
  int bytes;
  const void* from;  ///< Null for zeros.
};

struct Bounds {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

struct BlockMemory {
  alignas(16) std::array<std::byte, most_shared_bytes> shared;
  std::array<Word, most_shared_bytes / 4> words;
  std::array<std::vector<Copy>, 1024> copies;  ///< By thread.
  int pending_copies = 0;
  int bytes = 0;
  std::uint32_t epoch = 0;
  std::uint32_t first_epoch = 0;
  std::array<Bounds, 64> recent;  ///< Allocations that this block has reached, by the accessing line.
};

BlockMemory& memory = immortal<BlockMemory>();

std::span<Word> words_at(int offset, int bytes, int alignment, int site) {
  if (offset < 0 || offset + bytes > memory.bytes) kernel_fault("an access outside shared memory", site);
  if ((offset & (alignment - 1)) != 0) kernel_fault("a misaligned access to shared memory", site);
  return std::span(memory.words).subspan(offset / 4, (bytes + 3) / 4);
}

void check_order(const Word& word, bool writes, int site) {
  if (word.awaits_copy) kernel_fault("a missing wait for a copy to shared memory", site);
  if ((word.written == memory.epoch && word.writer != position.thread) ||
      (writes && word.read == memory.epoch && word.reader != position.thread))
    kernel_fault("a missing barrier between two threads' accesses to shared memory", site);
}

void mark_written(Word& word) {
  word.written = memory.epoch;
  word.writer = static_cast<std::int16_t>(position.thread);
}

}  // namespace

void start_block_memory(int shared_bytes) {
  memory.bytes = shared_bytes;
  memory.first_epoch = ++memory.epoch;
  memory.recent = {};
}

void pass_barrier() { ++memory.epoch; }

void end_block_memory() {
  if (memory.pending_copies > 0) kernel_fault("a missing wait for a copy before the block ends", 0);
}

void* access_shared(int offset, int bytes, int alignment, bool writes, int site) {
  for (Word& word : words_at(offset, bytes, alignment, site)) {
    check_order(word, writes, site);
    if (writes) {
      mark_written(word);
      continue;
    }
    if (word.written < memory.first_epoch) kernel_fault("a read of unwritten shared memory", site);
    const bool is_alone = word.read != memory.epoch || word.reader == position.thread;
    word.reader = is_alone ? static_cast<std::int16_t>(position.thread) : several_threads;
    word.read = memory.epoch;
  }
  note_access(offset, bytes, Access::shared, site);
  return &memory.shared[offset];
}

void access_global(const void* data, int bytes, int alignment, Access access, int site) {
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  if ((address & (alignment - 1)) != 0) kernel_fault("a misaligned access to global memory", site);
  if (Bounds& known = memory.recent[site % memory.recent.size()];
      address < known.begin || address + bytes > known.end) {
    if (!is_on_device(data, bytes)) kernel_fault("an access outside the device's allocations", site);
    const auto& [first, allocation] =
        *std::prev(machine().allocations.upper_bound(static_cast<const std::byte*>(data)));
    known = {reinterpret_cast<std::uintptr_t>(first), reinterpret_cast<std::uintptr_t>(first) + allocation.bytes};
  }
  note_access(address, bytes, access, site);
}

void start_copy(int offset, const void* from, int bytes, bool reads, int site) {
  // The manual does not exempt a copy of zeros from the rules for its address.
  access_global(from, bytes, bytes, reads ? Access::load : Access::unread, site);
  for (Word& word : words_at(offset, bytes, bytes, site)) {
    check_order(word, true, site);
    word.awaits_copy = true;
  }
  note_access(offset, bytes, Access::shared, site);
  memory.copies[position.thread].push_back({offset, bytes, reads ? from : nullptr});
  ++memory.pending_copies;
}

void finish_copies() {
  std::vector<Copy>& own = memory.copies[position.thread];
  for (const Copy& copy : own) {
    if (copy.from == nullptr) std::memset(&memory.shared[copy.offset], 0, copy.bytes);
    if (copy.from != nullptr) std::memcpy(&memory.shared[copy.offset], copy.from, copy.bytes);
    for (Word& word : words_at(copy.offset, copy.bytes, 1, 0)) {
      word.awaits_copy = false;
      mark_written(word);
    }
  }
  memory.pending_copies -= static_cast<int>(own.size());
  own.clear();
}

}  // namespace emulator
