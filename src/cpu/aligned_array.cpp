#include "cpu/aligned_array.hpp"

#include <sys/mman.h>

#include <new>

namespace tesseral::cpu {

Memory allocate_host(Index bytes) {
  // The FFT touches one line in each of thousands of rows, which small pages would turn into as many TLB misses.
  constexpr Index huge_page = Index{2} << 20;
  const bool huge = bytes >= 2 * huge_page;
  const auto alignment = static_cast<std::align_val_t>(huge ? huge_page : 64);
  void* data = bytes < Index{1} << 58 ? ::operator new(std::max<Index>(bytes, 1), alignment, std::nothrow) : nullptr;
  if (data == nullptr) fail(Status::out_of_memory, "cannot allocate ", bytes, " bytes of host memory");
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data, round_down(bytes, huge_page), MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(data), [alignment](std::byte* owned) { ::operator delete(owned, alignment); }};
}

}  // namespace tesseral::cpu
