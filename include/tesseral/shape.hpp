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

/// One number for each of up to eight dimensions: extents, strides or offsets. A ninth gives Error(limit_exceeded).
class TESSERAL_API Shape {
 public:
  /// The most dimensions.
  static constexpr int max_size = 8;

  /// No dimensions: the shape of one number.
  Shape() = default;
  /// From a list, such as {8, 721, 1440}.
  Shape(std::initializer_list<Index> values) : Shape(std::span(values.begin(), values.size())) {}
  /// Copies the numbers.
  explicit Shape(std::span<const Index> values);

  /// The number of dimensions.
  int size() const noexcept { return size_; }
  /// One number. A negative `dim` counts from the end. It is not checked.
  Index operator[](int dim) const noexcept { return values_[dim < 0 ? dim + size_ : dim]; }
  /// The same, to be changed.
  Index& operator[](int dim) noexcept { return values_[dim < 0 ? dim + size_ : dim]; }
  /// The first number.
  const Index* begin() const noexcept { return values_.data(); }
  /// Just past the last number.
  const Index* end() const noexcept { return values_.data() + size_; }

  /// Adds a dimension at the end.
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

/// Such as "[8, 721, 1440]".
TESSERAL_API std::string to_string(const Shape& shape);

}  // namespace tesseral
