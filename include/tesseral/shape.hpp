#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "tesseral/export.h"

namespace tesseral {

/// Sizes, offsets and strides are 64-bit and signed.
using Index = std::int64_t;

/// One number for each of up to eight dimensions: extents, strides or offsets.
class TESSERAL_API Shape {
 public:
  static constexpr int max_size = 8;

  Shape() = default;
  Shape(std::initializer_list<Index> values) : Shape(std::span(values.begin(), values.size())) {}
  explicit Shape(std::span<const Index> values);

  int size() const noexcept { return size_; }
  /// A negative `dim` counts from the end.
  Index operator[](int dim) const noexcept { return values_[dim < 0 ? dim + size_ : dim]; }
  Index& operator[](int dim) noexcept { return values_[dim < 0 ? dim + size_ : dim]; }
  const Index* begin() const noexcept { return values_.data(); }
  const Index* end() const noexcept { return values_.data() + size_; }

  void push_back(Index value);
  /// The first `count` numbers.
  Shape first(int count) const;
  /// These numbers, followed by `tail`.
  Shape concat(const Shape& tail) const;
  /// The number of elements in an array of this shape. Throws if an extent is negative or the product overflows.
  Index elements() const;

  friend bool operator==(const Shape& a, const Shape& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<Index, max_size> values_{};
  int size_ = 0;
};

/// "[8, 721, 1440]".
TESSERAL_API std::string to_string(const Shape& shape);

}  // namespace tesseral
