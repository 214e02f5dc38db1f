#pragma once

#include <memory>

#include "tesseral/execution.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

/// A row-major array that owns its memory. It converts to a view wherever one is expected.
class TESSERAL_API Tensor {
 public:
  /// No array.
  Tensor() = default;
  /// An array of zeros. Throws Error(unavailable) if the device is missing.
  Tensor(const Shape& shape, DType dtype, Device device = {});
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(Tensor&& other) noexcept;
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;
  ~Tensor() = default;

  /// A row-major copy of `source` on `device`.
  static Tensor copy_of(const ConstView& source, Device device = {});

  /// Borrows the whole array, to be written.
  View view() noexcept { return view_; }
  /// Borrows the whole array, to be read.
  ConstView view() const noexcept { return view_; }
  /// Lets it stand for an output.
  operator const View&() noexcept { return view_; }
  /// Lets it stand for an input.
  operator const ConstView&() noexcept { return view_; }
  /// Lets a constant tensor stand for an input.
  operator const ConstView&() const noexcept { return view_; }

  /// The first element, on the tensor's device. Throws Error(dtype_mismatch) unless T is its type.
  template <class T>
  T* data() {
    return view_.data<T>();
  }
  /// The same, to be read.
  template <class T>
  const T* data() const {
    return view_.data<T>();
  }
  /// The extents, the slowest first.
  const Shape& shape() const noexcept { return view_.shape(); }
  /// The elements' type.
  DType dtype() const noexcept { return view_.dtype(); }
  /// Where the memory lies.
  Device device() const noexcept { return view_.device(); }

 private:
  std::shared_ptr<void> memory_;
  View view_;
};

/// Copies between views of one shape and dtype, on any devices, and returns when the copy is complete. Views that share
/// memory give Error(overlap). Not collective.
TESSERAL_API void copy(const ConstView& source, const View& target, const Execution& execution = {});

}  // namespace tesseral
