#include "tesseral/view.hpp"

#include <cstddef>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/enum_names.hpp"
#include "base/view_checks.hpp"

namespace tesseral {
namespace {

// Unsigned, so that an absurd shape wraps around here and is refused by the call that takes the view.
Shape row_major_strides(const Shape& shape) {
  Shape strides = shape;
  std::uint64_t stride = 1;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    strides[dim] = static_cast<Index>(stride);
    stride *= static_cast<std::uint64_t>(shape[dim]);
  }
  return strides;
}

Shape without(const Shape& values, int dim) {
  Shape rest;
  for (int i = 0; i < values.size(); ++i) {
    if (i != dim) rest.push_back(values[i]);
  }
  return rest;
}

}  // namespace

const char* name(DType dtype) noexcept { return enum_name(dtype, {"f32", "f64", "c64", "c128", "i64", "f16", "bf16"}); }

std::string to_string(Device device) {
  if (device.is_cpu()) return "cpu";
  return device.index() < 0 ? "cuda" : text("cuda:", device.index());
}

ConstView::ConstView(const void* data, DType dtype, const Shape& shape, Device device)
    : ConstView(data, dtype, shape, row_major_strides(shape), device) {}

ConstView::ConstView(const void* data, DType dtype, const Shape& shape, const Shape& strides, Device device)
    : data_(data), dtype_(dtype), device_(device), shape_(shape), strides_(strides) {}

void ConstView::require_dtype(DType wanted) const {
  if (dtype_ != wanted) fail(Status::dtype_mismatch, "the view holds ", dtype_, ", and was read as ", wanted);
}

ConstView ConstView::slice(int dim, Index begin, Index count) const {
  dim = resolve_dim(dim, ndim());
  check_between("the slice's begin", begin, 0, shape_[dim]);
  check_between("the slice's count", count, 0, shape_[dim] - begin);
  ConstView part = *this;
  part.shape_[dim] = count;
  if (data_ != nullptr && part.shape_.elements() > 0) {
    part.data_ =
        static_cast<const std::byte*>(data_) + checked_product(checked_product(begin, strides_[dim]), size_of(dtype_));
  }
  return part;
}

ConstView ConstView::select(int dim, Index index) const {
  dim = resolve_dim(dim, ndim());
  check_between("the index", index, 0, shape_[dim] - 1);
  return {slice(dim, index, 1).data_, dtype_, without(shape_, dim), without(strides_, dim), device_};
}

ConstView ConstView::transposed(int a, int b) const {
  a = resolve_dim(a, ndim());
  b = resolve_dim(b, ndim());
  ConstView swapped = *this;
  std::swap(swapped.shape_[a], swapped.shape_[b]);
  std::swap(swapped.strides_[a], swapped.strides_[b]);
  return swapped;
}

}  // namespace tesseral
