#pragma once

#include "tesseral/device.hpp"
#include "tesseral/dtype.hpp"
#include "tesseral/shape.hpp"

namespace tesseral {

/// A borrowed, strided array that is only read. Strides count elements, and may be negative or zero.
///
/// A view is checked by the call that takes it, so that a bad one on one rank fails on all ranks together.
///
///     ConstView whole(data, {levels, nlat + 2, nlon + 2});           // an array with a halo
///     ConstView inner = whole.slice(1, 1, nlat).slice(2, 1, nlon);   // no copy
class TESSERAL_API ConstView {
 public:
  /// No array: the value of an optional argument that is left out.
  ConstView() = default;
  /// A row-major array without gaps.
  ConstView(const void* data, DType dtype, const Shape& shape, Device device = {});
  /// An array with a stride for each dimension.
  ConstView(const void* data, DType dtype, const Shape& shape, const Shape& strides, Device device = {});
  /// A row-major array without gaps, whose dtype follows from T.
  template <class T>
  ConstView(const T* data, const Shape& shape, Device device = {}) : ConstView(data, dtype_of<T>(), shape, device) {}
  /// A strided array, whose dtype follows from T.
  template <class T>
  ConstView(const T* data, const Shape& shape, const Shape& strides, Device device = {})
      : ConstView(data, dtype_of<T>(), shape, strides, device) {}

  /// The first element.
  const void* data() const noexcept { return data_; }
  /// The first element. Throws Error(dtype_mismatch) unless T is the view's type.
  template <class T>
  const T* data() const {
    require_dtype(dtype_of<T>());
    return static_cast<const T*>(data_);
  }
  /// The elements' type.
  DType dtype() const noexcept { return dtype_; }
  /// Where the memory lies.
  Device device() const noexcept { return device_; }
  /// The extents.
  const Shape& shape() const noexcept { return shape_; }
  /// The elements from one entry to the next, along each dimension.
  const Shape& strides() const noexcept { return strides_; }
  /// The number of dimensions.
  int ndim() const noexcept { return shape_.size(); }
  /// False for a default-constructed view.
  bool present() const noexcept { return data_ != nullptr || shape_.size() != 0; }

  /// `count` entries from `begin` along `dim`. Here and below, a negative `dim` counts from the end, and anything out
  /// of range gives Error(invalid_argument).
  ConstView slice(int dim, Index begin, Index count) const;
  /// One entry along `dim`, without that dimension.
  ConstView select(int dim, Index index) const;
  /// The same elements with two dimensions swapped.
  ConstView transposed(int a, int b) const;

 private:
  void require_dtype(DType wanted) const;

  const void* data_ = nullptr;
  DType dtype_ = DType::f64;
  Device device_;
  Shape shape_;
  Shape strides_;
};

/// A borrowed, strided array that may be written.
class View : public ConstView {
 public:
  /// No array: the value of an optional argument that is left out.
  View() = default;
  /// A row-major array without gaps.
  View(void* data, DType dtype, const Shape& shape, Device device = {}) : ConstView(data, dtype, shape, device) {}
  /// An array with a stride for each dimension.
  View(void* data, DType dtype, const Shape& shape, const Shape& strides, Device device = {})
      : ConstView(data, dtype, shape, strides, device) {}
  /// A row-major array without gaps, whose dtype follows from T.
  template <class T>
  View(T* data, const Shape& shape, Device device = {}) : View(data, dtype_of<T>(), shape, device) {}
  /// A strided array, whose dtype follows from T.
  template <class T>
  View(T* data, const Shape& shape, const Shape& strides, Device device = {})
      : View(data, dtype_of<T>(), shape, strides, device) {}

  /// The first element.
  void* data() const noexcept { return const_cast<void*>(ConstView::data()); }
  /// The first element. Throws Error(dtype_mismatch) unless T is the view's type.
  template <class T>
  T* data() const {
    return const_cast<T*>(ConstView::data<T>());
  }

  /// As ConstView::slice().
  View slice(int dim, Index begin, Index count) const { return View(ConstView::slice(dim, begin, count)); }
  /// As ConstView::select().
  View select(int dim, Index index) const { return View(ConstView::select(dim, index)); }
  /// As ConstView::transposed().
  View transposed(int a, int b) const { return View(ConstView::transposed(a, b)); }

 private:
  explicit View(const ConstView& writable) : ConstView(writable) {}
};

}  // namespace tesseral
