#include "tesseral/shape.hpp"

#include "base/arithmetic.hpp"

namespace tesseral {

Shape::Shape(std::span<const Index> values) {
  for (const Index value : values) push_back(value);
}

void Shape::push_back(Index value) {
  if (size_ == max_size) fail(Status::limit_exceeded, "a shape has more than ", max_size, " dimensions");
  values_[size_++] = value;
}

Shape Shape::first(int count) const {
  check_between("the count of dimensions", count, 0, size_);
  return Shape(std::span(begin(), static_cast<std::size_t>(count)));
}

Shape Shape::concat(const Shape& tail) const {
  Shape joined = *this;
  for (const Index value : tail) joined.push_back(value);
  return joined;
}

Index Shape::elements() const {
  // Zeros are left out of the overflow check, so that every partial product of the extents is safe too.
  Index product = 1;
  bool empty = false;
  for (const Index extent : *this) {
    if (extent < 0) fail(Status::invalid_argument, "the shape ", *this, " has a negative extent");
    empty = empty || extent == 0;
    if (extent > 0 && __builtin_mul_overflow(product, extent, &product)) {
      fail(Status::limit_exceeded, "the size of the shape ", *this, " overflows 64 bits");
    }
  }
  return empty ? 0 : product;
}

std::string to_string(const Shape& shape) {
  std::string list;
  for (const Index value : shape) list += (list.empty() ? "" : ", ") + std::to_string(value);
  return "[" + list + "]";
}

}  // namespace tesseral
