#pragma once

#include "backend/backend.hpp"

namespace tesseral::cpu {

/// Uninitialized host memory on a cache line. Large blocks ask for huge pages.
Memory allocate_host(Index bytes);

/// An array of zeros on a cache line.
template <class T>
class AlignedArray {
 public:
  AlignedArray() = default;
  explicit AlignedArray(Index size) : memory_(allocate_host(size * Index{sizeof(T)})), size_(size) {
    std::uninitialized_value_construct_n(data(), size);
  }

  T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  T& operator[](Index i) const { return data()[i]; }
  Index size() const { return size_; }
  Index bytes() const { return size_ * Index{sizeof(T)}; }

 private:
  Memory memory_;
  Index size_ = 0;
};

}  // namespace tesseral::cpu
